package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// After a signal the producer has stopGrace to send what it has read, and stopWait to hear of late records.
const (
	stopGrace = 10 * time.Second
	stopWait  = 2 * time.Second
)

// liveOptions are the flags that go with --live.
type liveOptions struct {
	lane  int
	speed float64
	hold  time.Duration
	again bool
	skip  uint64
}

// liveRun is one run of `producer --live`.
type liveRun struct {
	*producer
	liveOptions
	out   *broker.LiveSender
	pacer pacer
	// stopped ends at a signal.
	stopped context.Context
	// resumable has the files that a later run can read again. named counts them by their paths.
	resumable map[*file]bool
	named     map[string]int

	readings <-chan reading
	// queue is what has been read and not stored, and end why no more will be read.
	queue []piece
	end   error
	// current is nil before the first record.
	current *progressOf
	// sent counts the records that this run has stored.
	sent uint64
	// earlier names what earlier runs had stored of this one's files, until the lane has been told.
	earlier []wire.Acked
	// succeeds is set if the run has taken the place of one that the lane may be waiting for.
	succeeds bool
}

func (p *producer) sendLive(stopped context.Context, o liveOptions) error {
	if o.lane < 0 || o.lane >= p.store.Lanes {
		return wrongf("--lane must be from 0 to %d for this job", p.store.Lanes-1)
	}
	r := &liveRun{producer: p, liveOptions: o, out: p.sender.Live("producer", o.lane, o.hold), pacer: pacer{speed: o.speed},
		stopped: stopped, resumable: map[*file]bool{}, named: map[string]int{}}
	for i := range p.in.files {
		f := &p.in.files[i]
		r.resumable[f] = rereadable(f)
		if o.speed > 0 && (f.input.Time.Value == nil || f.input.Time.Slot == record.NoSlot) {
			return wrongf("--speed goes by event time, and the job reads none: it needs `time` under `input`, and a window")
		}
		if o.skip > 0 && (r.resumable[f] || i > 0) {
			return wrongf("--skip is for one pipe; a file goes on by itself where it was stopped")
		}
	}
	if p.store.Failure != "" {
		say("warning: the job has stopped: %s", p.store.Failure)
	}
	ctx, cancel := outliving(stopped, stopGrace)
	defer cancel()
	p.in.eager = true
	p.in.wrap = func(f *file, source io.Reader) io.Reader {
		if r.resumable[f] {
			return source
		}
		return &drainingReader{pipe: source, stop: stopped.Done()}
	}
	r.readings = readPieces(ctx, p.in, o.speed > 0)
	if err := r.send(ctx); err != nil {
		r.tellOfBreak()
		return err
	}
	return r.finish(ctx)
}

// outliving returns a context that ends some time after a signal has ended parent.
func outliving(parent context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	context.AfterFunc(parent, func() {
		if _, refused := errors.AsType[refusal](context.Cause(parent)); refused {
			cancel()
		}
		time.AfterFunc(grace, cancel)
	})
	return ctx, cancel
}

// send goes on until the input has ended, or after a signal until nothing is left that only this run can send.
func (r *liveRun) send(ctx context.Context) error {
	for len(r.queue) > 0 || r.end == nil {
		var due time.Time
		if len(r.queue) > 0 {
			if r.stopped.Err() != nil && r.resumable[r.queue[0].file] {
				return nil
			}
			var err error
			if due, err = r.sendReady(ctx); err != nil {
				return err
			}
			if due.IsZero() {
				continue
			}
		}
		if err := r.await(ctx, due); err != nil {
			return err
		}
	}
	return nil
}

// await waits for more input, until the queue is due, or until a heartbeat is, which it sends.
func (r *liveRun) await(ctx context.Context, due time.Time) error {
	var readings <-chan reading
	if r.end == nil && !hasLookahead(r.queue) {
		readings = r.readings
	}
	var paced, heartbeat <-chan time.Time
	var stop <-chan struct{}
	if !due.IsZero() {
		paced, stop = time.After(time.Until(due)), r.stopped.Done()
	}
	// The lane need not wait for a producer of files until that has a record to send.
	if r.stopped.Err() == nil && (r.out.Begun() || len(r.in.files) > 0 && !r.resumable[&r.in.files[0]]) {
		heartbeat = time.After(time.Until(r.out.HeartbeatDue()))
	}
	select {
	case next := <-readings:
		r.queue, r.end = append(r.queue, next.pieces...), next.err
	case <-heartbeat:
		// With nothing to lose, a signal need not wait for the server.
		if err := r.out.Heartbeat(r.stopped); err != nil && r.stopped.Err() == nil {
			return err
		}
	case <-paced:
	case <-stop:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

// sendReady gets on with the queue, or returns when it is due.
func (r *liveRun) sendReady(ctx context.Context) (due time.Time, err error) {
	if f := r.queue[0].file; r.current == nil || r.current.file != f {
		return due, r.begin(ctx, f)
	}
	p := r.current
	if p.skip > 0 {
		r.passOver()
		return due, nil
	}
	n := 1
	if r.speed > 0 && r.stopped.Err() == nil {
		n, due = r.pacer.ready(r.queue, r.end != nil, time.Now())
	} else {
		for n < len(r.queue) && r.queue[n].continues {
			n++
		}
	}
	if n == 0 {
		return due, nil
	}
	whole := join(r.queue[:n])
	if err := r.sendPiece(ctx, &whole); err != nil {
		return due, err
	}
	r.queue, r.sent, p.Records = r.queue[n:], r.sent+whole.records, p.Records+whole.records
	p.Acked = p.Records
	return time.Time{}, nil
}

func (r *liveRun) sendPiece(ctx context.Context, next *piece) error {
	if err := r.recall(ctx); err != nil {
		return err
	}
	p, input := r.current, next.file.input.Name
	if !r.resumable[p.file] {
		return r.out.Send(ctx, input, &next.Chunk)
	}
	if p.saved.IsZero() && p.before > 0 {
		say("%s goes on after its first %s, which an earlier run has sent; --again would send those too", p.file.name(), plural(p.before, "record"))
	}
	if !r.out.Begun() {
		// The lane waits from here on, however long the receipt takes.
		if err := r.out.Heartbeat(ctx); err != nil {
			return err
		}
	}
	// The first receipt comes before any record, so that a later run numbers the records alike.
	if time.Since(p.saved) > saveEvery {
		if err := r.save(ctx, p); err != nil {
			return err
		}
	}
	return r.out.SendNext(ctx, &p.Replay, input, &next.Chunk, next.records)
}

// passOver drops from the queue's first piece what was sent before.
func (r *liveRun) passOver() {
	p, first := r.current, &r.queue[0]
	n := min(p.skip, first.records)
	p.skip -= n
	if n == first.records {
		r.queue = r.queue[1:]
		return
	}
	*first = join(newRecordReader(p.file.input).split(p.file, first.Chunk, true)[n:])
}

// begin moves on to the next file.
func (r *liveRun) begin(ctx context.Context, f *file) error {
	if err := r.leave(ctx, true); err != nil {
		return err
	}
	if !r.resumable[f] {
		r.current = &progressOf{file: f, skip: r.skip, before: r.skip}
		r.current.Records = r.skip
		return nil
	}
	next, err := r.resume(r.stopped, f)
	r.current = next
	return untilStopped(r.stopped, err)
}

// leave notes how far the current file has been sent, which is to its end if whole is set.
func (r *liveRun) leave(ctx context.Context, whole bool) error {
	p := r.current
	if p == nil || !r.resumable[p.file] {
		return nil
	}
	if p.Records == p.before {
		if whole {
			say("%s has been sent before, and is not counted twice; --again sends it once more", p.file.name())
		}
		return nil
	}
	p.Done, p.Stopped = whole, !whole
	return r.save(ctx, p)
}

// howFar says what has been stored of the current file, and how to go on from there.
func (r *liveRun) howFar() string {
	p := r.current
	switch {
	case p == nil:
		return "sent " + plural(r.sent, "record")
	case r.resumable[p.file]:
		return fmt.Sprintf("sent the first %s of %s; the same command goes on from there", plural(p.Records, "record"), p.file.name())
	}
	return fmt.Sprintf("sent the first %s of %s; given the same input, --skip %d goes on from there", plural(p.Records, "record"), p.file.name(), p.Records)
}

// tellOfBreak says how far a run got that could not send all that it wanted to.
func (r *liveRun) tellOfBreak() {
	say("%s", r.howFar())
	var unsent uint64
	for _, p := range slices.Concat(r.queue, r.lastReading()) {
		if !r.resumable[p.file] {
			unsent += p.records
		}
	}
	if unsent > 0 {
		say("the server has not acknowledged %s read after those", plural(unsent, "record"))
	}
}

func (r *liveRun) lastReading() []piece {
	select {
	case next := <-r.readings:
		return next.pieces
	default:
		return nil
	}
}

// finish ends a run all of whose messages are stored.
func (r *liveRun) finish(ctx context.Context) error {
	whole := len(r.queue) == 0 && errors.Is(r.end, io.EOF)
	// A replay that will be run again must find its windows open.
	paused := len(r.queue) > 0
	var unread error
	if !whole && !paused && !errors.Is(r.end, errDrained) {
		unread = r.end
	}
	err := r.leave(ctx, whole || paused && r.current != nil && r.queue[0].file != r.current.file)
	if err == nil && whole {
		err = r.recall(ctx)
	}
	if err != nil {
		r.tellOfBreak()
		return err
	}
	if whole {
		say("sent %s", plural(r.sent, "record"))
	} else {
		say("%s", r.howFar())
	}
	var outcome error
	if paused {
		outcome = context.Cause(r.stopped)
	}
	if r.out.Begun() || r.succeeds {
		outcome = cmp.Or(r.part(ctx, paused), outcome)
	}
	return cmp.Or(unread, outcome)
}

// tellOfCrowd warns if the lane may not have counted the run's late records.
func (r *liveRun) tellOfCrowd(ctx context.Context) {
	switch uncounted, err := r.out.Uncounted(ctx); {
	case err != nil:
		say("note: cannot tell whether the job has counted all late records: %s", err)
	case uncounted:
		say("warning: records came late while the lane had more than %d senders, and this producer cannot know whether they were its own; "+
			"`riffle rejects %s` prints them, and --lane spreads senders", wire.MaxLiveSenders, r.store.Name)
	}
}

// part says goodbye, unless the run is paused, and finds out what became of its records.
func (r *liveRun) part(ctx context.Context, paused bool) error {
	if paused || r.out.Goodbye(ctx) != nil {
		say("note: the job holds its windows open for this producer for up to %s", r.hold)
	}
	if !r.wait || r.sent == 0 {
		return nil
	}
	ctx, cancel := outliving(r.stopped, stopWait)
	defer cancel()
	late, err := r.out.Late(ctx)
	if late > 0 {
		say("%s came late; `riffle rejects %s` prints what no result has counted", plural(late, "record"), r.store.Name)
	}
	if err == nil {
		r.tellOfCrowd(ctx)
	}
	switch {
	case err != nil && !errors.Is(err, broker.ErrNoOutcome):
		return err
	case late > 0:
		return errRejects
	case err != nil && r.stopped.Err() == nil:
		say("note: %s", err)
	}
	return nil
}
