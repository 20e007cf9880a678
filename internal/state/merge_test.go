package state_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/state"
)

func drawMemory(t *rapid.T) (memory *state.Memory, disk *spill, limitBytes int64) {
	disk, limitBytes = newSpill(), rapid.SampledFrom([]int64{0, 2000, 1 << 30}).Draw(t, "limitBytes")
	return state.NewMemory(limitBytes, disk), disk, limitBytes
}

// below cuts sorted entries at a key.
func below(entries []entry, limit string) (before, rest []entry) {
	i, _ := slices.BinarySearchFunc(entries, entry{key: limit}, byKey)
	return entries[:i], entries[i:]
}

func TestMergeIsAStableSortThatCanStopAndGoOn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		memory, disk, _ := drawMemory(t)
		var runs []*state.Run
		var all []entry
		for range rapid.IntRange(0, 8).Draw(t, "runs") {
			entries := drawRun(t)
			runs, all = append(runs, runOf(t, memory, blocksOf(entries, drawBlockBytes(t))...)), append(all, entries...)
		}
		slices.SortStableFunc(all, byKey)
		limit := awkwardStrings().Draw(t, "limit")
		before, rest := below(all, limit)
		sameEntries(t, read(t, state.NewMerge(runs, []byte(limit))), before)
		sameEntries(t, read(t, merge(runs...)), rest)
		allFreed(t, memory, disk)
	})
}

func TestViewRestampsKeysAndLeavesItsRun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stamped := func(stamp string, entries []entry) (all []entry) {
			for _, e := range entries {
				all = append(all, entry{stamp + e.key, e.value})
			}
			return all
		}
		memory, disk, _ := drawMemory(t)
		entries, limit := drawRun(t), awkwardStrings().Draw(t, "limit")
		run := runOf(t, memory, blocksOf(stamped("old", entries), drawBlockBytes(t))...)
		if rapid.Bool().Draw(t, "begun") {
			read(t, state.NewMerge([]*state.Run{run}, []byte("old"+limit)))
			_, entries = below(entries, limit)
		}
		sameEntries(t, read(t, merge(run.View([]byte("new")))), stamped("new", entries))
		run.View(nil).Close()
		sameEntries(t, read(t, merge(run)), stamped("old", entries))
		allFreed(t, memory, disk)
	})
}
