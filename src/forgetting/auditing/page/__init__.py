"""The audit's page: what its lists and cards hold. The markup and scripts are in templates/."""
