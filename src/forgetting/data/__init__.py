"""Prepared examples, and where they come from."""
