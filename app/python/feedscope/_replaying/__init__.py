"""Makes a recorded step's batch again."""
