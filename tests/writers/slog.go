package main

import (
	"context"
	"log/slog"
	"runtime"
	"slices"
	"strings"
)

var slogOptions = &slog.HandlerOptions{AddSource: true}

func writeSlogText(f *fixture) { writeSlog(f, slog.NewTextHandler(f, slogOptions), scalarSamples) }

func writeSlogJSON(f *fixture) {
	writeSlog(f, slog.NewJSONHandler(f, slogOptions), slices.Concat(scalarSamples, richSamples))
}

func writeSlog(f *fixture, handler slog.Handler, samples []sample) {
	c := newClock()
	log := func(level slog.Level, message string, pairs ...any) {
		f.expect(entry{Message: message, Level: strings.ToLower(level.String()), Time: c.tick()}, pairs...)
		var caller [1]uintptr
		runtime.Callers(2, caller[:])
		record := slog.NewRecord(c.Now(), level, message, caller[0])
		record.Add(pairs...)
		check(handler.Handle(context.Background(), record))
	}
	for _, s := range samples {
		log(slog.LevelInfo, s.message, s.pairs...)
	}
	for _, level := range []slog.Level{slog.LevelDebug, slog.LevelInfo + 2, slog.LevelWarn, slog.LevelError} {
		log(level, "Another level")
	}
}
