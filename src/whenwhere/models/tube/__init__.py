"""Tubes: the linked-detection prior, STCAT, their losses and their decoding."""
