"""The audit: the steps that gather evidence, the checks that read it, and the report."""
