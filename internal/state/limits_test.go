package state_test

import (
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/state"
)

func TestEntriesOfAnySizeStayWhereTheyAre(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var list state.Entries
		var want []entry
		sizes := rapid.SampledFrom([]int{0, 1, 8, 500, 70_000, 300_000})
		for step := range 30 {
			switch rapid.IntRange(0, 9).Draw(t, "do") {
			case 0:
				list.Reset()
				want = nil
			case 1, 2:
				want = want[:rapid.IntRange(0, len(want)).Draw(t, "kept")]
				list.Truncate(len(want))
			default:
				e := entry{strings.Repeat(string(rune('a'+step)), sizes.Draw(t, "key")), strings.Repeat("v", sizes.Draw(t, "value"))}
				list.Add([]byte(e.key), []byte(e.value))
				want = append(want, e)
			}
		}
		least := 0
		for i, ref := range list.Refs() {
			if key, value := list.At(ref); string(key) != want[i].key || string(value) != want[i].value {
				t.Fatalf("entry %d has changed", i)
			}
			least += len(want[i].key) + len(want[i].value)
		}
		if list.Len() != len(want) || list.Bytes() < least || list.Bytes() > least+20*len(want) {
			t.Fatalf("%d entries take %d bytes, want %d and about %d", list.Len(), list.Bytes(), len(want), least)
		}
	})
}

func TestAnInterruptedMergeEndsWithItsBlock(t *testing.T) {
	var interruption error
	shared := state.NewMemory(1<<20, nil)
	store := state.NewStore(shared.Until(func() error { return interruption }), 1, state.Copy)
	must(t, store.Add(0, blocksOf([]entry{{"a", ""}, {"b", ""}, {"c", ""}}, 1)))
	if shared.Used() == 0 {
		t.Error("the task's blocks do not count towards the shared budget")
	}
	in := store.Drain(nil)
	interruption = errors.New("stop")
	in.Next()
	for _, m := range []*state.Merge{in, store.Peek()} {
		if m.Valid() || !errors.Is(m.Err(), interruption) {
			t.Errorf("a merge goes on, with the error %v", m.Err())
		}
	}
}

// countingSpill counts the blocks that have been read back and not yet freed, which a merge holds.
type countingSpill struct {
	blocks     []state.Block
	read       map[uint32]bool
	mostAtOnce int
}

func (s *countingSpill) Write(b state.Block) (state.Extent, error) {
	s.blocks = append(s.blocks, b)
	return state.Extent{Pages: []uint32{uint32(len(s.blocks) - 1)}, Bytes: len(b)}, nil
}

func (s *countingSpill) Read(e state.Extent, _ []byte) (state.Block, error) {
	s.read[e.Pages[0]] = true
	s.mostAtOnce = max(s.mostAtOnce, len(s.read))
	return s.blocks[e.Pages[0]], nil
}

func (s *countingSpill) Free(e state.Extent) { delete(s.read, e.Pages[0]) }

func TestFewEntriesThatAreFarLargerThanBlocksAreMergedAtOnce(t *testing.T) {
	const blockBytes, runs = 100, 255
	spill := &countingSpill{read: map[uint32]bool{}}
	store := state.NewStore(state.NewMemory(0, spill), blockBytes, state.Copy)
	for range runs {
		must(t, store.Add(0, blocksOf([]entry{{"k", strings.Repeat("v", 100*blockBytes)}}, blockBytes)))
	}
	var entries int
	for in := store.Drain(nil); in.Valid(); in.Next() {
		entries++
	}
	// Four levels hold three runs each.
	if entries != runs || spill.mostAtOnce > 12 {
		t.Errorf("got %d entries, with up to %d in memory", entries, spill.mostAtOnce)
	}
}
