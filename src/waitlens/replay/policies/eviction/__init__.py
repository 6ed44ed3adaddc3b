"""Limits on preemption, and the terms on which a victim leaves."""
