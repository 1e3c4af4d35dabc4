"""What a run remembers for the next one: how far each file has been acknowledged, and what was refused."""
