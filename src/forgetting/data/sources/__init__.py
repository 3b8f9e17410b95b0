"""Built-in datasets, and the readers of users' own files."""
