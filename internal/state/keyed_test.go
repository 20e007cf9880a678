package state_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

type keyedTimer struct {
	due        record.Instant
	key, value string
}

// runStore keeps the runs that snapshots store.
type runStore struct {
	runs  [][]state.Block
	bytes int
}

func (s *runStore) put(fill func(write func([]byte) error) error) (wire.Blob, error) {
	var blocks []state.Block
	err := fill(func(block []byte) error {
		blocks, s.bytes = append(blocks, slices.Clone(block)), s.bytes+len(block)
		return nil
	})
	s.runs = append(s.runs, blocks)
	return wire.Blob{First: wire.Sequence(len(s.runs)), Frames: len(blocks)}, err
}

func (s *runStore) open(blob wire.Blob) func() ([]byte, error) {
	blocks := s.runs[blob.First-1]
	return func() (block []byte, _ error) {
		if len(blocks) == 0 {
			return nil, io.EOF
		}
		block, blocks = blocks[0], blocks[1:]
		return block, nil
	}
}

func guarded(t fatal, use func()) {
	must(t, state.Guard(func() error {
		use()
		return nil
	}))
}

func TestAKeyedTableIsAMapWithTimersThroughSpillsAndRestores(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		disk, blockBytes := newSpill(), drawBlockBytes(t)
		memory := state.NewMemory(rapid.SampledFrom([]int64{0, 2000, 1 << 30}).Draw(t, "memory"), disk)
		table, stored := state.NewKeyed(memory, blockBytes), new(runStore)
		values, now := map[string]string{}, record.Instant(0)
		var timers []keyedTimer
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		keys := rapid.SampledFrom([]int{3, 50, 2000}).Draw(t, "keys")
		for step := range rapid.IntRange(1, 3000).Draw(t, "steps") {
			key := strconv.Itoa(random.IntN(keys))
			want, had := values[key]
			if got, found := table.Get(nil, []byte(key)); found != had || string(got) != want {
				t.Fatalf("%s has %q, want %q", key, got, want)
			}
			switch action := random.IntN(100); {
			case action < 20 && table.Edit([]byte(key)) != nil:
				own := table.Edit([]byte(key))
				own[0]++
				if more := random.IntN(3); more > 0 {
					own = append(own, strings.Repeat("+", more*more)...)
					values[key] = string(own)
					table.Put([]byte(key), own, true)
				} else {
					values[key] = string(own)
				}
			case action < 50:
				values[key] = strings.Repeat(key, random.IntN(30))
				table.Put([]byte(key), []byte(values[key]), had)
			case action < 75 && had:
				delete(values, key)
				table.Delete([]byte(key))
			case action < 95:
				timer := keyedTimer{now + 1 + record.Instant(random.IntN(200)), fmt.Sprint(key, "/", step), key}
				timers = append(timers, timer)
				table.SetTimer(timer.due, []byte(timer.key), []byte(timer.value))
			case action < 99:
				now += record.Instant(random.IntN(20))
				slices.SortFunc(timers, func(a, b keyedTimer) int { return cmp.Or(cmp.Compare(a.due, b.due), cmp.Compare(a.key, b.key)) })
				for ; table.TimerIsDue(now); timers = timers[1:] {
					if due, key, value := table.NextTimer(); timers[0] != (keyedTimer{due, string(key), string(value)}) {
						t.Fatalf("the timer %s at %d came in the place of %v", key, due, timers[0])
					}
				}
				if len(timers) > 0 && timers[0].due <= now {
					t.Fatalf("%v is not due at %d", timers[0], now)
				}
				table.FinishTimers(now)
			default:
				must(t, table.Snapshot(stored.put))
				manifest := table.Manifest()
				table.Close()
				must(t, table.Restore(manifest, stored.open))
			}
		}
		table.Close()
		if memory.Used() != 0 || len(disk.blocks) > 0 {
			t.Fatalf("a closed table holds %d bytes and %d spilled blocks", memory.Used(), len(disk.blocks))
		}
	})
}

func numbered(i int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(i)*0x9E3779B97F4A7C15) }

func TestASnapshotStoresWhatHasChanged(t *testing.T) {
	table, stored := state.NewKeyed(ample(), 4<<10), new(runStore)
	const held, changed, snapshots = 200_000, 100, 50
	for i := range held {
		table.Put(numbered(i), []byte("old"), false)
	}
	must(t, table.Snapshot(stored.put))
	whole := stored.bytes
	for round := range snapshots {
		for i := range changed {
			table.Put(numbered(round*changed+i), []byte("new"), true)
		}
		must(t, table.Snapshot(stored.put))
	}
	// Runs that are merged stay stored as they were.
	if most := 2 * snapshots * changed * whole / held; stored.bytes-whole > most {
		t.Errorf("%d snapshots of %d changes stored %d bytes, want at most %d of the table's %d", snapshots, changed, stored.bytes-whole, most, whole)
	}
}

func TestDeletedKeysTakeNoRoomInTheEnd(t *testing.T) {
	table := state.NewKeyed(state.NewMemory(0, newSpill()), 1<<10)
	const kept, passing = 100, 100_000
	guarded(t, func() {
		for i := range passing {
			table.Put(numbered(i), []byte("value"), false)
			if i >= kept {
				table.Delete(numbered(i - kept))
			}
		}
	})
	if table.Bytes() > 200*kept {
		t.Errorf("%d keys take %d bytes", kept, table.Bytes())
	}
}

func TestAKeyedTableReportsTheSpillsFailure(t *testing.T) {
	for failAt := uint32(1); failAt < 60; failAt++ {
		disk := newSpill()
		disk.failAt = failAt
		memory := state.NewMemory(0, disk)
		table := state.NewKeyed(memory, 64)
		err := state.Guard(func() error {
			for i := range 500 {
				table.Put(numbered(i), nil, false)
				table.SetTimer(record.Instant(i), numbered(i), nil)
				if _, found := table.Get(nil, numbered(i/2)); !found {
					t.Fatalf("a failure at call %d has lost a key", failAt)
				}
			}
			return nil
		})
		table.Close()
		if !errors.Is(err, errDisk) || memory.Used() != 0 || len(disk.blocks) > 0 {
			t.Fatalf("a failure at call %d gave %v, and left %d bytes and %d blocks", failAt, err, memory.Used(), len(disk.blocks))
		}
	}
}

func TestAKeyedSetIsAMultiset(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table, twins := state.NewKeyed(state.NewMemory(4000, newSpill()), 256), make([]state.Multiset, 2)
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		values, padding := rapid.SampledFrom([]int{5, 3000}).Draw(t, "values"), rapid.SampledFrom([]int{0, 600}).Draw(t, "padding")
		steps := rapid.IntRange(1, 2000/(1+padding/100)).Draw(t, "steps")
		var set state.KeyedSet
		for step := range steps {
			name := random.IntN(len(twins))
			twin := &twins[name]
			set.Open(table, []byte{byte(name)})
			value, change := append(numbered(random.IntN(values)), make([]byte, padding)...), int64(1)
			if twin.Total() > 0 && random.IntN(steps) < step {
				value, change = slices.Clone(twin.At(random.Int64N(twin.Total()))), -1
			}
			count, rank := set.Add(value, change)
			if count != twin.Add(value, change) || set.Total() != twin.Total() || set.Distinct() != twin.Distinct() {
				t.Fatalf("the count is %d, of %d in all and %d distinct", count, set.Total(), set.Distinct())
			}
			if count > 0 && (!bytes.Equal(set.At(rank), value) || !bytes.Equal(twin.At(rank), value) || rank > 0 && bytes.Equal(twin.At(rank-1), value)) {
				t.Fatalf("%x has not the rank %d", value, rank)
			}
		}
		for name := range twins {
			set.Open(table, []byte{byte(name)})
			var rank int64
			for value, count := range set.All() {
				if !bytes.Equal(value, twins[name].At(rank)) || count != twins[name].Count(value) {
					t.Fatalf("%x comes %d times at the rank %d", value, count, rank)
				}
				rank += count
			}
			if rank != twins[name].Total() {
				t.Fatalf("%d values of %d came", rank, twins[name].Total())
			}
			set.Clear()
		}
		if entries := table.Manifest().Entries; entries != 0 {
			t.Fatalf("empty sets have %d entries", entries)
		}
	})
}

// BenchmarkSnapshot times one, with the merges that follow it, of a table that has an eighth of a job's keys.
func BenchmarkSnapshot(b *testing.B) {
	const few, many, changes, snapshots = 100_000 / 8, 10_000_000 / 8, 15_000, 256
	for _, c := range []struct{ held, changing int }{{few, few}, {many, few}, {many, many}} {
		b.Run(fmt.Sprintf("held-%d/changing-%d", c.held, c.changing), func(b *testing.B) {
			table, random := state.NewKeyed(ample(), 128<<10), rand.New(rand.NewPCG(1, 1))
			discard := func(fill func(func([]byte) error) error) (wire.Blob, error) {
				return wire.Blob{Frames: 1}, fill(func([]byte) error { return nil })
			}
			for i := range c.held {
				table.Put(numbered(i), []byte("old"), false)
			}
			must(b, table.Snapshot(discard))
			var took time.Duration
			for range snapshots {
				for range changes {
					table.Put(numbered(random.IntN(c.changing)), []byte("new"), true)
				}
				began := time.Now()
				must(b, table.Snapshot(discard))
				took += time.Since(began)
			}
			b.ReportMetric(float64(took)/snapshots, "ns/op")
		})
	}
}

// Each of these tables would keep hundreds of parts, were those not weighed by their bytes.
func TestStoredPartsAreNeitherMostlyStaleNorTiny(t *testing.T) {
	const blockBytes = 64 << 10
	for _, hotKeys := range []int{0, 20} {
		table, stored := state.NewKeyed(ample(), blockBytes), new(runStore)
		for round := range 300 {
			for i := range hotKeys {
				table.Put(numbered(-1-i), make([]byte, 2000), round > 0)
			}
			for i := range 100 {
				table.Put(numbered(100*round+i), []byte("small"), false)
			}
			must(t, table.Snapshot(stored.put))
			var named int64
			parts := table.Manifest().Runs
			for _, part := range parts {
				for _, block := range stored.runs[part.Blob.First-1] {
					named += int64(len(block))
				}
			}
			if named != table.StoredBytes() || named > 2*table.Bytes() || int64(len(parts)) > 30+4*named/blockBytes {
				t.Fatalf("with %d hot keys, a table of %d bytes names %d in %d parts, and says %d", hotKeys, table.Bytes(), named, len(parts), table.StoredBytes())
			}
		}
	}
}
