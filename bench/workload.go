package main

import (
	"cmp"
	"embed"
	"fmt"
	"strings"
)

// workloadFiles holds NAME.yaml for Riffle, NAME.sql for DuckDB and, for some, NAME.flink.sql. A query
// reads the table `events`, and names its columns as the job does.
//
//go:embed workloads
var workloadFiles embed.FS

type workload struct {
	name string
	// shape is webEvents if it is nil.
	shape *shape
	// orderedBy names the columns that order the rows, if rows that tie in them may come in any order.
	orderedBy []string
}

func allWorkloads() []workload {
	return []workload{
		{name: "stats"},
		{name: "top"},
		{name: "distinct"},
		{name: "per-user"},
		{name: "sort", orderedBy: []string{"bytes", "ts"}},
		{name: "nested", shape: orders()},
		{name: "words", shape: prose()},
		{name: "hot-key"},
		{name: "many-keys"},
	}
}

func workloadNames() []string {
	var names []string
	for _, w := range allWorkloads() {
		names = append(names, w.name)
	}
	return names
}

func findWorkload(name string) (workload, error) {
	for _, w := range allWorkloads() {
		if w.name == name {
			return w, nil
		}
	}
	return workload{}, fmt.Errorf("unknown workload %q; the workloads are %s", name, strings.Join(workloadNames(), ", "))
}

func (w workload) reads() *shape { return cmp.Or(w.shape, webEvents()) }

// source returns the workload in the language that extension stands for.
func (w workload) source(extension string) ([]byte, error) {
	return workloadFiles.ReadFile("workloads/" + w.name + extension)
}
