"""Slurm. It imports nothing, so that its light modules load without Polars."""
