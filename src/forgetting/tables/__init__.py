"""Runs and scores, turned into the numbers of each experiment."""
