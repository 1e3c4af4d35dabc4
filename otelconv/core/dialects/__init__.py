"""The syntax of each log format. What the keys mean is up to the mappings. Start at table.py."""
