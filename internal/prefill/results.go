package prefill

import (
	"cmp"
	"context"
	"encoding/binary"

	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// results is a driver.ResultWriter that keeps rows and rejects as the entries that a publisher is sent. A table is handed over whole.
type results struct {
	keeps         bool
	blockBytes    int
	rows, rejects *state.Run
	writers       map[wire.ResultKind]*state.Writer
	key, value    []byte
	failure       error
}

func newResults(job *task.Job, keeps bool) *results {
	r := &results{keeps: keeps, blockBytes: job.Limits.BlockBytes, rows: state.NewRun(job.Memory), rejects: state.NewRun(job.Memory)}
	writer := func(run *state.Run) *state.Writer {
		return state.NewWriter(r.blockBytes, func(b state.Block) { r.failure = cmp.Or(r.failure, run.Append(b)) })
	}
	r.writers = map[wire.ResultKind]*state.Writer{wire.ResultRows: writer(r.rows), wire.ResultReject: writer(r.rejects)}
	return r
}

func (r *results) Write(_ context.Context, result *wire.Result) error {
	out := r.writers[result.Kind]
	if out == nil || !r.keeps {
		return nil
	}
	r.key, r.value = binary.BigEndian.AppendUint64(r.key[:0], uint64(result.Sequence)), append(r.value[:0], result.Data...)
	if result.Kind == wire.ResultRows {
		r.value = append(append(state.AppendSized(r.value[:0], []byte(result.Output)), result.Data...), '\n')
	}
	out.Add(r.key, r.value)
	return r.failure
}

func (*results) Last() wire.Sequence         { return 0 }
func (*results) Send(context.Context) error  { return nil }
func (*results) Flush(context.Context) error { return nil }

func (*results) Discard(context.Context, *wire.Result, wire.Sequence) (bool, wire.Sequence, error) {
	return false, 0, nil
}

func (r *results) each(send func(wire.Cargo, []state.Block) error) error {
	for _, out := range r.writers {
		out.Flush()
	}
	if r.failure != nil {
		return r.failure
	}
	if err := r.eachOf(r.rejects, func(blocks []state.Block) error { return send(wire.Rejects, blocks) }); err != nil {
		return err
	}
	return r.eachOf(r.rows, func(blocks []state.Block) error { return send(wire.Backfilled, blocks) })
}

func (r *results) eachOf(run *state.Run, send func([]state.Block) error) error {
	const blocksPerSend = 32
	in := state.NewMerge([]*state.Run{run}, nil)
	for in.Valid() {
		var blocks []state.Block
		out := state.NewWriter(r.blockBytes, func(b state.Block) { blocks = append(blocks, b) })
		for ; in.Valid() && len(blocks) < blocksPerSend; in.Next() {
			out.Add(in.Key(), in.Value())
		}
		out.Flush()
		if err := send(blocks); err != nil {
			return err
		}
	}
	return in.Err()
}

func (r *results) close() {
	r.rows.Close()
	r.rejects.Close()
}
