package main

import (
	"errors"
	"math"
	"time"

	"k8s.io/klog/v2"
)

// sample is a message and its alternating keys and values.
type sample struct {
	message string
	pairs   []any
}

type port struct {
	Name   string `json:"name"`
	Number int    `json:"number"`
}

type service struct {
	Labels map[string]string `json:"labels"`
	Ports  []port            `json:"ports"`
	Owner  *port             `json:"owner"`
}

type object struct{ namespace, name string }

func (o object) GetNamespace() string { return o.namespace }
func (o object) GetName() string      { return o.name }

var errRefused = errors.New(`Get "https://10.96.0.1:443/api": connection refused`)

// scalarSamples can be written by every library.
var scalarSamples = []sample{
	{"No fields", nil},
	{"Strings", []any{"plain", "ready", "empty", "", "spaced", "two words", "digits", "42", "word", "true"}},
	{"Escapes", []any{"quotes", `say "hi"`, "slashes", `C:\tmp\`, "tab", "a\tb", "control", "\x00\a\x1b[0m\x7f"}},
	{"Unicode", []any{"letters", "größe 日本語 🚀", "separator", "a\u2028b", "invalid", "a\xffb", "html", "<a>&"}},
	{"Lookalikes", []any{"pair", `a=1 b="2"`, "object", `{"a": 1}`, "opener", "<", "bracket", "]"}},
	{"Multi-line strings", []any{"first", "one\n\ttwo\n\n > three", "between", 1, "second", "four\nfive"}},
	{"Integers", []any{"zero", 0, "negative", -7, "min", int64(math.MinInt64), "beyond", uint64(math.MaxUint64)}},
	{"Floats", []any{"half", 0.5, "whole", 3.0, "tiny", -1.25e-9, "huge", 6.02e23}},
	{"Booleans and nil", []any{"yes", true, "no", false, "nothing", nil}},
	{"Durations", []any{"short", 12500 * time.Nanosecond, "long", 63200 * time.Millisecond}},
	{"Error value", []any{"cause", errRefused}},
	{`Message with "quotes", a \ and key=value`, []any{"after", 1}},
}

// richSamples need a library that can print nested values and any key.
var richSamples = []sample{
	{"Bytes", []any{"ascii", []byte("abc"), "binary", []byte{0, 1, 'x', 0xfe}}},
	{"Struct", []any{"service", service{map[string]string{"app": "a b=}"}, []port{{"http", 80}}, nil}, "after", 1}},
	{"Maps", []any{"counts", map[string]int{"a": 1, "b": 2}, "none", map[string]int{}}},
	{"Slices", []any{"words", []string{"a b", "]"}, "mixed", []any{1, "x", nil, []int{2}}, "none", []int{}}},
	{"Keys with spaces", []any{"reconciler group", "apps", "time spent", "1s"}},
	{"Repeated keys", []any{"same", 1, "same", 1, "other", "first", "other", "second"}},
}

var objectSamples = []sample{
	{"Namespaced object", []any{"pod", klog.KObj(object{"shop", "cart-0"})}},
	{"Cluster-scoped object", []any{"node", klog.KRef("", "worker-1")}},
	{"Object list", []any{"pods", klog.KObjSlice([]object{{"shop", "cart-0"}, {"shop", "cart-1"}})}},
}

var nonFiniteSample = sample{"Non-finite floats", []any{"nan", math.NaN(), "infinite", math.Inf(-1)}}

// clock gives known times with all nine digits in use, so a parser that rounds is caught.
type clock struct{ now time.Time }

func newClock() *clock {
	return &clock{time.Date(2026, time.March, 9, 7, 41, 2, 123456789, time.FixedZone("", 3600))}
}

func (c *clock) tick() int64 {
	c.now = c.now.Add(250*time.Millisecond + 1001)
	return c.now.UnixNano()
}

func (c *clock) Now() time.Time                         { return c.now }
func (c *clock) NewTicker(d time.Duration) *time.Ticker { return time.NewTicker(d) }
