package state_test

import (
	"bytes"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/state"
)

func TestAScanShowsWhatChangesAndTheirUndoingLeave(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table := state.NewKeyed(state.NewMemory(rapid.SampledFrom([]int64{0, 1 << 30}).Draw(t, "memory"), newSpill()), drawBlockBytes(t))
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		values := map[string]string{}
		var images [][]byte
		var before []map[string]string
		for range rapid.IntRange(1, 30).Draw(t, "rounds") {
			if last := len(images) - 1; last >= 0 && random.IntN(3) == 0 {
				table.Undo(images[last])
				values, images, before = before[last], images[:last], before[:last]
			} else {
				before = append(before, maps.Clone(values))
				table.BeginUndo()
				for range random.IntN(100) {
					key := strconv.Itoa(random.IntN(300))
					if _, had := values[key]; had && random.IntN(2) == 0 {
						delete(values, key)
						table.Delete([]byte(key))
					} else {
						values[key] = strings.Repeat(key, random.IntN(9))
						table.Put([]byte(key), []byte(values[key]), had)
					}
				}
				images = append(images, table.EndUndo(nil))
			}
			from := strconv.Itoa(random.IntN(300))[1:]
			want := slices.DeleteFunc(slices.Sorted(maps.Keys(values)), func(key string) bool { return key < from })
			for key, value := range table.Scan([]byte(from)) {
				if len(want) == 0 || string(key) != want[0] || string(value) != values[want[0]] {
					t.Fatalf("%s has %q, and the keys left are %v", key, value, want)
				}
				want = want[1:]
			}
			if len(want) > 0 {
				t.Fatalf("the scan lacks %v", want)
			}
		}
	})
}

func TestAKeyedSetTakesManyChangesAtOnceAndRangesBothWays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table, random := state.NewKeyed(state.NewMemory(4000, newSpill()), 256), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		padding, rounds := rapid.SampledFrom([]int{0, 1200}).Draw(t, "padding"), rapid.IntRange(1, 20).Draw(t, "rounds")
		draw := func() []byte { return append(numbered(random.IntN(3000)), make([]byte, padding)...) }
		var set state.KeyedSet
		var twin state.Multiset
		for round := range rounds {
			set.Open(table, nil)
			for range random.IntN(400 / (1 + padding/200)) {
				value, change := draw(), int64(1)
				if twin.Total() > 0 && random.IntN(rounds) < round {
					value, change = slices.Clone(twin.At(random.Int64N(twin.Total()))), -1
				}
				count, _ := set.Change(value, change)
				if count != twin.Add(value, change) || set.Total() != twin.Total() || set.Distinct() != twin.Distinct() {
					t.Fatalf("the count is %d, of %d in all and %d distinct", count, set.Total(), set.Distinct())
				}
			}
			var got, want [][]byte
			pivot := draw()
			for value := range set.Below(pivot) {
				got = append(got, slices.Clone(value))
			}
			slices.Reverse(got)
			if len(got) > 0 && bytes.Compare(got[len(got)-1], pivot) >= 0 {
				t.Fatalf("%x is not below %x", got[len(got)-1], pivot)
			}
			for value := range set.From(pivot) {
				got = append(got, slices.Clone(value))
			}
			for value := range twin.All() {
				want = append(want, value)
			}
			if !slices.EqualFunc(got, want, bytes.Equal) {
				t.Fatalf("%d values came, of %d", len(got), len(want))
			}
			set.Flush()
		}
		set.Open(table, nil)
		set.Clear()
		if table.Manifest().Entries != 0 {
			t.Fatalf("an empty set has %d entries", table.Manifest().Entries)
		}
	})
}

func TestAValueCannotLeaveAKeyedSetThatLacksIt(t *testing.T) {
	var set state.KeyedSet
	set.Open(state.NewKeyed(ample(), 256), nil)
	err := state.Guard(func() error {
		set.Change([]byte("a"), -1)
		return nil
	})
	if !errors.Is(err, state.ErrNeverAdded) {
		t.Errorf("got %v", err)
	}
}
