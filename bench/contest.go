package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/riffle/riffle/bench/events"
)

// oracle is the place, among the tools, of the one whose rows are taken as right. Riffle is first.
const oracle = 1

// A contest runs tools in turn.
type contest struct {
	tools    []tool
	runs     int
	scratch  string
	progress io.Writer
}

// A result is that of one workload on one format.
type result struct {
	workload string
	format   events.Format
	// costs has a summary for each tool.
	costs []sample
	// rows is how many were compared with the oracle's.
	rows         int
	disagreement error
}

func (c contest) hold(ctx context.Context, w workload, inputs []dataFile) (result, error) {
	r := result{workload: w.name, format: inputs[0].format}
	for _, data := range inputs {
		if err := data.warm(); err != nil {
			return r, err
		}
	}
	samples := make([][]sample, len(c.tools))
	for run := 1; run <= c.runs; run++ {
		for i, who := range c.tools {
			if _, once := who.(selfTimer); once && run > 1 {
				continue
			}
			s, err := measure(ctx, who, trial{workload: w, inputs: inputs, output: c.outputOf(i), scratch: c.scratch})
			if errors.Is(err, errors.ErrUnsupported) {
				continue
			} else if err != nil {
				return r, err
			}
			fmt.Fprintf(c.progress, "%s on %s, run %d of %d: %s %s\n", w.name, r.format, run, c.runs, who.name(), seconds(s.wall))
			samples[i] = append(samples[i], s)
		}
	}
	for i, who := range c.tools {
		r.costs = append(r.costs, summarize(samples[i]))
		if i == oracle || len(c.tools) <= oracle || samples[i] == nil || samples[oracle] == nil {
			continue
		}
		var err error
		if r.rows, err = compareFiles(c.outputOf(i), c.outputOf(oracle), w.orderedBy); err != nil {
			r.disagreement = errors.Join(r.disagreement, fmt.Errorf("%s on %s: %s disagrees with %s: %w",
				w.name, r.format, who.name(), c.tools[oracle].name(), err))
		}
	}
	return r, nil
}

func (c contest) outputOf(tool int) string {
	return filepath.Join(c.scratch, fmt.Sprintf("rows-%d.csv", tool))
}
