"""Frozen, pretrained encoders."""
