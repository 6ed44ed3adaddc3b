"""The event format: one line for each happening on an in-house platform."""
