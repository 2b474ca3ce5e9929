"""Filling a library, here or on a cluster."""
