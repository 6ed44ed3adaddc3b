"""What was free when, and whether a request fits."""
