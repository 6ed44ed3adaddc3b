"""Stretches, blockers and rule hits."""
