"""Plain data to terminal, JSON and HTML."""
