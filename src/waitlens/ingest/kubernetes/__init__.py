"""Kubernetes, Kueue and Volcano."""
