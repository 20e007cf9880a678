package format

import (
	"fmt"
	"testing"
)

func TestParseName(t *testing.T) {
	for _, d := range All() {
		if name, err := ParseName(string(d.Name)); name != d.Name || err != nil {
			t.Errorf("%s gives %q, %v", d.Name, name, err)
		}
	}
	for s, want := range map[string]string{"accesslog": "access-log", "ndjson": "jsonl"} {
		if _, err := ParseName(s); !resembles(fmt.Sprint(err), `…did you mean "`+want+`"?…jsonl, json, csv…`) {
			t.Errorf("%s gives %v", s, err)
		}
	}
}

func TestByExtension(t *testing.T) {
	for path, want := range map[string]Name{
		"a.CSV": CSV, "a.ndjson.gz": JSONL, "d.xml/a.json.ZST": JSON, "a.log": Text, "a.gz": "", "csv": "", "a.csv.bak": "",
		"a.log.1": Text, "a.log.2.gz": Text, "a.jsonl-20260301": JSONL, "a.log.2026-03-01": Text, "a.csv/1": "", "2026.1": "",
	} {
		if got, ok := ByExtension(path); got != want || ok != (want != "") {
			t.Errorf("%s gives %q, want %q", path, got, want)
		}
	}
}

func TestCheckEncoding(t *testing.T) {
	for name, want := range map[string]string{
		"UTF-8": "<nil>", "utf-16": "<nil>", "cp1252": "<nil>", "windows1252": `…did you mean "windows-1252"?…`, "replacement": "unknown…",
	} {
		if err := CheckEncoding(name); !resembles(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}
