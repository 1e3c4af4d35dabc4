package main

import (
	"slices"

	kitlog "github.com/go-kit/log"
	"github.com/go-kit/log/level"
)

func writeGoKit(f *fixture) {
	c := newClock()
	logger := kitlog.With(kitlog.NewLogfmtLogger(f), "ts", kitlog.Timestamp(c.Now), "caller", kitlog.DefaultCaller)
	log := func(severity level.Value, message string, pairs ...any) {
		f.expect(entry{Message: message, Level: severity.String(), Time: c.tick()}, pairs...)
		check(logger.Log(slices.Concat([]any{level.Key(), severity, "msg", message}, pairs)...))
	}
	for _, s := range scalarSamples {
		log(level.InfoValue(), s.message, s.pairs...)
	}
	for _, severity := range []level.Value{level.DebugValue(), level.WarnValue(), level.ErrorValue()} {
		log(severity, "Another level")
	}
}
