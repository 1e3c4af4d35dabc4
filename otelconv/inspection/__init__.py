"""`otelconv inspect`: merges the digests of a run into findings, and draws them."""
