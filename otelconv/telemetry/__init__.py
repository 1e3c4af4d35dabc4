"""What a long-running otelconv tells its operator: probes, metrics and notices."""
