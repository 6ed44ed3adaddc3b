"""Notes to neutral records."""
