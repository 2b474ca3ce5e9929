"""Adaptation techniques, one to a file."""
