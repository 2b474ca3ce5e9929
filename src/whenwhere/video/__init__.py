"""Frames and sound with timestamps, and writing clips."""
