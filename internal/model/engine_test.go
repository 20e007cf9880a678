package model

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/run"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// setting is all that a run's results must not depend on.
type setting struct {
	lanes, partitions, chunkBytes int
	// At a memoryBytes of 0, every block spills.
	memoryBytes int64
	limits      task.Limits
	// buckets are those that the job's lookups read.
	buckets ops.BucketViews
}

func drawSetting(t *rapid.T) setting {
	s := setting{
		lanes: pick(t, "lanes", 1, 2, 3, 5), partitions: pick(t, "partitions", 1, 2, 3, 8), chunkBytes: pick(t, "chunk", 1<<18, 1, 300, 2000),
		memoryBytes: pick[int64](t, "memory", 1<<30, 0, 4000),
		limits: task.Limits{BlockBytes: pick(t, "block", 1<<16, 64, 500), InlineBytes: pick(t, "inline", 1<<15, 0, 200),
			CombineBytes: pick(t, "combine", 1<<20, 1, 2000), QuotaBytes: pick[int64](t, "quota", 1<<20, 1, 1000)},
	}
	t.Logf("a setting: %+v", s)
	return s
}

// observed is an outcome of the engine's.
type observed struct {
	outcome
	// messages are all of its bytes.
	messages []string
	failure  string
}

// tester is a *testing.T or a *rapid.T.
type tester interface {
	rapid.TB
	Context() context.Context
}

func (s setting) chunks(t tester, from []input, graph *dataflow.Graph) func([]byte) (string, format.Chunk, error) {
	var inputs []string
	var chunks []format.Chunk
	for i, in := range from {
		for _, f := range in.files {
			name, _ := formats.ByExtension(f.name)
			splitter := formats.NewSplitter(strings.NewReader(f.text), f.name, name, &graph.Inputs[i].Options, format.Limits{ChunkBytes: s.chunkBytes})
			chunk, err := splitter.Next(nil)
			for ; err == nil; chunk, err = splitter.Next(nil) {
				inputs, chunks = append(inputs, in.name), append(chunks, chunk)
			}
			splitter.Close()
			if strings.Contains(err.Error(), "seems to have no header") && slices.ContainsFunc(f.records, func(w written) bool { return w.bad }) {
				t.Skip("so many rows are damaged that the header is in doubt")
			}
			if !errors.Is(err, io.EOF) {
				t.Fatal(err)
			}
		}
	}
	next := -1
	return func([]byte) (string, format.Chunk, error) {
		next++
		if next == len(chunks) {
			return "", format.Chunk{}, io.EOF
		}
		return inputs[next], chunks[next], nil
	}
}

func load(t tester, yaml string) *dataflow.Graph {
	graph, err := jobfile.Load("job.yaml", []byte(yaml), jobfile.Files{})
	if err != nil {
		t.Fatal(err)
	}
	return graph
}

func (s setting) run(t tester, j *job) observed { return s.runBatch(t, load(t, j.yaml()), j.inputs) }

func (s setting) runBatch(t tester, graph *dataflow.Graph, inputs []input) (o observed) {
	batch := run.Batch{Graph: graph, Lanes: s.lanes, Partitions: s.partitions, MemoryBytes: s.memoryBytes, Buckets: s.buckets,
		Tune: func(l *task.Limits) { *l = s.limits }, Next: s.chunks(t, inputs, graph), Result: o.take}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	if err := batch.Run(ctx); err != nil {
		t.Fatal(err)
	}
	return o
}

func (o *observed) take(r *wire.Result) error {
	o.messages = append(o.messages, strings.Split(r.Output+" "+string(r.Data), "\n")...)
	switch r.Kind {
	case wire.ResultReject:
		var reject struct {
			wire.Reject
			Bytes []byte `json:"record_base64"`
		}
		err := json.Unmarshal(r.Data, &reject)
		if reject.Bytes != nil {
			reject.Record = string(reject.Bytes)
		}
		o.rejects = append(o.rejects, describeReject(reject.Kind, reject.Source, int(reject.Line), reject.Record))
		return err
	case wire.ResultDone:
		return o.takeSummary(r.Data)
	}
	for line := range strings.Lines(string(r.Data)) {
		o.rows = append(o.rows, describeRow(r.Output, strings.TrimSuffix(line, "\n")))
	}
	return nil
}

// gist returns a warning as the model has it, if it does.
func gist(warning string) []string {
	place := warning[:strings.IndexAny(warning, " (")]
	switch {
	case strings.Contains(warning, "matched nothing"):
		return []string{place + " matched nothing"}
	case !strings.Contains(warning, "two spellings") || !strings.Contains(warning, "number("):
		return nil
	case place == "count_distinct" || place == "set":
		place = "values"
	}
	return []string{strings.TrimSuffix(place, ":") + " has two spellings"}
}

func (o *observed) takeSummary(data []byte) error {
	var all struct {
		summary
		Counters map[string]json.RawMessage
		Error    string
		Warnings []string
	}
	if err := json.Unmarshal(data, &all); err != nil {
		return err
	}
	o.summary, o.summary.counts, o.failure = all.summary, map[string]int{}, all.Error
	for _, warning := range all.Warnings {
		o.summary.warnings = append(o.summary.warnings, gist(warning)...)
	}
	for name, counter := range all.Counters {
		var trues int
		var byValue map[string]int
		if json.Unmarshal(counter, &trues) != nil {
			if err := json.Unmarshal(counter, &byValue); err != nil {
				return err
			}
		}
		o.summary.counts[name] = trues
		for value, n := range byValue {
			o.summary.counts[name+"."+value] = n
		}
	}
	return nil
}
