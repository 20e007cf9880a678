package main

import (
	"embed"
	"fmt"
	"strings"

	"github.com/riffle/riffle/bench/events"
)

// workloadFiles holds NAME.yaml for Riffle, NAME.sql for DuckDB and, for some, NAME.flink.sql. A query
// names its columns as the job does.
//
//go:embed workloads
var workloadFiles embed.FS

type workload struct {
	name string
	// inputs are just webEvents if there are none. The first has the formats that all have.
	inputs []*shape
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
		{name: "nested", inputs: []*shape{orders()}},
		{name: "words", inputs: []*shape{prose()}},
		{name: "hot-key"},
		{name: "many-keys"},
		{name: "means", inputs: []*shape{readings()}},
		{name: "median", inputs: []*shape{readings()}},
		{name: "top-two", inputs: []*shape{readings()}},
		{name: "join", inputs: []*shape{webEvents(), users()}, orderedBy: []string{"user", "ts"}},
		{name: "join-sum", inputs: []*shape{webEvents(), users()}},
		{name: "running", inputs: []*shape{trades()}},
		{name: "moving", inputs: []*shape{trades()}},
		{name: "as-of", inputs: []*shape{trades(), quotes()}},
		{name: "as-of-sum", inputs: []*shape{trades(), quotes()}},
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

func (w workload) reads() []*shape {
	if len(w.inputs) == 0 {
		return []*shape{webEvents()}
	}
	return w.inputs
}

func (w workload) formats() []events.Format { return w.reads()[0].formats }

// source returns the workload in the language that extension stands for.
func (w workload) source(extension string) ([]byte, error) {
	return workloadFiles.ReadFile("workloads/" + w.name + extension)
}
