package state_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/state"
)

func TestSpillSorterIsAStableSortInAnyMemory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		memory, disk, _ := drawMemory(t)
		sorter := state.NewSpillSorter(memory, drawBlockBytes(t))
		keys := rapid.SliceOfN(awkwardStrings(), 1, 9).Draw(t, "keys")
		var want []entry
		for range 2 {
			for range rapid.SampledFrom([]int{0, 3, 900}).Draw(t, "entries") {
				e := entry{keys[len(want)%len(keys)], fmt.Sprint(len(want))}
				sorter.Add([]byte(e.key), []byte(e.value))
				want = append(want, e)
			}
			slices.SortStableFunc(want, byKey)
			var got []entry
			for key, value := range sorter.All() {
				got = append(got, entry{string(key), string(value)})
			}
			sameEntries(t, got, want)
		}
		sameEntries(t, read(t, sorter.Drain()), want)
		sorter.Clear()
		if !sorter.Empty() {
			t.Fatal("a cleared sorter has entries")
		}
		allFreed(t, memory, disk)
	})
}
