// Command writers logs known values through the real Go logging libraries, so that otelconv's parsers are tested
// against what the libraries print and not against a reading of their source.
//
//	writers fixtures DIR   one log per library and encoder, and expected.json
//	writers operator DIR   the example operator's console and JSON logs
package main

import (
	"fmt"
	"os"
	"path/filepath"

	"otelconv/writers/operator"
)

func main() {
	switch {
	case len(os.Args) == 3 && os.Args[1] == "fixtures":
		writeFixtures(os.Args[2])
	case len(os.Args) == 3 && os.Args[1] == "operator":
		console, json := create(os.Args[2], "operator.log"), create(os.Args[2], "operator-json.log")
		operator.RunInDevelopment(console)
		operator.RunInProduction(json)
		check(console.Close())
		check(json.Close())
	case len(os.Args) == 2 && os.Args[1] == crashMode:
		crash()
	default:
		fmt.Fprintln(os.Stderr, "usage: writers fixtures|operator DIR")
		os.Exit(2)
	}
}

func writeFixtures(dir string) {
	all := newFixtures(dir)
	all.write("klog-text.log", writeKlogText)
	all.write("klog-structured.log", writeKlogStructured)
	all.write("klogr.log", writeKlogr)
	all.write("trace.log", writeTraces)
	for _, variant := range zapVariants() {
		all.write(variant.file, variant.write)
	}
	all.write("zapr-json.log", writeZaprJSON)
	all.write("zapr-console.log", writeZaprConsole)
	all.write("logrus-text.log", writeLogrusText)
	all.write("logrus-json.log", writeLogrusJSON)
	all.write("slog-text.log", writeSlogText)
	all.write("slog-json.log", writeSlogJSON)
	all.write("go-kit.log", writeGoKit)
	all.write("go-log.log", writeGoLog)
	all.write("panic.log", writePanic)
	all.writeExpected()
}

func create(dir, name string) *os.File {
	check(os.MkdirAll(dir, 0o755))
	file, err := os.Create(filepath.Join(dir, name))
	check(err)
	return file
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "writers:", err)
		os.Exit(1)
	}
}
