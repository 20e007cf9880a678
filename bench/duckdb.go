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
	script := []string{"set preserve_insertion_order = false", "set temp_directory = " + sqlString(filepath.Join(t.scratch, "duckdb"))}
	for _, data := range t.inputs {
		view := "create view %s as select * from read_json(%s, format = 'newline_delimited', columns = %s)"
		if data.format == events.CSV {
			view = "create view %s as select * from read_csv(%s, header = true, auto_detect = false, columns = %s)"
		}
		script = append(script, fmt.Sprintf(view, data.shape.name, sqlString(data.path), data.shape.duckDBColumns))
	}
	script = append(script, fmt.Sprintf("copy (%s) to %s (format csv, header)", query, sqlString(t.output)))
	// -init keeps the user's ~/.duckdbrc out of the measurement.
	return []string{d.path, "-init", os.DevNull, "-batch", "-bail", "-c", strings.Join(script, ";\n")}, nil
}

func sqlString(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
