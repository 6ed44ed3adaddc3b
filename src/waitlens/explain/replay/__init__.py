"""A replay, a what-if and a forecast in words."""
