"""Frames with timestamps, and writing clips."""
