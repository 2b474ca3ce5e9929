"""Types, errors and arithmetic that every layer shares."""
