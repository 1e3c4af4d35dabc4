module otelconv/writers

go 1.26.8

require (
	github.com/go-kit/log v0.2.1
	github.com/go-logr/logr v1.4.4
	github.com/go-logr/zapr v1.3.0
	github.com/sirupsen/logrus v1.10.2
	go.uber.org/zap v1.28.0
	k8s.io/klog/v2 v2.140.0
	k8s.io/utils v0.0.0-20261203222508-229abab9d2c4
)

require (
	github.com/go-logfmt/logfmt v0.5.1 // indirect
	go.uber.org/multierr v1.10.0 // indirect
	golang.org/x/sys v0.13.0 // indirect
)
