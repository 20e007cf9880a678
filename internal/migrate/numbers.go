package migrate

import (
	"cmp"
	"context"
	"strings"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// oldNumbers tells which stored numbers came from JSON, where 5.0 is the key 5, and which from cells, where
// it is a key of its own. Format 1 does not say, so it goes by the job and by the input that waits.
type oldNumbers struct {
	// declared is the answer for all batches, if the job has one.
	declared *bool
	// seen has the answer for a batch with a message in the input. That for live traffic is under "".
	seen map[wire.BatchID]bool
	// inTables has the spellings of the numbers in the job's lookup tables, which stay as they are stored.
	inTables map[string]bool
}

func findNumbers(ctx context.Context, job *task.Job, log driver.Log) (*oldNumbers, error) {
	n := &oldNumbers{declared: declaredJSON(job.Graph.Inputs), seen: map[wire.BatchID]bool{}, inTables: map[string]bool{}}
	for _, stage := range job.Graph.Program.Stages {
		for _, chain := range stage.Chains {
			for _, node := range chain.Nodes {
				if node.Args.Has("table") {
					n.noteTable(job.Graph.Assets[node.Args["table"].Number])
				}
			}
		}
	}
	if n.declared != nil {
		return n, nil
	}
	return n, n.readInput(ctx, job, log)
}

func isJSON(name format.Name) bool { return name == format.JSONL || name == format.JSON }

// declaredJSON returns false if any input has cells, true if all are JSON or MessagePack, and otherwise nil.
func declaredJSON(inputs []*dataflow.Input) *bool {
	all := true
	for _, in := range inputs {
		o := &in.Options
		if in.Format != "" && !isJSON(in.Format) && in.Format != format.Msgpack || in.Format == "" && (o.Columns != nil || o.Separator != 0 || o.Decimal != 0) {
			return new(false)
		}
		all = all && in.Format != ""
	}
	if all {
		return new(true)
	}
	return nil
}

func (n *oldNumbers) noteTable(stored []byte) {
	// The version comes first, and then the names and each row as a list. A row starts with its key.
	for rest := record.Borrow(stored[1:]); rest != ""; {
		var row record.Value
		row, rest = record.Decode(rest)
		record.Respell(nil, record.Skip(row.Str()), func(v record.Value) record.Value {
			n.inTables[strings.Clone(v.Str())] = true
			return v
		})
	}
}

func (n *oldNumbers) readInput(ctx context.Context, job *task.Job, log driver.Log) error {
	const mostMessages = 1000
	extent, err := log.Extent(ctx, job.InputStream())
	if err != nil || extent.Messages == 0 {
		return err
	}
	input, err := log.FollowInput(ctx, driver.Input{Stream: job.InputStream(), Filter: []string{job.Public(">")}, After: extent.First - 1})
	if err != nil {
		return err
	}
	defer input.Close()
	var unpacked []byte
	for read := 0; read < mostMessages && input.Position() < extent.Last; read++ {
		m, err := input.Next(ctx)
		if m == nil {
			return err
		}
		name := cmp.Or(m.Header.Format, format.JSONL)
		if m.Header.Chunk {
			chunk, _ := wire.DecodeChunk(m.Data, &unpacked) // its lane rejects one that is damaged
			name = chunk.Dialect.Format
		}
		if _, known := n.seen[m.Header.Batch]; !known && !m.Marker && len(m.Data) > 0 && name != "" {
			n.seen[m.Header.Batch] = isJSON(name)
		}
	}
	return nil
}

// of is ofFields for numbers that may also have come from a lookup's table.
func (n *oldNumbers) of(batch wire.BatchID) func(record.Value) record.Value {
	respell := n.ofFields(batch)
	return func(v record.Value) record.Value {
		if n.inTables[v.Str()] {
			return v
		}
		return respell(v)
	}
}

// ofFields returns what becomes of the numbers in a batch's records that are not in their shortest spelling. With nothing
// to go by, live records are JSON, as messages are by default, and a batch has cells, which merges no keys.
func (n *oldNumbers) ofFields(batch wire.BatchID) func(record.Value) record.Value {
	fromJSON := n.seen[batch]
	if batch.Live() {
		isJSON, known := n.seen[""]
		fromJSON = isJSON || !known
	}
	if n.declared != nil {
		fromJSON = *n.declared
	}
	return func(v record.Value) record.Value {
		if fromJSON && !v.QuotedInJSON() {
			return v.Typed()
		}
		return v
	}
}

// respelled returns v with what respell makes of its numbers.
func respelled(v record.Value, respell func(record.Value) record.Value) record.Value {
	switch {
	case v.Kind() == record.Number:
		return respell(v)
	case v.Kind() >= record.List && record.HasSpellings(v.Str()):
		v, _ = record.Decode(record.Borrow(record.AppendRespelled(nil, v, respell)))
	}
	return v
}
