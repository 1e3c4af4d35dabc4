package main

import (
	"errors"
	"flag"
	"slices"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/klogr"
)

func sendKlogTo(f *fixture) {
	flags := flag.NewFlagSet("klog", flag.PanicOnError)
	klog.InitFlags(flags)
	check(flags.Parse([]string{"-logtostderr=false", "-one_output", "-stderrthreshold=FATAL", "-v=4"}))
	klog.SetOutput(f)
}

func writeKlogText(f *fixture) {
	sendKlogTo(f)
	for _, message := range []string{
		"Serving securely on 127.0.0.1:6443",
		"",
		"  indented, with a\ttab",
		`"quoted" at the start, then prose`,
		`FLAG: --bind-address="127.0.0.1"`,
		"readyz check failed:\n[+]ping ok\n[-]etcd failed: reason withheld",
		"config:\n\tretries: 3\n\n\tbackoff: 1s",
		"größe 日本語 🚀",
	} {
		klog.Info(message)
		f.expect(entry{Message: message, Level: "info"})
	}
	klog.V(4).Infof("Listed %d items", 12)
	f.expect(entry{Message: "Listed 12 items", Level: "info", Verbosity: 4})
	klog.Warning("lease is about to expire")
	f.expect(entry{Message: "lease is about to expire", Level: "warn"})
	klog.Error(errRefused)
	f.expect(entry{Message: errRefused.Error(), Level: "error"})
}

func writeKlogStructured(f *fixture) {
	sendKlogTo(f)
	for _, s := range slices.Concat(scalarSamples, richSamples, objectSamples, []sample{
		nonFiniteSample,
		{"Missing value", []any{"present", 1, "absent"}},
		{"Message on\ntwo lines", []any{"after", 1}},
	}) {
		klog.InfoS(s.message, s.pairs...)
		f.expect(entry{Message: s.message, Level: "info"}, s.pairs...)
	}
	for _, err := range []error{errRefused, errors.New("exit status 2\nhook: not found")} {
		klog.ErrorS(err, "Hook failed", "attempt", 3)
		f.expect(entry{Message: "Hook failed", Level: "error", Error: err.Error()}, "attempt", 3)
	}
	klog.ErrorS(nil, "Failed without an error", "attempt", 4)
	f.expect(entry{Message: "Failed without an error", Level: "error"}, "attempt", 4)
	writeNamedLoggers(f, klog.Background())
}

func writeKlogr(f *fixture) {
	sendKlogTo(f)
	logger := klogr.New() // Deprecated, but its quoted keys are still common in add-ons' logs.
	// The object list is left out: klogr prints it as {}.
	for _, s := range slices.Concat(scalarSamples, richSamples, objectSamples[:2]) {
		logger.Info(s.message, s.pairs...)
		f.expect(entry{Message: s.message, Level: "info"}, s.pairs...)
	}
	writeNamedLoggers(f, logger)
}

func writeNamedLoggers(f *fixture, root logr.Logger) {
	root.WithName("gc").Info("Named logger")
	f.expect(entry{Message: "Named logger", Level: "info", Logger: "gc"})

	scan := root.WithName("gc").WithName("scan").WithValues("worker", 2)
	scan.V(2).Info("Nested logger", "items", 3)
	f.expect(entry{Message: "Nested logger", Level: "info", Logger: "gc.scan", Verbosity: 2}, "worker", 2, "items", 3)
	scan.Error(errRefused, "Scan failed")
	f.expect(entry{Message: "Scan failed", Level: "error", Logger: "gc.scan", Error: errRefused.Error()}, "worker", 2)
}
