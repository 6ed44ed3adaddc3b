"""What the analysis asks of a store, by topic. Each function gives typed rows."""
