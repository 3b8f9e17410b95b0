"""`forgetting review`: the audit's page on loopback, with each decision on disk at once."""
