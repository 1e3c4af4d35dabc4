apiVersion: v2
name: otelconv
description: Turns Kubernetes logs into OpenTelemetry logs and traces, as a DaemonSet or as a relay
type: application
version: 0.1.0
