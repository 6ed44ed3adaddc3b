"""Statistics over periods and groups, as plain data."""
