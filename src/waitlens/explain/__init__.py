"""Turns what the analysis found into words. No other layer makes a sentence of a report."""
