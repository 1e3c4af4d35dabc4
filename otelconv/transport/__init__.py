"""Where batches go. A sink makes one attempt; retries belong to delivery."""
