package task

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// release emits what a frontier closes of a batch, and at its end forgets the batch.
func (p *Partition) release(id wire.BatchID, to ops.Frontier, replayed bool, commit func(*Entry) error) (err error) {
	if !to.Ends() && (p.batches[id] == nil || p.stage.WaitsForMarker()) {
		return nil
	}
	b := p.batches.of(id, noSender, p.opener(id))
	// The batch's open sessions count only until it is taken.
	held := p.hold()
	if to.Ends() {
		defer p.batches.take(id).operator.Close()
		if id.Live() && !replayed {
			defer func() { p.ahead = 0 }()
		}
		if replayed || b.failed {
			return nil
		}
	}
	if replayed {
		return b.operator.Advance(to, p.muted, nil)
	}
	isNew := p.owed == 0 || len(p.outboxes) == 0 || p.outboxes[len(p.outboxes)-1].batch != id
	if isNew {
		p.outboxes = append(p.outboxes, newOutbox(p.job, p.reader, id))
	}
	out := p.outboxes[len(p.outboxes)-1]
	chain := out.chain(0, p.stage.Chain)
	chain.env.Begin()
	p.place = p.place[:0]
	if p.stage.Chain.Retimes && id.Live() {
		chain.env.Watermark = held
	}
	marking := p.beginMarks(out, b.operator, held)
	if operator, ok := b.operator.(ops.BulkOperator); ok && p.OnRow == nil && !marking && !p.stage.Chain.ReadsPlaces && (!p.stage.Chain.Retimes || !id.Live()) {
		operator.EmitInBulk(&bulkRelease{Partition: p, out: out, chain: chain, commit: commit, err: &err})
	}
	failure := b.operator.Advance(to, &chain.env.Env, func(key []byte) bool {
		stop := p.take(out, chain, key, commit)
		if stop != nil {
			err = stop
		}
		chain.env.Begin()
		return stop == nil
	})
	if isNew && p.emitted == 0 && !anyFound(chain.env.Findings) {
		p.outboxes = p.outboxes[:len(p.outboxes)-1]
	}
	if err != nil {
		return err
	}
	return failure
}

// take deals with the next row of an operator, unless the last commit covers it.
func (p *Partition) take(out *outbox, chain *runningChain, key []byte, commit func(*Entry) error) (err error) {
	p.emitted++
	if p.stage.NumbersRows && !out.updates {
		p.numberRow(key)
	}
	if p.emitted > p.last.Emitted {
		err = p.emit(out, chain, key, commit)
	} else {
		err = p.job.interrupted()
	}
	if err != nil {
		return err
	}
	return p.commitIfFull(out, commit)
}

// numberRow sets the place of a row: its key, and how many rows before it have that. Those are alike, so it does not matter which comes first.
func (p *Partition) numberRow(key []byte) {
	const numberBytes = 8
	var number uint64
	if end := len(p.place) - numberBytes; end >= 0 && bytes.Equal(p.place[:end], key) {
		number = binary.BigEndian.Uint64(p.place[end:]) + 1
	}
	p.place = binary.BigEndian.AppendUint64(append(p.place[:0], key...), number)
}

func (p *Partition) commitIfFull(out *outbox, commit func(*Entry) error) error {
	if out.due() && p.full() {
		return commit(p.partialStep(p.emitted, nil))
	}
	return nil
}

func (p *Partition) full() bool {
	var bytes int
	for _, out := range p.outboxes {
		bytes += out.bytes()
	}
	return bytes >= p.job.Limits.CombineBytes
}

func (p *Partition) emit(out *outbox, chain *runningChain, key []byte, commit func(*Entry) error) error {
	if !out.updates {
		p.stage.Prefix.Restore(key, chain.env.Slots)
	}
	if p.OnRow != nil {
		p.OnRow(out.batch, chain.env.Slots)
	}
	p.mark(out, chain.env.Slots, key)
	out.context.Place, chain.env.Place, out.tally.rows = key, key, true
	if p.stage.NumbersRows && !out.updates {
		chain.env.Place = p.place
	}
	var done int64
	if p.last.Partial != nil && p.emitted == p.last.Emitted+1 {
		done = p.last.Partial.Rows
	} else {
		out.emitted++
	}
	if done == 0 && out.run(chain) {
		p.noteTimes(out, chain.env)
		return nil
	}
	applied, err := out.runAgain(chain, rerun{done: done, begin: chain.env.Begin, pause: func(rows int64) error {
		if !p.full() {
			return nil
		}
		return commit(p.partialStep(p.emitted-1, &wire.Partial{Rows: rows}))
	}})
	// A row that fails as it is retracted has failed as it was inserted.
	if applied || err != nil || out.retracts {
		p.noteTimes(out, chain.env)
		return err
	}
	r := &wire.Reject{Kind: wire.RejectRow, Source: fmt.Sprintf("reduce %d", p.reader.Stage),
		Record: string(p.stage.Row.AppendJSON(nil, chain.env.Slots))}
	explain(r, chain.env)
	out.reject(r)
	if out.batch.Live() && r.Kind != wire.RejectLate && p.job.Graph.OnError == plan.Fail {
		return Faultf("%s (on_error is fail)", r)
	}
	return nil
}

// noteTimes takes a row that has been applied in env.
func (p *Partition) noteTimes(out *outbox, env *ops.Env) {
	if env.Retimed.Any && out.batch.Live() {
		p.ahead = max(p.ahead, env.Retimed.Last)
		p.marks.noteTime(env.Retimed.Last)
	}
}

// hold returns the watermark that the task can pass on.
func (p *Partition) hold() record.Instant {
	if p.job.Updates() {
		return p.stage.Hold(p.held)
	}
	watermark := p.stage.Hold(p.watermark)
	if p.stage.HoldsStarts {
		for _, b := range p.batches[p.epoch.Batch()] {
			if counts := &b.table().Counts; counts.Keys > 0 {
				watermark = min(watermark, counts.OpenSince)
			}
		}
	}
	return watermark
}
