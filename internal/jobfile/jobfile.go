// Package jobfile takes a job file all the way to a graph that is ready to run.
package jobfile

import (
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/topology"
)

// Load checks the job in text. file names it in messages, and gives the default name.
// own are the program's extensions. Its error is plan.Mistakes.
func Load(file string, text []byte, files plan.Files, own ...*extension.Extension) (*dataflow.Graph, error) {
	return topology.Load(file, text, files, own...)
}

// LoadWithTests is Load, and also returns the job's tests.
func LoadWithTests(file string, text []byte, files plan.Files, own ...*extension.Extension) (*dataflow.Graph, []plan.Test, error) {
	return topology.LoadWithTests(file, text, files, own...)
}
