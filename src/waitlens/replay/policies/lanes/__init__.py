"""Queues that a policy file lays over the recorded ones."""
