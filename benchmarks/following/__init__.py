"""What the fault campaign and the follow benchmark share."""
