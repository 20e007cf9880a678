package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/riffle/riffle/bench/events"
)

type duckDB struct{ path, version string }

func findDuckDB(s settings) (tool, error) {
	path, err := exec.LookPath(cmp.Or(s.duckDBPath, "duckdb"))
	if err != nil && s.duckDBPath == "" {
		return nil, fmt.Errorf("DuckDB is %w, so it is left out. Install it with "+
			"`micromamba install -c conda-forge duckdb-cli`, or name it with -duckdb", errNotInstalled)
	}
	if err != nil {
		return nil, fmt.Errorf("-duckdb: %w", err)
	}
	printed, err := exec.Command(path, "--version").Output()
	if err != nil {
		return nil, fmt.Errorf("%s --version: %w", path, err)
	}
	version, _, _ := strings.Cut(strings.TrimSpace(string(printed)), " ")
	return duckDB{path, strings.TrimPrefix(version, "v")}, nil
}

func (d duckDB) name() string { return "DuckDB " + d.version }

func (d duckDB) command(t trial) ([]string, error) {
	query, err := t.workload.source(".sql")
	if err != nil {
		return nil, err
	}
	reader := "read_json(%s, format = 'newline_delimited', columns = %s)"
	if t.input.format == events.CSV {
		reader = "read_csv(%s, header = true, auto_detect = false, columns = %s)"
	}
	script := strings.Join([]string{
		"set preserve_insertion_order = false",
		"set temp_directory = " + sqlString(filepath.Join(t.scratch, "duckdb")),
		"create view events as select * from " + fmt.Sprintf(reader, sqlString(t.input.path), t.workload.reads().duckDBColumns),
		fmt.Sprintf("copy (%s) to %s (format csv, header)", query, sqlString(t.output)),
	}, ";\n")
	// -init keeps the user's ~/.duckdbrc out of the measurement.
	return []string{d.path, "-init", os.DevNull, "-batch", "-bail", "-c", script}, nil
}

func sqlString(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
