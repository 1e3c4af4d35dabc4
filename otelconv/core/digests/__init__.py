"""What `inspect` learns from each request."""
