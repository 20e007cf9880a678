package state_test

import (
	"errors"
	"math"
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
	s.Close(make([]byte, size-2, size+1<<10))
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
