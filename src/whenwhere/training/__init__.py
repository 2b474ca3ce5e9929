"""Batches, the one loop, and the protocol that techniques implement."""
