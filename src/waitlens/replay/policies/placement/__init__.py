"""Which of the nodes that fit a job gets."""
