"""Runs a load: read, save, assemble, merge, attribute, publish."""
