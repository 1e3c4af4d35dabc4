"""The OTLP client for HTTP and gRPC. It makes single attempts and classifies their results; otelconv.export retries."""
