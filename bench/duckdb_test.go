package main

import (
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"
)

func TestDuckDBGivesTheSameRowsForBothFormats(t *testing.T) {
	duck, err := findDuckDB(settings{})
	if errors.Is(err, errNotInstalled) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	for _, w := range allWorkloads() {
		var outputs []string
		for _, format := range w.formats() {
			data, err := ensureInputs(t.Context(), folder, w, 2000, format, io.Discard)
			if err != nil {
				t.Fatal(err)
			}
			output := filepath.Join(folder, "it's from "+string(format)+".csv")
			if _, err := measure(t.Context(), duck, trial{w, data, output, folder}); err != nil {
				t.Fatal(err)
			}
			outputs = append(outputs, output)
		}
		if rows, err := compareFiles(outputs[0], outputs[len(outputs)-1], w.orderedBy); err != nil || rows < 4 {
			t.Errorf("%s: %d rows, %v", w.name, rows, err)
		}
	}
}

func TestMissingDuckDBIsLeftOutUnlessItWasNamed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	var said strings.Builder
	if peers, err := findPeers(settings{}, &said); len(peers) > 0 || err != nil || !strings.Contains(said.String(), "conda-forge duckdb-cli") {
		t.Errorf("got %v, %v and the note %q", peers, err, &said)
	}
	if _, err := findPeers(settings{duckDBPath: "no-such-duckdb"}, &said); err == nil {
		t.Error("a wrong -duckdb was ignored")
	}
}
