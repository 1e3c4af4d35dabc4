// Package operator writes the logs of an imaginary cache operator, through zap and zapr as controller-runtime sets
// them up.
package operator

import (
	"io"
	"math/rand/v2"
	"time"

	"github.com/go-logr/zapr"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// RunInDevelopment logs in the console layout.
func RunInDevelopment(out io.Writer) {
	config := zap.NewDevelopmentEncoderConfig()
	config.EncodeTime = zapcore.ISO8601TimeEncoder
	run(out, zapcore.NewConsoleEncoder(config), "staging", time.Date(2026, time.March, 9, 9, 12, 4, 0, time.UTC))
}

// RunInProduction logs JSON, with times in epoch seconds.
func RunInProduction(out io.Writer) {
	encoder := zapcore.NewJSONEncoder(zap.NewProductionEncoderConfig())
	run(out, encoder, "shop", time.Date(2026, time.March, 9, 9, 40, 31, 0, time.UTC))
}

func run(out io.Writer, encoder zapcore.Encoder, namespace string, start time.Time) {
	clock := &clock{start}
	core := zapcore.NewCore(encoder, zapcore.AddSync(out), zapcore.Level(-5))
	log := zapr.NewLogger(zap.New(core, zap.WithClock(clock), zap.AddStacktrace(zap.ErrorLevel)))

	log.WithName("setup").Info("starting manager")
	log.WithName("controller-runtime").WithName("metrics").Info("Serving metrics server", "bindAddress", ":8443", "secure", true)
	log.Info("starting server", "name", "health probe", "addr", "[::]:8081")

	caches := &controller{
		log:   log.WithValues("controller", "cache", "controllerGroup", "cache.example.com", "controllerKind", "Cache"),
		clock: clock,
		ids:   rand.New(rand.NewPCG(uint64(start.Unix()), 0)),
	}
	caches.start()
	tellStory(caches, namespace)
}

// clock lets the story take a minute without the program doing so.
type clock struct{ now time.Time }

func (c *clock) advance(d time.Duration)                { c.now = c.now.Add(d) }
func (c *clock) NewTicker(d time.Duration) *time.Ticker { return time.NewTicker(d) }

func (c *clock) Now() time.Time {
	c.advance(317 * time.Microsecond)
	return c.now
}
