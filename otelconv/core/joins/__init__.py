"""The joins that need no database: pod starts and rollouts from a group of facts. otelconv/correlation runs them."""
