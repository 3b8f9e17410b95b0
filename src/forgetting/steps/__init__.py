"""A function per rule: a spec and paths in, a file out."""
