"""A table with one row for each job."""
