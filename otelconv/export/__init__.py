"""Getting batches acknowledged: retries, halving, order and pace."""
