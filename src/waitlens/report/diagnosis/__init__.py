"""A diagnosis in the terminal, and as a page with swimlanes."""
