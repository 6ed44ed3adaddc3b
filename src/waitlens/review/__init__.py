"""Statistics over periods and groups, as typed data. explain/review has their words."""
