package main

import (
	"cmp"
	"fmt"
	"os/exec"
	"strings"

	"github.com/riffle/riffle/bench/duckdb"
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
	var tables []duckdb.Table
	for _, data := range t.inputs {
		tables = append(tables, duckdb.Table{Name: data.shape.name, Path: data.path, Format: data.format, Columns: data.shape.duckDBColumns})
	}
	return append([]string{d.path}, duckdb.Args(string(query), tables, t.output, t.scratch)...), nil
}
