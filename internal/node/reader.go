package node

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// tidyEvery is how often a reader commits for the sake of trimming alone.
const tidyEvery = time.Second

// logReader is a task that folds over the commit log.
type logReader interface {
	Load(task.Blocks) error
	Wants(*wire.Commit, *wire.Send) bool
	Current() bool
	Owes() bool
	Position() wire.Sequence
	Needs() []wire.Sequence
	Step() *task.Entry
	Bytes() int64
	Save(number uint64, write func([]byte) error) error
}

// reading is what differs between a partition and the publisher. All but read may be nil, settle and send only together.
type reading struct {
	// loaded is called once the checkpoint is.
	loaded func() error
	// read also gets the time at which the entry was stored.
	read func(*task.Entry, record.Instant) error
	// settle finishes the effects of what was read. It is called before a commit, and when nothing waits.
	settle func() error
	// send starts those effects. It is called in place of settle when entries have come after what was the log's last.
	send func() error
	// tidy is called now and then, and reports whether there is reason to commit.
	tidy func(asleep bool) (bool, error)
}

func (w *worker) runReader(ctx context.Context, r logReader, how reading) (err error) {
	recovery := w.journal.Last.Recovery
	if recovery.Checkpoint.Frames > 0 {
		next := w.store.OpenBlob(ctx, recovery.Checkpoint)
		err = r.Load(func() ([]byte, error) {
			block, err := next()
			w.savedBytes += int64(len(block))
			return block, err
		})
	}
	if err == nil && how.loaded != nil {
		err = how.loaded()
	}
	if err != nil {
		return err
	}
	log, err := w.store.Follow(ctx, w.store.LogStream(), max(recovery.Replay, 1)-1, w.store.LogFilter(w.task)...)
	if err != nil {
		return err
	}
	defer log.Close()
	poll := newPoller(tidyEvery)
	defer poll.Stop()
	for starting := w.local == nil; err == nil; {
		if starting && r.Current() {
			starting, err = false, w.releaseFloor(ctx, r, how.settle)
			continue
		}
		var caughtUp, due, save bool
		select {
		case m := <-log.C:
			if err = log.Took(m); err != nil {
				return err
			}
			poll.Wake()
			err = w.readEntry(ctx, r, m, how.read)
			caughtUp = m.Pending == 0
			save = caughtUp && w.wantsCheckpoint(r.Bytes)
			if err == nil && !save {
				save, err = w.checkpointPays(r, false)
			}
		case <-poll.C:
			if w.local != nil {
				continue
			}
			caughtUp, err = w.checkLog(ctx, log)
			if err == nil && how.tidy != nil {
				due, err = how.tidy(poll.asleep)
			}
			due = due || w.holdsFloor()
			save = w.wantsCheckpoint(r.Bytes) || w.journal.Frees(r.Position(), r.Needs(), r.Bytes())
			if err == nil && !save {
				save, err = w.checkpointPays(r, w.quiet)
			}
			w.quiet = true
			if due || save {
				poll.Wake()
			}
			poll.Next()
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		due = r.Current() && (due || save || r.Owes())
		switch {
		case err != nil || how.settle == nil:
		case due || caughtUp && len(log.C) == 0:
			err = how.settle()
		case caughtUp:
			err = how.send()
		}
		if err == nil && due {
			var state *checkpoint
			if save {
				state = &checkpoint{r.Save, r.Bytes, r.Needs()}
			}
			err = w.commit(ctx, r.Step(), state)
		}
	}
	return err
}

// releaseFloor commits before the reader goes on, if it keeps frames from being trimmed. It may have
// been refused room for its own, and would be again.
func (w *worker) releaseFloor(ctx context.Context, r logReader, settle func() error) error {
	if !w.holdsFloor() {
		return nil
	}
	if settle != nil {
		if err := settle(); err != nil {
			return err
		}
	}
	return w.commit(ctx, r.Step(), nil)
}

// checkpointPays writes a checkpoint to nowhere for its size, if it is time to.
func (w *worker) checkpointPays(r logReader, quiet bool) (bool, error) {
	var left int64
	if !r.Current() {
		return false, nil
	}
	w.view(func(b *task.Board) { left = w.journal.Allowance(b, quiet) })
	if quiet {
		left = max(left, w.journal.Renewal(r.Needs(), w.savedBytes))
	}
	if left == 0 {
		return false, nil
	}
	err := r.Save(0, func(block []byte) error {
		left -= int64(len(block))
		return nil
	})
	return left >= 0, err
}

func (w *worker) readEntry(ctx context.Context, r logReader, m *broker.Message, read func(*task.Entry, record.Instant) error) error {
	commit, err := w.job.DecodeCommit(m.Data)
	if err != nil {
		return err
	}
	e := &task.Entry{Sequence: m.Sequence, Commit: commit, Blocks: make([][]state.Block, len(commit.Sends))}
	for i := range commit.Sends {
		if r.Wants(commit, &commit.Sends[i]) {
			w.quiet = false
			w.journal.Received(&commit.Sends[i])
			if e.Blocks[i], err = w.blocks(ctx, m.Sequence, &commit.Sends[i]); err != nil {
				return err
			}
		}
	}
	if w.local != nil {
		if err := w.store.Release(ctx, commit, w.task); err != nil {
			return err
		}
	}
	return read(e, m.Stored)
}

func (w *worker) runPartition(ctx context.Context) error {
	p := task.NewPartition(w.job.Until(ctx.Err), w.journal.Last.Commit)
	defer p.Close()
	commit := func(e *task.Entry) error { return w.commit(ctx, e, nil) }
	return w.runReader(ctx, p, reading{read: func(e *task.Entry, _ record.Instant) error { return p.Read(e, commit) }})
}

func (w *worker) runPublisher(ctx context.Context) error {
	p := task.NewPublisher(w.job.Until(ctx.Err), w.journal.Last.Commit)
	defer p.Close()
	if w.local != nil {
		return w.runReader(ctx, p, reading{read: func(e *task.Entry, _ record.Instant) error { return w.local.publish(p, e) }})
	}
	out, err := w.store.OpenAborting(ctx)
	if err != nil {
		return err
	}
	results, err := w.store.Extent(ctx, w.store.ResultsStream())
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var trimmer sync.WaitGroup
	defer trimmer.Wait()
	defer stop()
	trimmer.Go(func() { w.trim(ctx) })

	known := out.Last()
	aborted := map[wire.Batch]string{}
	return w.runReader(ctx, p, reading{
		loaded: func() error {
			if p.Published() <= known {
				return nil
			}
			_, err := w.store.Verify(ctx, w.store.ResultsStream(), wire.Mark{Sequence: p.Published()})
			return cmp.Or(err, errResultsMoved)
		},
		read: func(e *task.Entry, stored record.Instant) error {
			return p.Read(e, func(r *wire.Result) error {
				if out.Aborted(r, e.Sequence) {
					return endAborted(ctx, p, out, r, e.Sequence)
				}
				// An entry that is younger than its result is from a log that fell back, unless clocks differ.
				if r.Sequence <= known && stored > results.LastStored {
					return w.store.VerifyResult(ctx, r)
				}
				if stored <= results.Now {
					r.Committed = stored
				}
				return out.Write(ctx, r)
			})
		},
		settle: func() error { return out.Flush(ctx) },
		send:   func() error { return out.Send(ctx) },
		tidy: func(asleep bool) (bool, error) {
			aborted = w.abort(ctx, p.Doomed(), aborted)
			if !asleep {
				return p.HasNews(), nil
			}
			// No write would show that the stream has lost its last results.
			now, err := w.store.Extent(ctx, w.store.ResultsStream())
			if err == nil && now.Last < out.Last() {
				err = errResultsMoved
			}
			return p.HasNews(), err
		},
	})
}

var errResultsMoved = errors.New("the stream of results does not end where the publisher had found")

// abort sends a marker for each doomed batch that has had none, and returns those that now have.
func (w *worker) abort(ctx context.Context, doomed, aborted map[wire.Batch]string) map[wire.Batch]string {
	for batch, cause := range doomed {
		if _, sent := aborted[batch]; !sent && w.store.MarkAborted(ctx, batch, cause) != nil {
			delete(doomed, batch)
		}
	}
	return doomed
}
