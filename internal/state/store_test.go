package state_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/state"
)

// bySender puts equal keys in the order of their senders, whose numbers start the values.
// A store promises the order within one sender only.
func bySender(entries []entry) []entry {
	return slices.SortedStableFunc(slices.Values(entries), func(a, b entry) int {
		if a.key != b.key {
			return byKey(a, b)
		}
		return strings.Compare(a.value[:1], b.value[:1])
	})
}

func TestStoreHoldsWhatWasAddedAndNotDrained(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		memory, disk, limitBytes := drawMemory(t)
		blockBytes := drawBlockBytes(t)
		store := state.NewStore(memory, blockBytes, state.Copy)
		var held []entry
		yields := func(in *state.Merge, want []entry) {
			got := read(t, in)
			if !slices.IsSortedFunc(got, byKey) {
				t.Fatalf("%q is out of order", got)
			}
			sameEntries(t, bySender(got), want)
		}
		for step := range rapid.SampledFrom([]int{5, 90}).Draw(t, "steps") {
			sender := rapid.IntRange(0, 2).Draw(t, "sender")
			var entries []entry
			for i, key := range slices.Sorted(slices.Values(rapid.SliceOfN(awkwardStrings(), 0, 4).Draw(t, "keys"))) {
				entries = append(entries, entry{key, fmt.Sprint(sender, step, i)})
			}
			must(t, store.Add(sender, blocksOf(entries, blockBytes)))
			held = bySender(append(held, entries...))
			if memory.Used() > limitBytes {
				t.Fatalf("%d bytes are in memory", memory.Used())
			}
			switch rapid.IntRange(0, 20).Draw(t, "then") {
			case 7:
				yields(store.Peek(), held)
			case 8:
				limit := awkwardStrings().Draw(t, "limit")
				before, rest := below(held, limit)
				yields(store.Drain([]byte(limit)), before)
				held = rest
			}
		}
		yields(store.Peek(), held)
		store.Close()
		allFreed(t, memory, disk)
	})
}

// keepOne is a Fold that drops repeats of a key.
func keepOne(in *state.Merge, out *state.Writer) {
	for in.Valid() {
		key := slices.Clone(in.Key())
		for out.Add(key, nil); in.At(key); {
			in.Next()
		}
	}
}

func TestStoreFoldsRepeatsAway(t *testing.T) {
	store, blocks := state.NewStore(ample(), 100, keepOne), blocksOf([]entry{{key: "same"}}, 100)
	// So many runs take three levels, and each level is merged at 64.
	for range 40_000 {
		must(t, store.Add(0, blocks))
		if copies := store.Bytes() / int64(len(blocks[0])); copies > 3*63 {
			t.Fatalf("the store holds %d copies of one key", copies)
		}
	}
}

func TestStoreNeverMergesSendersThatAreInOrder(t *testing.T) {
	store := state.NewStore(ample(), 100, func(*state.Merge, *state.Writer) { t.Fatal("the store merged") })
	var want []entry
	for i := range 500 {
		want = append(want, entry{key: fmt.Sprintf("%03d", i)})
		must(t, store.Add(i%4, blocksOf(want[i:], 100)))
	}
	sameEntries(t, read(t, store.Drain(nil)), want)
}

func TestEveryFailureOfTheSpillIsReported(t *testing.T) {
	use := func(disk *spill) error {
		memory := state.NewMemory(0, disk)
		store := state.NewStore(memory, 50, state.Copy)
		defer allFreed(t, memory, disk)
		defer store.Close()
		for range 80 {
			if err := store.Add(0, blocksOf([]entry{{"a", "1"}, {"b", "2"}}, 1)); err != nil {
				return err
			}
		}
		if _, err := entriesOf(store.Peek()); err != nil {
			return err
		}
		_, err := entriesOf(store.Drain(nil))
		return err
	}
	sound := newSpill()
	must(t, use(sound))
	for call := range sound.calls {
		disk := newSpill()
		disk.failAt = call + 1
		if err := use(disk); !errors.Is(err, errDisk) {
			t.Errorf("a failure of call %d of %d gives %v", disk.failAt, sound.calls, err)
		}
	}
}
