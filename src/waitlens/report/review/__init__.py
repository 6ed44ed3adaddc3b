"""The review, from plain data to blocks. `outline` has the order of its sections."""
