"""Telling a copy from a second example of the same thing."""
