"""A model's scores beside its baselines."""
