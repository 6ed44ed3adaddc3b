"""Measured use of GPUs."""
