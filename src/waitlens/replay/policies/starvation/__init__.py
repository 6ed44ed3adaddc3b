"""Rules against starvation."""
