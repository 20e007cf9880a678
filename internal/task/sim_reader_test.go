package task_test

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// folder is what a partition and the publisher have in common.
type folder interface {
	Current() bool
	MustCommit() bool
	Position() wire.Sequence
	Wants(*wire.Commit, *wire.Send) bool
	Step() *task.Entry
	Needs() []wire.Sequence
	Bytes() int64
	Save(number uint64, write func([]byte) error) error
	Load(task.Blocks) error
}

func (o *owner) load(f folder) error {
	if o.journal.Last.Recovery.Checkpoint.Frames == 0 {
		return nil
	}
	o.happened["a reader loads a checkpoint"]++
	return f.Load(o.openCheckpoint())
}

// fold reads the log. settle finishes the effects of what was read, and tidy reports a reason to commit.
func (o *owner) fold(f folder, read func(*task.Entry) error, settle func() error, tidy func() bool) (err error) {
	log := o.cluster.log.follow(o.world, max(o.journal.Last.Recovery.Replay, 1)-1, func(m *message) bool {
		return o.task == o.job.Publisher() || o.job.Edges.Has(m.commit.Task.Stage, o.task.Stage)
	})
	for tick := o.after(time.Second); err == nil; {
		if err := o.wait(tick, log.ready); err != nil {
			return err
		}
		var caughtUp, due, save bool
		switch choose(o.world, log.ready(), o.now >= tick) {
		case 0:
			m := log.take()
			caughtUp = log.backlog() == nil
			err = o.readEntry(f, m, read)
			save = caughtUp && o.wantsCheckpoint(f.Bytes)
		case 1:
			tick = o.after(time.Second)
			_, caughtUp, err = log.check(o.actor)
			due = tidy() || o.journal.HoldsFloor(o.node.commits)
			save = o.wantsCheckpoint(f.Bytes) || o.journal.Frees(f.Position(), f.Needs(), f.Bytes())
		}
		if due = f.Current() && (due || save || f.MustCommit()); err == nil && (due || caughtUp) {
			err = settle()
		}
		switch {
		case err != nil:
		case due && save:
			state := &checkpoint{f.Save, f.Bytes, f.Needs()}
			err = o.commit(f.Step(), state, nil)
		case due:
			err = o.commit(f.Step(), nil, nil)
		}
	}
	return err
}

func (o *owner) readEntry(f folder, m *message, read func(*task.Entry) error) (err error) {
	e := &task.Entry{Sequence: m.sequence, Commit: m.commit, Blocks: make([][]state.Block, len(m.commit.Sends))}
	for i := 0; i < len(e.Sends) && err == nil; i++ {
		switch send := &e.Sends[i]; {
		case !f.Wants(e.Commit, send):
		case send.Frames == nil:
			for _, block := range send.Inline {
				e.Blocks[i] = append(e.Blocks[i], bytes.Clone(block))
			}
		default:
			err = o.ask(func() (err error) {
				e.Blocks[i], err = o.cluster.frames[send.Stream].join(send.Frames)
				return err
			})
		}
	}
	if err != nil {
		return err
	}
	return read(e)
}

func (o *owner) runPartition() error {
	p := task.NewPartition(o.job, o.journal.Last.Commit)
	defer p.Close()
	if o.journal.Last.Emitted > 0 {
		o.happened["a recovery in the middle of an entry"]++
	}
	if o.journal.Last.Partial != nil {
		o.happened["a recovery in the middle of a row"]++
	}
	if err := o.load(p); err != nil {
		return err
	}
	commit := func(e *task.Entry) error { return o.commit(e, nil, nil) }
	return o.fold(p, func(e *task.Entry) error { return p.Read(e, commit) }, func() error { return nil }, func() bool { return false })
}

// resultWriter has several results on their way at once, so some follow one that was refused.
type resultWriter struct {
	*owner
	last    wire.Sequence
	waiting []wire.Result
}

func (w *resultWriter) add(r *wire.Result) error {
	result := *r
	result.Data = bytes.Clone(r.Data)
	w.cluster.checkReplay(result)
	if r.Sequence <= w.last {
		w.happened["a replayed result"]++
		return nil
	}
	w.last, w.waiting = r.Sequence, append(w.waiting, result)
	if w.chance(0.1) {
		return w.flush()
	}
	return nil
}

func (w *resultWriter) flush() (err error) {
	for _, r := range w.waiting {
		err = cmp.Or(err, w.write(func() error { return w.cluster.publish(r) }))
	}
	w.waiting = nil
	return err
}

func (o *owner) runPublisher() error {
	p, out := task.NewPublisher(o.job, o.journal.Last.Commit), &resultWriter{owner: o}
	defer p.Close()
	err := o.ask(func() error {
		out.last = wire.Sequence(len(o.cluster.results))
		return nil
	})
	if err = cmp.Or(err, o.load(p)); err != nil {
		return err
	}
	if p.Published() > out.last {
		return task.Faultf("results were lost: there are %d, and %d were stored", out.last, p.Published())
	}
	var aborted map[wire.Batch]string
	return o.fold(p, func(e *task.Entry) error { return p.Read(e, out.add) }, out.flush, func() bool {
		failed := p.FailedBatches()
		for _, batch := range slices.Sorted(maps.Keys(failed)) {
			marker := &message{subject: o.job.EndSubject(), header: wire.Header{Batch: batch, Abort: failed[batch]}}
			if _, sent := aborted[batch]; !sent && o.write(func() error { return o.cluster.accept(marker) }) != nil {
				delete(failed, batch)
			}
		}
		aborted = failed
		return p.HasNews()
	})
}
