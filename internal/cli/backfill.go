package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/deploy"
	"github.com/riffle/riffle/internal/input"
	"github.com/riffle/riffle/internal/interrupt"
	"github.com/riffle/riffle/internal/producer"
)

// findBackfill returns the files that the arguments of --backfill name.
func findBackfill(ctx context.Context, graph *dataflow.Graph, args []string, formatFlag string) (*deploy.Backfill, error) {
	if len(args) == 0 {
		return nil, usageErrorf("--backfill needs files or folders after the job")
	}
	in, err := findInput(graph, args, formatFlag)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(in.Files, func(f *input.File) bool { return f.Input.Time.Required && f.Input.Time.Value.Eval == nil }) {
		return nil, usageErrorf("the job has a window or a step that measures time, and the records of files have no time unless `time` under `input` names their field")
	}
	digest, err := interrupt.Call(ctx, func() (uint64, error) { return producer.Digest(in.Files) })
	if errors.Is(err, producer.ErrPipe) {
		return nil, usageErrorf("--backfill tells by their content whether it has read files before, so %w", err)
	}
	return &deploy.Backfill{Digest: digest, Next: in.Next}, err
}
