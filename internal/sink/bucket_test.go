package sink_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/sink"
	"github.com/riffle/riffle/internal/wire"
)

const theirs = "theirs"

// bucket checks each write that it takes.
type bucket struct {
	*world
	created int64
	end     wire.Sequence
	// history has every message, and keys the last of each key.
	history []entry
	keys    map[string]entry
	// newest is the last update whose row each key has had.
	newest map[string]uint64
	// takesAny is set if values need not be those of whole updates.
	takesAny bool
}

type entry struct {
	sink.Stored
	value string
}

func newBucket(w *world) *bucket {
	return &bucket{world: w, keys: map[string]entry{}, newest: map[string]uint64{}}
}

func (b *bucket) store(e entry) wire.Sequence {
	b.end++
	e.Sequence = b.end
	b.keys[e.Subject], b.history = e, append(b.history, e)
	return b.end
}

func (b *bucket) write(w sink.Write) sink.Outcome {
	switch was := b.keys[w.Key]; {
	case was.Sequence != w.Revision:
		return sink.Outcome{Err: sink.ErrFenced}
	case len(w.Value) > 100:
		return sink.Outcome{Err: sink.ErrTooLarge}
	case w.Deleted && was.value == theirs:
		b.Errorf("another's key %s is deleted", w.Key)
	case !w.Deleted:
		var row struct{ Update uint64 }
		if err := json.Unmarshal(w.Value, &row); err != nil || row.Update < b.newest[w.Key] || !b.takesAny && !b.whole[string(w.Value)] {
			b.Errorf("the key %s gets %s after update %d, which goes back or is of no whole update: %v", w.Key, w.Value, b.newest[w.Key], err)
		}
		b.newest[w.Key] = row.Update
	}
	return sink.Outcome{Sequence: b.store(entry{sink.Stored{Subject: w.Key, Stamp: w.Stamp, Deleted: w.Deleted}, string(w.Value)})}
}

// values returns those that a job has written.
func (b *bucket) values() map[string]string {
	values := map[string]string{}
	for key, e := range b.keys {
		if !e.Deleted && e.value != theirs {
			values[key] = e.value
		}
	}
	return values
}

// bucketOf is a bucket as one owner reaches it.
type bucketOf struct {
	b *bucket
	p *process
}

func (o bucketOf) Open(context.Context) (sink.BucketInfo, error) {
	err := o.p.request()
	info := sink.BucketInfo{SinkTarget: wire.SinkTarget{Created: o.b.created, Last: o.b.end, Messages: uint64(len(o.b.keys)), MessageBytes: 100}, First: o.b.end + 1}
	for _, e := range o.b.keys {
		info.First = min(info.First, e.Sequence)
	}
	return info, err
}

func (o bucketOf) Write(_ context.Context, writes []sink.Write) []sink.Outcome {
	writes = slices.Clone(writes)
	return o.p.send(len(writes), func(i int) sink.Outcome { return o.b.write(writes[i]) })
}

func (o bucketOf) Read(_ context.Context, writes []sink.Write) (stored []sink.Stored, err error) {
	for _, w := range writes {
		err = cmp.Or(err, o.p.request())
		stored = append(stored, o.b.keys[w.Key].Stored)
	}
	return stored, err
}

func (o bucketOf) Scan(_ context.Context, visit func(sink.Stored) error) error {
	if err := o.p.request(); err != nil {
		return err
	}
	for _, e := range slices.Clone(o.b.history) {
		if err := visit(e.Stored); err != nil {
			return err
		}
	}
	return nil
}

func (b *bucket) keep(t *sink.Task, p *process) error {
	return t.RunBucket(b.Context(), bucketOf{b, p})
}

func TestABucketComesToHoldTheTableAndNoKeyGoesBack(t *testing.T) {
	eachSeed(t, func(w *world) {
		b, othersEvery := newBucket(w), []int{2, 1000}[w.random.IntN(2)]
		b.store(entry{sink.Stored{Subject: "k1", Stamp: wire.Stamp{Job: "job", Series: "removed", Sequence: 1000}}, "left by an earlier job"})
		b.store(entry{sink.Stored{Subject: "old", Stamp: wire.Stamp{Job: "job", Series: "removed", Sequence: 1000}}, "left by an earlier job"})
		b.store(entry{sink.Stored{Subject: "other", Stamp: wire.Stamp{Job: "other", Series: "s", Sequence: 1}}, theirs})
		w.takeSnapshot(true)
		// The sink may be added to a job that has run for a while.
		for range w.random.IntN(3) * 10 {
			w.update()
		}
		w.takeSnapshot(false)
		w.run(wire.Sink{Bucket: "b", Table: true}, b.keep, func() {
			switch {
			case len(w.queued) > 20:
			case w.oneIn(10):
				w.takeSnapshot(w.oneIn(4))
			case w.oneIn(10) && w.state != nil:
				w.trimmed = max(w.trimmed, min(w.position(), max(w.snapshot, 1)-1))
			case w.oneIn(othersEvery):
				// Nothing shows what a key had before another overwrote it.
				key := fmt.Sprint("k", 6+w.random.IntN(8))
				b.store(entry{sink.Stored{Subject: key}, theirs})
				delete(b.newest, key)
			default:
				w.update()
			}
		})
		want := maps.Clone(w.table)
		maps.DeleteFunc(want, func(key, _ string) bool { return b.keys[key].value == theirs })
		if got := b.values(); !maps.Equal(got, want) {
			w.Fatalf("the bucket has\n%v, and the table\n%v", got, want)
		}
		p := &process{world: w, yield: func(struct{}) bool { return true }}
		if err := sink.Clear(w.Context(), bucketOf{b, p}, "job", "s"); err != nil || len(b.values()) > 0 || b.keys["other"].value != theirs {
			w.Errorf("a removal leaves %v, with the error %v", b.keys, err)
		}
	})
}

func TestLaterRowsOverwriteEarlierOnes(t *testing.T) {
	eachSeed(t, func(w *world) {
		b, want, tooLarge := newBucket(w), map[string]string{}, false
		b.takesAny = true
		w.run(wire.Sink{Bucket: "b", Key: []string{"key"}}, b.keep, func() {
			r := wire.Result{Batch: []wire.BatchID{"", "good", "aborted"}[w.random.IntN(3)]}
			for range 1 + w.random.IntN(3) {
				w.updates++
				key, padding := fmt.Sprint("k", w.random.IntN(8)), strings.Repeat(" ", w.random.IntN(80))
				row := fmt.Sprintf(`{"key":%q,"update":%d,"padding":%q}`, key, w.updates, padding)
				r.Data = fmt.Appendf(r.Data, "%s\n{\"key\":null}\n", row)
				if r.Batch != "aborted" {
					want[key] = row
				}
			}
			w.queue(r)
		})
		for key, row := range want {
			if len(row) > 100 {
				tooLarge = true
				delete(want, key)
			}
		}
		if got := b.values(); !maps.Equal(got, want) || tooLarge && w.committed().LeftOut == 0 {
			w.Errorf("the bucket has\n%v, and should have\n%v, after %+v", got, want, w.committed())
		}
	})
}

func TestAnOwnerThatWasOvertakenOverwritesNothingThatItReads(t *testing.T) {
	w := &world{T: t, random: rand.New(rand.NewPCG(1, 0)), calm: true, table: map[string]string{}, whole: map[string]bool{}}
	b := newBucket(w)
	w.takeSnapshot(true)
	w.publish()
	w.start(wire.Sink{Bucket: "b", Table: true}, b.keep)
	for w.position() < w.last() {
		w.turn(0)
	}
	w.fence++
	for n := range 12 {
		b.store(entry{sink.Stored{Subject: fmt.Sprint("k", n), Stamp: wire.Stamp{Job: "job", Series: "later"}}, theirs})
	}
	for w.update(); len(w.queued) > 0; {
		w.publish()
	}
	for len(w.owners) > 0 {
		w.turn(0)
	}
	if written := b.values(); len(written) > 0 {
		t.Errorf("it has written %v", written)
	}
}

func TestABucketThatIsPurgedAmongWritesGetsTheWholeTable(t *testing.T) {
	eachSeed(t, func(w *world) {
		w.calm = true
		b, purgedAt := newBucket(w), w.random.IntN(200)
		w.takeSnapshot(true)
		w.start(wire.Sink{Bucket: "b", Table: true}, b.keep)
		for turn := range 1000 {
			if turn == purgedAt {
				clear(b.keys)
				b.history = nil
			}
			if turn <= purgedAt && w.oneIn(5) {
				w.update()
			}
			for len(w.queued) > 0 {
				w.publish()
			}
			w.turn(0)
		}
		if got := b.values(); !maps.Equal(got, w.table) {
			w.Errorf("the bucket has\n%v, and the table\n%v", got, w.table)
		}
	})
}
