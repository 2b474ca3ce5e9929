"""Networks, their losses and their decoding."""
