package state_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/state"
)

func sameValues(t fatal, set *state.Multiset, values []string) {
	t.Helper()
	sorted := slices.Sorted(slices.Values(values))
	var got []string
	var distinct int64
	for value, count := range set.All() {
		if set.Count(value) != count || string(set.At(int64(len(got)))) != string(value) || string(set.At(int64(len(got))+count-1)) != string(value) {
			t.Fatalf("%q comes %d times after %d values, but not by its count or its ranks", value, count, len(got))
		}
		got, distinct = append(got, slices.Repeat([]string{string(value)}, int(count))...), distinct+1
	}
	if !slices.Equal(got, sorted) || set.Total() != int64(len(sorted)) || set.Distinct() != distinct || distinct != int64(len(slices.Compact(sorted))) {
		t.Fatalf("%d values of which %d differ:\n%q\nwant\n%q", set.Total(), set.Distinct(), got, values)
	}
}

func TestMultisetAgreesWithASortedList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		prefixes := rapid.SliceOfN(awkwardStrings(), 1, 3).Draw(t, "prefixes")
		held := rapid.SampledFrom([]int{1, 70, 70, 500, 3000}).Draw(t, "held")
		spread := rapid.SampledFrom([]int{1, 100, 10_000}).Draw(t, "spread")
		drift := rapid.IntRange(-1, 1).Draw(t, "drift")
		var set state.Multiset
		var values []string
		for i := range 3 * held {
			if i < 2*held {
				value := fmt.Appendf(nil, "%s%d", prefixes[random.IntN(len(prefixes))], 20_000+drift*i+random.IntN(spread))
				values = append(values, string(value))
				set.Add(value, 1)
				clear(value)
			}
			if i >= held {
				if left := set.Add([]byte(values[0]), -1); left != set.Count([]byte(values[0])) {
					t.Fatalf("%q is said to be left %d times", values[0], left)
				}
				values = values[1:]
			}
			if random.IntN(held) == 0 {
				sameValues(t, &set, values)
			}
		}
		sameValues(t, &set, nil)
		if set.Bytes() < 0 || set.Bytes() > 4<<10 {
			t.Fatalf("an empty set has %d bytes", set.Bytes())
		}
	})
}

func TestReservationsShareAThirdOfTheBudget(t *testing.T) {
	const kib = 1 << 10
	memory := state.NewMemory(150*kib, nil)
	a, b := state.NewReservation(memory), state.NewReservation(memory.Until(func() error { return nil }))
	if !a.Resize(30*kib) || b.Resize(30*kib) || memory.Used() != 30*kib {
		t.Fatalf("%d bytes are used, want those of the first alone", memory.Used())
	}
	if !a.Resize(20*kib) || !b.Resize(30*kib) || !a.Resize(0) || !b.Resize(0) || memory.Used() != 0 {
		t.Fatalf("%d bytes are used at the end", memory.Used())
	}
}
