"""Exports to notes: one slim object for each pod, job, queue, node and Event."""
