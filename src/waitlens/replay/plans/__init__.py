"""Backfill's picture of the future: when running jobs are due, and what waiting jobs have booked."""
