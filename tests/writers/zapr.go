package main

import (
	"slices"

	"github.com/go-logr/zapr"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"
)

func writeZaprJSON(f *fixture) {
	writeZapr(f, zapcore.NewJSONEncoder(withRFC3339(zap.NewProductionEncoderConfig())))
}

func writeZaprConsole(f *fixture) {
	writeZapr(f, zapcore.NewConsoleEncoder(withRFC3339(zap.NewDevelopmentEncoderConfig())))
}

// withRFC3339 matches controller-runtime, which prints whole seconds.
func withRFC3339(config zapcore.EncoderConfig) zapcore.EncoderConfig {
	config.EncodeTime = zapcore.RFC3339TimeEncoder
	return config
}

func writeZapr(f *fixture, encoder zapcore.Encoder) {
	c := newClock()
	root := zapr.NewLogger(newZapLogger(f, encoder, c))

	for _, s := range objectSamples {
		f.expect(entry{Message: s.message, Level: "info", Logger: "setup.cache", Time: c.tick()}, s.pairs...)
		root.WithName("setup").WithName("cache").Info(s.message, s.pairs...)
	}

	request := []any{
		"controller", "cronjob",
		"controllerGroup", "batch",
		"controllerKind", "CronJob",
		"CronJob", klog.KRef("shop", "nightly-report"),
		"namespace", "shop",
		"name", "nightly-report",
		"reconcileID", "8d0f6a52-3c1b-4e97-a2d4-5b7e90c13f68",
	}
	reconcile := root.WithValues(request...)
	for _, verbosity := range []int{5, 2, 1, 0} {
		f.expect(entry{Message: "Reconciling", Level: "info", Verbosity: verbosity, Time: c.tick()}, request...)
		reconcile.V(verbosity).Info("Reconciling")
	}

	child := []any{"namespace", "shop", "name", "nightly-report-29"}
	f.expect(entry{Message: "Creating Job", Level: "info", Time: c.tick()}, slices.Concat(request, child)...)
	reconcile.Info("Creating Job", child...)

	failure := entry{Message: "Reconciler error", Level: "error", Time: c.tick(), Error: errRefused.Error(), Stack: true}
	f.expect(failure, request...)
	reconcile.Error(errRefused, "Reconciler error")
}
