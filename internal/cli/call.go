package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/run"
	"github.com/riffle/riffle/internal/wire"
)

// Call is `riffle run` called from Go. It leaves the process's streams, signals and collector alone.
type Call struct {
	Job   string
	Files []string
	// Stdin may be nil, for no records.
	Stdin io.Reader
	Own   extension.Set
	// Reject and Row are called by the goroutine that called Run, and an error from them ends it.
	Reject func(*wire.Reject) error
	Row    func(record.Value) error
}

// Run runs the batch.
func (c *Call) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	batch, err := c.batch(ctx)
	if err != nil {
		return err
	}
	results := make(chan wire.Result)
	batch.Result = func(r *wire.Result) error {
		select {
		case results <- wire.Result{Kind: r.Kind, Data: bytes.Clone(r.Data)}:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	running.Go(func() {
		defer close(results)
		err = batch.Run(ctx)
	})
	for r := range results {
		if err := c.take(batch.Plan, &r); err != nil {
			return err
		}
	}
	return err
}

// batch returns one whose files are closed when ctx ends.
func (c *Call) batch(ctx context.Context) (*run.Batch, error) {
	if err := c.Own.Check(); err != nil {
		return nil, err
	}
	graph, err := jobfile.Load("job", []byte(c.Job), plan.Files{Open: func(path string) (io.ReadCloser, error) { return os.Open(path) }}, c.Own...)
	if err != nil {
		return nil, err
	}
	in, files := &input{silent: true, stdin: cmp.Or(c.Stdin, io.Reader(strings.NewReader("")))}, c.Files
	if len(files) == 0 {
		files = []string{"-"}
	}
	if err := in.addAll(graph, files, ""); err != nil {
		return nil, err
	}
	// A read that blocks may outlast the batch.
	var reading sync.Mutex
	context.AfterFunc(ctx, func() {
		reading.Lock()
		defer reading.Unlock()
		in.close()
	})
	lanes := defaultWorkers()
	return &run.Batch{Plan: graph, Lanes: lanes, Partitions: min(graph.Partitions, lanes), MemoryBytes: defaultMemory,
		Next: func(buf []byte) (string, format.Chunk, error) {
			reading.Lock()
			defer reading.Unlock()
			if ctx.Err() != nil {
				return "", format.Chunk{}, context.Cause(ctx)
			}
			return in.Next(buf)
		}}, in.checkTimes()
}

func defaultWorkers() int { return min(runtime.GOMAXPROCS(0), plan.MaxLanes) }

func (c *Call) take(graph *dataflow.Graph, r *wire.Result) error {
	switch {
	case r.Kind == wire.ResultRows:
		return c.takeRows(r.Data)
	case r.Kind == wire.ResultDone:
		var summary wire.Summary
		if err := json.Unmarshal(r.Data, &summary); err != nil || summary.Error == "" {
			return err
		}
		return errors.New("the batch failed: " + summary.Error)
	case graph.OnError == plan.Skip:
		return nil
	}
	reject, err := wire.ParseReject(r.Data)
	if err != nil {
		return err
	}
	return c.Reject(reject)
}

func (c *Call) takeRows(lines []byte) error {
	decoder, row := formats.NewDecoder(&format.Options{Projection: &record.Projection{Whole: 0}}), make([]record.Value, 1)
	for decoder.Reset(format.Chunk{Dialect: format.Dialect{Format: format.JSONL}, Data: lines}); decoder.Next(row); {
		if err := decoder.Err(); err != nil {
			return fmt.Errorf("cannot read a row: %w", err)
		}
		if err := c.Row(row[0]); err != nil {
			return err
		}
	}
	return nil
}
