package state_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/state"
)

func TestStringsPassFourGiB(t *testing.T) {
	size := int64(1 << 32)
	if size > math.MaxInt {
		t.Skip("it needs 64 bits")
	}
	var s state.Strings
	// Pages that are never touched take no memory.
	s.End(make([]byte, size-2, size+1<<10))
	s.Add([]byte("across"))
	s.Add([]byte("beyond"))
	s.Truncate(2)
	s.Add([]byte("again"))
	if int64(len(s.At(0))) != size-2 || string(s.At(1)) != "across" || string(s.At(2)) != "again" {
		t.Errorf("the strings have %d, %d and %d bytes", len(s.At(0)), len(s.At(1)), len(s.At(2)))
	}
	s.Truncate(1)
	s.Add([]byte("x"))
	if string(s.At(1)) != "x" {
		t.Errorf("back below 4 GiB, a string has %d bytes", len(s.At(1)))
	}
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
