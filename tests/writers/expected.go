package main

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/klog/v2"
)

// entry is one logging call as it was made, before any library formatted it.
type entry struct {
	Message   string  `json:"message"`
	Level     string  `json:"level"` // empty where the writer has no levels
	Logger    string  `json:"logger"`
	Verbosity int     `json:"verbosity,omitempty"`
	Time      int64   `json:"time_unix_nano,omitempty"` // only where the library accepts a clock
	Error     string  `json:"error,omitempty"`          // the error argument of ErrorS and logr's Error
	Stack     bool    `json:"stack,omitempty"`
	Fields    []field `json:"fields"`
	Trace     *span   `json:"trace,omitempty"`
}

type field struct {
	Key   string `json:"key"`
	Type  string `json:"type"`
	Value any    `json:"value"`
	Text  string `json:"text,omitempty"` // the usual printed form, for types that JSON lacks
}

// fixture is one log file and the calls that filled it.
type fixture struct {
	io.Writer
	entries []entry
}

func (f *fixture) expect(e entry, pairs ...any) {
	e.Fields = describePairs(pairs)
	f.entries = append(f.entries, e)
}

func describePairs(pairs []any) []field {
	fields := []field{}
	for pair := range slices.Chunk(pairs, 2) {
		described := field{Type: "missing"}
		if len(pair) == 2 {
			described = describe(pair[1])
		}
		described.Key = pair[0].(string)
		fields = append(fields, described)
	}
	return fields
}

func describe(value any) field {
	switch v := value.(type) {
	case nil:
		return field{Type: "nil"}
	case string:
		return field{Type: "string", Value: v}
	case bool:
		return field{Type: "bool", Value: v}
	case int, int64, uint64:
		return field{Type: "int", Value: v}
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return field{Type: "float", Text: fmt.Sprint(v)}
		}
		return field{Type: "float", Value: v}
	case []byte:
		return field{Type: "bytes", Value: hex.EncodeToString(v), Text: string(v)}
	case time.Duration:
		return field{Type: "duration", Value: v.Nanoseconds(), Text: v.String()}
	case error:
		return field{Type: "error", Value: v.Error()}
	case klog.ObjectRef:
		return field{Type: "kobj", Value: v, Text: v.String()}
	case interface{ MarshalLog() any }:
		return field{Type: "kobjs", Value: v.MarshalLog()}
	}
	return field{Type: reflect.TypeOf(value).Kind().String(), Value: value}
}

type fixtures struct {
	dir     string
	entries map[string][]entry
}

func newFixtures(dir string) *fixtures {
	return &fixtures{dir: dir, entries: map[string][]entry{}}
}

func (all *fixtures) write(name string, fill func(*fixture)) {
	file := create(all.dir, name)
	f := &fixture{Writer: file}
	fill(f)
	check(file.Close())
	all.entries[name] = f.entries
}

// writeExpected puts one entry on a line, which keeps the file short and its diffs readable.
func (all *fixtures) writeExpected() {
	var sections []string
	for _, name := range slices.Sorted(maps.Keys(all.entries)) {
		var lines []string
		for _, e := range all.entries[name] {
			lines = append(lines, "    "+compactJSON(e))
		}
		sections = append(sections, fmt.Sprintf("  %q: [\n%s\n  ]", name, strings.Join(lines, ",\n")))
	}
	file := create(all.dir, "expected.json")
	_, err := fmt.Fprintf(file, "{\n%s\n}\n", strings.Join(sections, ",\n"))
	check(err)
	check(file.Close())
}

func compactJSON(value any) string {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	check(encoder.Encode(value))
	return strings.TrimSuffix(buffer.String(), "\n")
}
