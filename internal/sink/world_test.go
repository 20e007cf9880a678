package sink_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/riffle/riffle/internal/changelog"
	"github.com/riffle/riffle/internal/sink"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

var seeds = flag.Int("seeds", 300, "how many seeds each simulation runs")

var errCut = errors.New("the request or its answer was lost")

// world is a job's results and its sink's state, with owners that take turns as one seed decides.
type world struct {
	*testing.T
	random *rand.Rand
	// calm is set once faults have stopped.
	calm bool

	// results has all that were published, and the stream those after trimmed.
	results  []wire.Result
	trimmed  wire.Sequence
	snapshot wire.Sequence
	// table is the publisher's, and whole has each row that it has had after an update.
	table   map[string]string
	whole   map[string]bool
	updates uint64
	// queued is published one result at a time.
	queued []wire.Result

	state []byte
	fence wire.Sequence

	owners []*process
	// late has the writes of owners that gave up waiting, each owner's in order.
	late [][]func()
}

// process is an owner, which stops before each request.
type process struct {
	*world
	resume func() (struct{}, bool)
	kill   func()
	yield  func(struct{}) bool
	frozen int
}

func eachSeed(t *testing.T, test func(w *world)) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := &world{T: t, random: rand.New(rand.NewPCG(seed, 0)), table: map[string]string{}, whole: map[string]bool{}}
			defer func() {
				for _, p := range w.owners {
					p.kill()
				}
			}()
			test(w)
		})
	}
}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

// request lets others act, and reports whether the request then gets through.
func (p *process) request() error {
	if !p.yield(struct{}{}) || !p.calm && p.oneIn(150) {
		return errCut
	}
	return nil
}

// send makes some writes in order, among the acts of others. Those of an owner that is cut off may still arrive.
func (p *process) send(count int, write func(i int) sink.Outcome) []sink.Outcome {
	outcomes := make([]sink.Outcome, count)
	for i := range outcomes {
		if p.request() == nil {
			outcomes[i] = write(i)
			continue
		}
		var late []func()
		for ; i < count; i++ {
			outcomes[i].Err, late = errCut, append(late, func(i int) func() { return func() { write(i) } }(i))
		}
		p.late = append(p.late, late)
		break
	}
	return outcomes
}

func (w *world) start(s wire.Sink, run func(*sink.Task, *process) error) {
	p := &process{world: w}
	p.resume, p.kill = iter.Pull(func(yield func(struct{}) bool) {
		p.yield = yield
		err := run(&sink.Task{Sink: s, Job: "job", Series: "s", Log: p, Memory: state.NewMemory(math.MaxInt64, nil)}, p)
		if err != nil && !errors.Is(err, errCut) && !errors.Is(err, sink.ErrFenced) && w.calm {
			w.Errorf("an owner has failed: %v", err)
		}
	})
	w.owners = append(w.owners, p)
}

// run has owners work through faults and other acts, and then leaves one of them in peace.
func (w *world) run(s wire.Sink, run func(*sink.Task, *process) error, act func()) {
	const steps, calmSteps = 4000, 100_000
	for step := 0; !w.Failed(); step++ {
		w.calm = step >= steps
		switch {
		case w.calm && len(w.queued)+len(w.late) == 0 && len(w.owners) == 1 && w.position() == w.last():
			return
		case step > steps+calmSteps:
			w.Fatalf("the sink stays at %d of %d", w.position(), w.last())
		case len(w.owners) == 0 || !w.calm && len(w.owners) < 3 && w.oneIn(200):
			w.start(s, run)
		case len(w.late) > 0 && (w.calm || w.oneIn(10)):
			i := w.random.IntN(len(w.late))
			w.late[i][0]()
			w.late[i] = w.late[i][1:]
			w.late = slices.DeleteFunc(w.late, func(writes []func()) bool { return len(writes) == 0 })
		case len(w.queued) > 0 && w.oneIn(3):
			w.publish()
		case !w.calm && w.oneIn(12):
			act()
		default:
			w.turn(w.random.IntN(len(w.owners)))
		}
	}
}

func (w *world) turn(i int) {
	p := w.owners[i]
	if p.frozen > 0 && !w.calm {
		p.frozen--
		return
	}
	if !w.calm && w.oneIn(100) {
		p.frozen = w.random.IntN(300)
	}
	if _, alive := p.resume(); !alive || w.calm && len(w.owners) > 1 && w.oneIn(50) {
		p.kill()
		w.owners = slices.Delete(w.owners, i, i+1)
	}
}

func (w *world) last() wire.Sequence { return wire.Sequence(len(w.results)) }

func (w *world) committed() *wire.SinkState {
	if w.state == nil {
		return nil
	}
	s, err := wire.DecodeSinkState(w.state)
	if err != nil {
		w.Fatal(err)
	}
	return s
}

func (w *world) position() wire.Sequence {
	if s := w.committed(); s != nil {
		return s.Position
	}
	return 0
}

func (w *world) queue(r wire.Result) {
	r.Sequence = w.last() + wire.Sequence(len(w.queued)) + 1
	w.queued = append(w.queued, r)
}

func (w *world) publish() {
	r := w.queued[0]
	w.results, w.queued = append(w.results, r), w.queued[1:]
	if r.EndsSnapshot {
		w.snapshot = r.First
	}
	for i := len(w.results) - 1; r.Change.Last && i >= 0 && (w.results[i].Kind != wire.ResultChange || w.results[i].Change.Update == r.Change.Update); i-- {
		w.whole[string(w.results[i].Data)] = true
	}
}

// update changes a few rows, each of which says what it is.
func (w *world) update() {
	w.updates++
	keys := w.random.Perm(12)[:1+w.random.IntN(5)]
	for i, n := range keys {
		key := fmt.Sprint("k", n)
		change := wire.Change{Key: key, Update: w.updates, Last: i == len(keys)-1, Deleted: w.table[key] != "" && w.oneIn(3)}
		w.table[key] = fmt.Sprintf(`{"key":%q,"group":%d,"update":%d}`, key, n%3, w.updates)
		w.queue(wire.Result{Kind: wire.ResultChange, Change: change, Data: []byte(w.table[key])})
		if change.Deleted {
			delete(w.table, key)
		}
		if w.oneIn(10) {
			w.queue(wire.Result{Kind: wire.ResultReject})
		}
	}
}

// takeSnapshot has updates between its parts.
func (w *world) takeSnapshot(isNew bool) {
	if isNew {
		clear(w.table)
	}
	first := w.last() + wire.Sequence(len(w.queued)) + 1
	for after, more := "", true; more; {
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(w.table)), func(key string) bool { return key <= after })
		data := wire.BeginSnapshotPart(nil, wire.Version, w.updates)
		for _, after = range keys[:min(len(keys), 3)] {
			data = (&wire.TableRow{Key: after, Row: []byte(w.table[after])}).Append(data)
		}
		more = len(keys) > 3
		w.queue(wire.Result{Kind: wire.ResultSnapshot, First: first, EndsSnapshot: !more, StartsTable: isNew, Data: data})
		if more && w.oneIn(2) {
			w.update()
		}
	}
}

func (p *process) BeforeSnapshot(context.Context) (wire.Sequence, error) {
	err := p.request()
	return max(p.snapshot, 1) - 1, err
}

func (p *process) Read(_ context.Context, after wire.Sequence) (changelog.Cursor, error) {
	err := p.request()
	return &cursor{p, after, p.last()}, err
}

func (p *process) Load(context.Context) (*wire.SinkState, wire.Sequence, error) {
	if err := p.request(); err != nil {
		return nil, 0, err
	}
	return p.committed(), p.fence, nil
}

func (p *process) Commit(_ context.Context, s *wire.SinkState, fence wire.Sequence) (wire.Sequence, error) {
	data := s.Encode(wire.Version)
	outcome := p.send(1, func(int) sink.Outcome {
		if fence != p.fence {
			return sink.Outcome{Err: sink.ErrFenced}
		}
		p.state, p.fence = data, fence+1
		return sink.Outcome{Sequence: p.fence}
	})[0]
	return outcome.Sequence, outcome.Err
}

// AwaitBatch takes a batch to be one message, and to be aborted if its ID says so.
func (p *process) AwaitBatch(_ context.Context, r *wire.Result) (wire.Sequence, bool, error) {
	return r.Sequence, r.Batch != "aborted", p.request()
}

type cursor struct {
	*process
	after, end wire.Sequence
}

func (c *cursor) Next(context.Context) (changelog.Entry, error) {
	if err := c.request(); err != nil || c.after >= c.last() {
		return changelog.Entry{}, err
	}
	gap := c.after < c.trimmed
	c.after = max(c.after, c.trimmed) + 1
	return changelog.Entry{Result: new(c.results[c.after-1]), AfterGap: gap, Latest: c.after == c.last() || c.oneIn(8)}, nil
}

func (c *cursor) End() wire.Sequence { return c.end }
func (c *cursor) Close()             {}
