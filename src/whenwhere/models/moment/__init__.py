"""Moments: the prior, the paper's network, its losses and the span decoders."""
