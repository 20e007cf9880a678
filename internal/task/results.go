package task

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
	"github.com/riffle/riffle/internal/wire"
)

// rowsBytes is how much of a batch's rows one message holds, where messages may be so large.
// Messages are numbered, so it is part of the stored format.
const rowsBytes = 256 << 10

var errTooManyOutputs = errors.New("the job has more outputs than the limit of 10,000")

// resultEmitter turns what the publisher releases into numbered messages.
type resultEmitter struct {
	*Publisher
	publish func(*wire.Result) error
}

// send publishes r, in pieces if it is larger than a message.
func (o *resultEmitter) send(r wire.Result) error {
	size, data := o.job.MessageBytes, r.Data
	pieces := max((len(data)+size-1)/size, 1)
	for i := range pieces {
		if pieces > 1 {
			r.Piece = wire.Fraction{Number: i + 1, Of: pieces}
		}
		o.published++
		r.Sequence, r.Data = o.published, data[i*size:min((i+1)*size, len(data))]
		if err := o.publish(&r); err != nil {
			return err
		}
	}
	return nil
}

// countReject counts a row that the publisher itself rejects. A commit has counted those of a replay.
func (o *resultEmitter) countReject(counts *tally) {
	counts.Rejected++
	if o.Current() {
		o.uncommitted.Rejected++
	}
}

func (o *resultEmitter) outputName(output []byte) string {
	if !o.job.Graph.Output.Labelled {
		return wire.DefaultOutput
	}
	return string(output)
}

func (o *resultEmitter) rejects(batch wire.BatchID, in *state.Merge) error {
	for ; in.Valid(); in.Next() {
		if err := o.send(wire.Result{Kind: wire.ResultReject, Batch: batch, Data: in.Value()}); err != nil {
			return err
		}
	}
	return in.Err()
}

func (o *resultEmitter) releaseLive(id wire.BatchID, to ops.Frontier) error {
	switch {
	case o.batches[id] == nil:
		return nil
	case to.Ends():
		b := o.batches.take(id)
		defer b.close()
		return o.liveRows(b.rows.Drain(nil))
	case o.byArrival:
		return o.liveRows(o.batches[id][0].rows.Drain(windows.ClosedBelow(record.Instant(to.Arrival))))
	case o.job.Graph.Output.Windowed:
		return o.liveRows(o.batches[id][0].rows.Drain(windows.ClosedBelow(to.Watermark)))
	}
	return nil
}

func (o *resultEmitter) liveRows(in *state.Merge) error {
	keys := o.job.bucketKeys()
	sets := newRowSets(o.job.Graph)
	for in.Valid() {
		output, row, ok := ops.CutResult(in.Value())
		if !ok {
			return state.ErrCorrupt
		}
		o.rowCount.publish()
		r := wire.Result{Kind: wire.ResultRows, Output: o.outputName(output), Data: row[:len(row)-1]}
		if err := sets.pass(&r, in); err != nil {
			return err
		}
		if _, known := o.live.outputs[r.Output]; known || len(o.live.outputs) < ops.MaxOutputs {
			o.live.outputs[r.Output] = struct{}{}
			o.live.Results++
			if err := o.checkKey(keys, "", r.Data, &o.live); err != nil {
				return err
			}
		} else {
			reject := wire.Reject{Kind: wire.RejectRow, Cause: errTooManyOutputs.Error(), Source: "publish", Record: string(r.Data)}
			r = wire.Result{Kind: wire.ResultReject, Data: reject.AppendJSON(nil)}
			o.countReject(&o.live)
		}
		if err := o.send(r); err != nil {
			return err
		}
	}
	return in.Err()
}

// releaseBatch publishes a batch's rejects, its rows unless it has failed, and its summary.
func (o *resultEmitter) releaseBatch(id wire.BatchID) error {
	b, first := o.batches.take(id), o.published+1
	defer b.close()
	rejects := b.rejects.Drain(nil)
	if b.tally.failure == "" && b.tally.balance != 0 {
		b.tally.failure = "other content had been sent under its ID before; send it again under a new one"
	}
	if b.tally.failure == failedRecord && rejects.Valid() {
		var r wire.Reject
		if err := json.Unmarshal(rejects.Value(), &r); err != nil {
			return state.ErrCorrupt
		}
		// Lanes stop at different records, and only the first of all is the same in every run.
		b.tally.failure, rejects = r.String()+" (on_error is fail)", b.rejects.Drain(append(rejects.Key()[:len(rejects.Key()):len(rejects.Key())], 0))
	}
	err := o.rejects(id, rejects)
	if err == nil && b.tally.failure == "" {
		err = o.checkBatchKeys(id, b)
	}
	if err == nil && b.tally.failure == "" {
		b.tally.Results, err = o.lastRows(id, b.rows)
	}
	summary, failure := json.Marshal(b.tally.summary(o.job.Graph))
	if err = cmp.Or(err, failure); err != nil {
		return err
	}
	return o.send(wire.Result{Kind: wire.ResultDone, Batch: id, Data: summary, First: first})
}

// batchRows packs rows that follow each other to one output into messages.
func (o *resultEmitter) batchRows(id wire.BatchID, in *state.Merge) (rows int64, err error) {
	var current, packed []byte
	flush := func() {
		if len(packed) > 0 {
			err = o.send(wire.Result{Kind: wire.ResultRows, Batch: id, Output: o.outputName(current), Data: packed})
			packed = packed[:0]
		}
	}
	for limit := min(rowsBytes, o.job.MessageBytes); in.Valid() && err == nil; in.Next() {
		output, row, ok := ops.CutResult(in.Value())
		if !ok {
			return 0, state.ErrCorrupt
		}
		if string(output) != string(current) || len(packed)+len(row) > limit {
			flush()
			current = append(current[:0], output...)
		}
		packed = append(packed, row...)
		rows++
	}
	if err = cmp.Or(err, in.Err()); err == nil {
		flush()
	}
	return rows, err
}
