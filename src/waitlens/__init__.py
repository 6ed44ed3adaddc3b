"""Queue-wait forensics for shared GPU clusters."""
