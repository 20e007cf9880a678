package task

import (
	"github.com/riffle/riffle/internal/changelog"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// unstorable returns the reject of a row whose key the job's bucket cannot have. The row stays among the results.
func (j *Job) unstorable(batch wire.BatchID, row []byte, cause error) wire.Result {
	reject := wire.Reject{Kind: wire.RejectRow, Source: "publish", Record: string(row),
		Cause: "the bucket " + j.Graph.Output.KV + " cannot store the row: " + cause.Error()}
	return wire.Result{Kind: wire.ResultReject, Batch: batch, Data: reject.AppendJSON(nil)}
}

// bucketKeys returns what finds the keys of rows that are put in a bucket one by one, or nil if none are. Rows in another format than JSON go to a file.
func (j *Job) bucketKeys() *changelog.Fields {
	if out := &j.Graph.Output; out.KV != "" && !j.Updates() && j.EncodeRow == nil {
		return changelog.NewFields(out.Key)
	}
	return nil
}

// checkKey sends the reject of a row if it needs one, and counts that. keys may be nil.
func (o *resultEmitter) checkKey(keys *changelog.Fields, batch wire.BatchID, row []byte, counts *tally) error {
	if keys == nil {
		return nil
	}
	if _, cause := keys.Key(row); cause != nil {
		o.countReject(counts)
		return o.send(o.job.unstorable(batch, row, cause))
	}
	return nil
}

// checkBatchKeys is checkKey for all rows of a batch, whose rejects come before its rows.
func (o *resultEmitter) checkBatchKeys(id wire.BatchID, b *publisherBatch) error {
	keys := o.job.bucketKeys()
	if keys == nil {
		return nil
	}
	in := b.rows.Peek()
	for ; in.Valid(); in.Next() {
		_, row, ok := ops.CutResult(in.Value())
		if !ok {
			return state.ErrCorrupt
		}
		if err := o.checkKey(keys, id, row[:len(row)-1], &b.tally); err != nil {
			return err
		}
	}
	return in.Err()
}
