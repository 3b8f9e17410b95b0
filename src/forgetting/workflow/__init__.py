"""What the rules and the command ask for: jobs, resources, the stamp and housekeeping."""
