package main

import (
	"slices"
	"time"

	"k8s.io/utils/trace"
)

// span is a trace or one of its steps. Each step takes at least stepTime.
type span struct {
	Kind     string  `json:"kind"`
	Name     string  `json:"name"`
	Fields   []field `json:"fields"`
	Children []span  `json:"children,omitempty"`
	pairs    []any
}

const stepTime = 15 * time.Millisecond

func step(name string, pairs ...any) span {
	return span{Kind: "step", Name: name, Fields: describePairs(pairs), pairs: pairs}
}

func traced(name string, pairs []any, children ...span) span {
	return span{Kind: "trace", Name: name, Fields: describePairs(pairs), Children: children, pairs: pairs}
}

func writeTraces(f *fixture) {
	sendKlogTo(f)
	request := []any{
		"accept", "application/vnd.kubernetes.protobuf, */*",
		"audit-id", "3f2b8c1e-7a54-4d09-b6e3-91c0d5a7f284",
		"client", "10.0.0.9",
		"api-group", "",
		"api-version", "v1",
		"name", "cart-0",
		"subresource", "",
		"namespace", "shop",
		"protocol", "HTTP/2.0",
		"resource", "pods",
		"scope", "resource",
		"url", "/api/v1/namespaces/shop/pods/cart-0",
		"user-agent", "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko)",
		"verb", "PATCH",
	}
	for _, root := range []span{
		traced("No steps", nil),
		traced("Reflector ListAndWatch", []any{"name", "informers/factory.go:160"},
			step("Objects listed", "error", nil),
			step(`Step with "quotes"`)),
		traced("Patch", request,
			step("Recorded the audit event"),
			traced("GuaranteedUpdate etcd3", []any{"key", "/pods/shop/cart-0", "type", "*core.Pod"},
				step("About to Encode"),
				step("Txn call failed", "err", "rpc error: code = Unavailable, retry in 5ms (attempt 2)")),
			step("Writing http response done", "count", 1)),
		traced("Three levels", nil,
			traced("Empty child", nil),
			traced("Child", nil, traced("Grandchild", []any{"len", 512}, step("Deepest step")))),
	} {
		run(root, trace.New(root.Name, traceFields(root)...))
		f.expect(entry{Message: root.Name, Level: "info", Trace: &root})
	}
}

func run(s span, t *trace.Trace) {
	for _, child := range s.Children {
		time.Sleep(stepTime)
		if child.Kind == "step" {
			t.Step(child.Name, traceFields(child)...)
		} else {
			run(child, t.Nest(child.Name, traceFields(child)...))
		}
	}
	time.Sleep(stepTime)
	t.LogIfLong(time.Millisecond) // Only the root prints; on a nested trace this marks the end.
}

func traceFields(s span) []trace.Field {
	var fields []trace.Field
	for pair := range slices.Chunk(s.pairs, 2) {
		fields = append(fields, trace.Field{Key: pair[0].(string), Value: pair[1]})
	}
	return fields
}
