package format_test

import (
	"fmt"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/formats"
)

var harness = formattest.For(formats.Inputs()...)

const logStart = `10.0.0.1 - - [17/May/2015:10:05:03 +0000] `

func TestParseName(t *testing.T) {
	for _, d := range formats.Inputs() {
		if name, err := formats.ParseName(string(d.Name)); name != d.Name || err != nil {
			t.Errorf("%s gives %q, %v", d.Name, name, err)
		}
	}
	for s, want := range map[string]string{"accesslog": "access-log", "ndjson": "jsonl"} {
		if _, err := formats.ParseName(s); !formattest.Resembles(fmt.Sprint(err), `…did you mean "`+want+`"?…jsonl, json, csv…`) {
			t.Errorf("%s gives %v", s, err)
		}
	}
}

func TestByExtension(t *testing.T) {
	for path, want := range map[string]format.Name{
		"a.CSV": format.CSV, "a.ndjson.gz": format.JSONL, "d.xml/a.json.ZST": format.JSON, "a.log": format.Text, "a.gz": "", "csv": "", "a.csv.bak": "",
		"a.log.1": format.Text, "a.log.2.gz": format.Text, "a.jsonl-20260301": format.JSONL, "a.log.2026-03-01": format.Text, "a.csv/1": "", "2026.1": "",
	} {
		if got, ok := formats.ByExtension(path); got != want || ok != (want != "") {
			t.Errorf("%s gives %q, want %q", path, got, want)
		}
	}
}

func TestCheckEncoding(t *testing.T) {
	for name, want := range map[string]string{
		"UTF-8": "<nil>", "utf-16": "<nil>", "cp1252": "<nil>", "windows1252": `…did you mean "windows-1252"?…`, "replacement": "unknown…",
	} {
		if err := format.CheckEncoding(name); !formattest.Resembles(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestOutputsByNameAndExtension(t *testing.T) {
	for path, want := range map[string]format.Name{
		"a.csv": format.CSV, "A.TSV": format.TSV, "a.b.json": format.JSON, "a.jsonl": format.JSONL, "a.ndjson": format.JSONL, "a.xml": format.XML,
		"a.txt": "table", "a.csv.gz": format.CSV, "a.zst": "", "a.psv": "", "a.xlsx": "", "csv": "", "a.csv/": "", "": "",
	} {
		if got, ok := formats.OutputByExtension(path); got.Name != want || ok != (want != "") {
			t.Errorf("OutputByExtension(%q) = %q, %v; want %q", path, got.Name, ok, want)
		}
	}
	if _, err := formats.ParseOutput("tabel"); !formattest.Resembles(fmt.Sprint(err), `…did you mean "table"?`) {
		t.Errorf("got %v", err)
	}
}
