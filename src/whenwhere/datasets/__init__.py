"""Readers of rows, official annotations and predictions."""
