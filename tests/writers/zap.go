package main

import (
	"slices"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

type zapVariant struct {
	file    string
	encoder zapcore.Encoder
	samples []sample
}

// zapVariants gives the two presets every sample, and tries each other stock encoder, by the name that zap's
// configuration knows it by, in both layouts.
func zapVariants() []zapVariant {
	production, development := zap.NewProductionEncoderConfig(), zap.NewDevelopmentEncoderConfig()
	everything := slices.Concat(scalarSamples, richSamples, []sample{
		nonFiniteSample,
		{"Message on\ntwo lines", []any{"after", 1}},
		{"Message with a\ttab", []any{"after", 1}},
	})
	variants := []zapVariant{
		{"zap-json.log", zapcore.NewJSONEncoder(production), everything},
		{"zap-console.log", zapcore.NewConsoleEncoder(development), everything},
		{"zap-json-development-keys.log", zapcore.NewJSONEncoder(development), nil},
	}
	for _, stock := range []struct{ time, level, duration, caller string }{
		{"epoch", "color", "seconds", "full"},
		{"millis", "capital", "ms", "short"},
		{"nanos", "lowercase", "nanos", "full"},
		{"iso8601", "capitalColor", "string", "short"},
		{"rfc3339", "capital", "string", ""},
		{"rfc3339nano", "lowercase", "seconds", "short"},
	} {
		config := production
		check(config.EncodeTime.UnmarshalText([]byte(stock.time)))
		check(config.EncodeLevel.UnmarshalText([]byte(stock.level)))
		check(config.EncodeDuration.UnmarshalText([]byte(stock.duration)))
		check(config.EncodeCaller.UnmarshalText([]byte(stock.caller)))
		if stock.caller == "" {
			config.CallerKey = zapcore.OmitKey
		}
		variants = append(variants,
			zapVariant{"zap-json-" + stock.time + ".log", zapcore.NewJSONEncoder(config), nil},
			zapVariant{"zap-console-" + stock.time + ".log", zapcore.NewConsoleEncoder(config), nil})
	}
	return variants
}

func newZapLogger(f *fixture, encoder zapcore.Encoder, c *clock) *zap.Logger {
	core := zapcore.NewCore(encoder, zapcore.AddSync(f), zapcore.Level(-5))
	return zap.New(core, zap.WithClock(c), zap.AddStacktrace(zap.ErrorLevel))
}

func (v zapVariant) write(f *fixture) {
	c := newClock()
	root := newZapLogger(f, v.encoder, c).WithOptions(zap.AddCaller())
	log := func(level zapcore.Level, name, message string, pairs ...any) {
		stack := level >= zap.ErrorLevel
		f.expect(entry{Message: message, Level: level.String(), Logger: name, Time: c.tick(), Stack: stack}, pairs...)
		root.Named(name).Sugar().Logw(level, message, pairs...)
	}
	for _, s := range v.samples {
		log(zap.InfoLevel, "", s.message, s.pairs...)
	}
	log(zap.DebugLevel, "", "Cache warmed")
	log(zap.InfoLevel, "gc", "Scan started")
	log(zap.ErrorLevel, "gc.scan", "Scan failed", "error", errRefused)
	log(zap.WarnLevel, "gc.scan", "Scan is slow", "took", 1500*time.Millisecond)
}
