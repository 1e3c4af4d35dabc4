package main

import (
	"slices"

	"github.com/sirupsen/logrus"
)

func writeLogrusText(f *fixture) { writeLogrus(f, &logrus.TextFormatter{}, scalarSamples) }

func writeLogrusJSON(f *fixture) {
	writeLogrus(f, &logrus.JSONFormatter{}, slices.Concat(scalarSamples, richSamples))
}

func writeLogrus(f *fixture, formatter logrus.Formatter, samples []sample) {
	c := newClock()
	logger := &logrus.Logger{Out: f, Formatter: formatter, Level: logrus.TraceLevel}
	log := func(level, message string, pairs ...any) {
		f.expect(entry{Message: message, Level: level, Time: c.tick()}, pairs...)
		e := logger.WithTime(c.Now())
		for pair := range slices.Chunk(pairs, 2) {
			e = e.WithField(pair[0].(string), pair[1])
		}
		parsed, err := logrus.ParseLevel(level)
		check(err)
		e.Log(parsed, message)
	}
	for _, s := range samples {
		log("info", s.message, s.pairs...)
	}
	for _, level := range []string{"trace", "debug", "warn", "error"} {
		log(level, "Another level")
	}
}
