"""One job's post-mortem, as plain data."""
