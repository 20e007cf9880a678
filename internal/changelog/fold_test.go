package changelog_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/changelog"
	"github.com/riffle/riffle/internal/machine"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// job publishes a table, and is its Stream.
type job struct {
	random  *rand.Rand
	results []wire.Result
	rows    map[string]wire.TableRow
	updates uint64
	// tables has the table after each result at which it is whole.
	tables            map[wire.Sequence]string
	snapshot, trimmed wire.Sequence
	// onRead is called before each result is read.
	onRead func()
}

func newJob(seed uint64) *job {
	j := &job{random: rand.New(rand.NewPCG(seed, 0)), tables: map[wire.Sequence]string{}, onRead: func() {}}
	j.takeSnapshot(true)
	return j
}

func (j *job) last() wire.Sequence { return wire.Sequence(len(j.results)) }

func (j *job) publish(r wire.Result, whole bool) {
	r.Sequence = j.last() + 1
	j.results = append(j.results, r)
	if whole {
		j.tables[r.Sequence] = text(j.rows)
	}
}

func text(rows map[string]wire.TableRow) (all string) {
	for _, row := range slices.SortedFunc(maps.Values(rows), func(a, b wire.TableRow) int { return a.Compare(&b) }) {
		all += fmt.Sprintln(row.Output, row.Key, string(row.Row))
	}
	return all
}

func (j *job) update() {
	j.updates++
	keys := j.random.Perm(20)[:1+j.random.IntN(4)]
	for i, n := range keys {
		row := wire.TableRow{Output: fmt.Sprint("o", n%2), Key: fmt.Sprint(n), Row: fmt.Append(nil, j.updates)}
		// Orders are each other's starts, and have the bytes that a sort key sets apart.
		for range j.random.IntN(3) {
			row.Order = append(row.Order, []byte{0, 1, 0xff}[j.random.IntN(3)])
		}
		_, had := j.rows[row.Key]
		change := wire.Change{Key: row.Key, Order: row.Order, Update: j.updates, Last: i == len(keys)-1, Deleted: had && j.random.IntN(3) == 0}
		j.rows[row.Key] = row
		if change.Deleted {
			delete(j.rows, row.Key)
		}
		j.publish(wire.Result{Kind: wire.ResultChange, Output: row.Output, Change: change, Data: row.Row}, change.Last)
		if j.random.IntN(5) == 0 {
			j.publish(wire.Result{Kind: wire.ResultReject}, change.Last)
		}
	}
}

func (j *job) takeSnapshot(isNew bool) {
	if isNew {
		j.rows = map[string]wire.TableRow{}
	}
	first := j.last() + 1
	for after, more := "", true; more; {
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(j.rows)), func(key string) bool { return key <= after })
		data := wire.BeginSnapshotPart(nil, wire.Version, j.updates)
		for _, after = range keys[:min(len(keys), 4)] {
			data = new(j.rows[after]).Append(data)
		}
		more = len(keys) > 4
		j.publish(wire.Result{Kind: wire.ResultSnapshot, First: first, EndsSnapshot: !more, StartsTable: isNew, Data: data}, true)
		if more && j.random.IntN(2) == 0 {
			j.update()
		}
	}
	j.snapshot = first
}

func (j *job) act() {
	switch n := j.random.IntN(40); {
	case n == 0:
		// A replace with --force may cut an update off.
		j.publish(wire.Result{Kind: wire.ResultChange, Change: wire.Change{Key: "half", Update: j.updates + 1}}, false)
		j.takeSnapshot(true)
	case n < 4:
		j.takeSnapshot(false)
	case n < 7:
		j.trimmed = j.snapshot - 1
	default:
		j.update()
	}
}

func (j *job) BeforeSnapshot(context.Context) (wire.Sequence, error) { return j.snapshot - 1, nil }

func (j *job) Read(_ context.Context, after wire.Sequence) (changelog.Cursor, error) {
	return &cursor{j, after, j.last()}, nil
}

type cursor struct {
	*job
	after, end wire.Sequence
}

func (c *cursor) Next(context.Context) (changelog.Entry, error) {
	c.onRead()
	// A reader may find the stream's end anywhere in an update.
	if c.after >= c.last() || c.after >= c.end && c.random.IntN(10) == 0 {
		return changelog.Entry{}, nil
	}
	gap := c.after < c.trimmed
	c.after = max(c.after, c.trimmed) + 1
	return changelog.Entry{Result: new(c.results[c.after-1]), AfterGap: gap, Latest: c.after == c.last()}, nil
}

func (c *cursor) End() wire.Sequence { return c.end }
func (c *cursor) Close()             {}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func memory(t *testing.T, limitBytes int64) *state.Memory {
	spill := new(machine.Spill)
	t.Cleanup(spill.Close)
	return state.NewMemory(limitBytes, spill)
}

func TestAReaderHasOnlyTablesThatTheJobHad(t *testing.T) {
	for seed := range uint64(100) {
		j := newJob(seed)
		for range 30 {
			j.act()
		}
		j.onRead = func() {
			if j.random.IntN(4) == 0 {
				j.act()
			}
		}
		peeker, err := changelog.ReadTable(t.Context(), j, memory(t, 1<<20))
		check(t, err)
		follower, err := changelog.ReadTable(t.Context(), j, memory(t, 0))
		check(t, err)
		followed, began := map[string]wire.TableRow{}, j.last()
		check(t, peeker.CatchUp(t.Context()))
		if peeker.Snapshot == 0 || peeker.Position < began {
			t.Fatalf("seed %d: a reader has caught up at %d of %d", seed, peeker.Position, began)
		}
		for range 100 {
			var peeked string
			check(t, peeker.PeekTable(func(row *wire.TableRow) error {
				peeked += fmt.Sprintln(row.Output, row.Key, string(row.Row))
				return nil
			}))
			if follower.Snapshot != 0 {
				clear(followed)
			}
			var last wire.Sequence
			check(t, follower.DrainChanges(func(row *changelog.Row) error {
				followed[row.Key] = wire.TableRow{Output: row.Output, Key: row.Key, Order: bytes.Clone(row.Order), Row: bytes.Clone(row.Row)}
				if row.Deleted {
					delete(followed, row.Key)
				}
				if row.Sequence < last {
					t.Fatalf("seed %d: change %d comes after %d", seed, row.Sequence, last)
				}
				last = row.Sequence
				return nil
			}))
			for reader, got := range map[*changelog.Reader]string{peeker: peeked, follower: text(followed)} {
				if want, isWhole := j.tables[reader.Position]; reader.HasBeenWhole() && (!isWhole || got != want) {
					t.Fatalf("seed %d: at %d a reader has\n%swant\n%s", seed, reader.Position, got, want)
				}
			}
			for _, reader := range []*changelog.Reader{peeker, follower} {
				_, err := reader.Advance(t.Context())
				check(t, err)
			}
		}
		peeker.Close()
		follower.Close()
	}
}

func TestAReaderGivesUpOnATableThatItCannotGet(t *testing.T) {
	for want, trim := range map[error]func(*job){
		changelog.ErrNoSnapshot: func(j *job) { j.trimmed = j.snapshot },
		changelog.ErrTooSlow: func(j *job) {
			j.takeSnapshot(false)
			j.trimmed = j.snapshot - 1
		},
	} {
		j := newJob(1)
		j.update()
		j.onRead = func() { trim(j) }
		reader, err := changelog.ReadTable(t.Context(), j, memory(t, 0))
		check(t, err)
		if err := reader.CatchUp(t.Context()); !errors.Is(err, want) {
			t.Errorf("got the error %v, want %v", err, want)
		}
		reader.Close()
	}
}

func TestATableLargerThanItsMemorySpills(t *testing.T) {
	const rows, limitBytes = 100_000, 1 << 20
	budget, padding := memory(t, limitBytes), strings.Repeat("x", 100)
	fold := changelog.NewFold(budget, 0, false)
	for i := range 2 * rows {
		n := i * 7919 % rows
		_, err := fold.Add(&wire.Result{Kind: wire.ResultChange, Sequence: wire.Sequence(i + 1), Data: fmt.Appendf(nil, "%d %d %s", n, i/rows, padding),
			Change: wire.Change{Key: fmt.Sprint(n), Order: fmt.Appendf(nil, "%06d", n), Last: true}})
		check(t, err)
	}
	var count int
	check(t, fold.DrainTable(func(row *wire.TableRow) error {
		if want := fmt.Sprintf("%d 1 %s", count, padding); string(row.Row) != want || budget.Used() > limitBytes {
			return fmt.Errorf("row %d is %s, with %d bytes in memory", count, row.Row, budget.Used())
		}
		count++
		return nil
	}))
	fold.Close()
	if count != rows || budget.Used() != 0 {
		t.Errorf("the table has %d rows, and leaves %d bytes", count, budget.Used())
	}
}

func TestAChangeIsShownWithItsOp(t *testing.T) {
	for row, want := range map[string]string{
		`{}`:       `{"_op":"put"}`,
		`{"a":{}}`: `{"_op":"put","a":{}}`,
		`{"a":{"_op":1},"_op":"delete","b":"_op"}`: `{"_op":"put","a":{"_op":1},"_op_2":"delete","b":"_op"}`,
		`{"\u005fop":1, "_op" :2}`:                 `{"_op":"put","\u005fop_2":1, "_op_2" :2}`,
	} {
		if got := string(changelog.AppendWithOp(nil, wire.OpPut, []byte(row))); got != want {
			t.Errorf("%s is shown as %s", row, got)
		}
	}
	if got := changelog.ColumnsWith(changelog.OpField, []string{"a", "_op"}); !slices.Equal(got, []string{"_op", "a", "_op_2"}) {
		t.Errorf("the columns are %q", got)
	}
}

func TestARowsKeyIsMadeOfItsFields(t *testing.T) {
	fields := changelog.NewFields([]string{"b", "a"})
	for row, want := range map[string]string{
		`{"a":"x y","b":5,"c":1}` + "\n": "5.x=20y <nil>",
		`{"b":true}`:                     "true.=null a part of its key is null or missing",
		`no row`:                         "=null.=null a part of its key is null or missing",
	} {
		if key, err := fields.Key([]byte(row)); fmt.Sprint(key, " ", err) != want {
			t.Errorf("%s has the key %s, with the error %v", row, key, err)
		}
	}
}
