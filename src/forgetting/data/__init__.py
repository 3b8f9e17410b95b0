"""Sources of examples, turned into one Dataset."""
