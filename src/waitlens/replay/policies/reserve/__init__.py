"""Capacity that is kept free, and reserved capacity that is lent."""
