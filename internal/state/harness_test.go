package state_test

import (
	"errors"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/state"
)

type entry struct{ key, value string }

// fatal is what testing.T and rapid.T have in common.
type fatal interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t fatal, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func sameEntries(t fatal, got, want []entry) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %q\nwant %q", got, want)
	}
}

// awkwardStrings share long prefixes, end in zeros, and pass the lengths at which the encoding changes.
func awkwardStrings() *rapid.Generator[string] {
	pieces := rapid.SampledFrom([]string{"a", "b", "\x00", "\xff", "eight by", strings.Repeat("long", 32)})
	return rapid.Map(rapid.SliceOfN(pieces, 0, 4), func(parts []string) string { return strings.Join(parts, "") })
}

func byKey(a, b entry) int { return strings.Compare(a.key, b.key) }

func drawRun(t *rapid.T) []entry {
	var entries []entry
	for _, key := range rapid.SliceOfN(awkwardStrings(), 0, 20).Draw(t, "keys") {
		entries = append(entries, entry{key, awkwardStrings().Draw(t, "value")})
	}
	slices.SortStableFunc(entries, byKey)
	return entries
}

func drawBlockBytes(t *rapid.T) int {
	return rapid.SampledFrom([]int{1, 60, 700, 1 << 16}).Draw(t, "blockBytes")
}

func blocksOf(entries []entry, blockBytes int) (blocks []state.Block) {
	w := state.NewWriter(blockBytes, func(b state.Block) { blocks = append(blocks, b) })
	for _, e := range entries {
		w.Add([]byte(e.key), []byte(e.value))
	}
	w.Flush()
	return blocks
}

func runOf(t fatal, memory *state.Memory, blocks ...state.Block) *state.Run {
	run := state.NewRun(memory)
	for _, b := range blocks {
		must(t, run.Append(b))
	}
	return run
}

func merge(runs ...*state.Run) *state.Merge { return state.NewMerge(runs, nil) }

func entriesOf(in *state.Merge) (entries []entry, err error) {
	for ; in.Valid(); in.Next() {
		entries = append(entries, entry{string(in.Key()), string(in.Value())})
	}
	return entries, in.Err()
}

func read(t fatal, in *state.Merge) []entry {
	t.Helper()
	entries, err := entriesOf(in)
	must(t, err)
	return entries
}

func ample() *state.Memory { return state.NewMemory(1<<40, nil) }

var errDisk = errors.New("the disk failed")

// spill is a state.Spill in memory. It panics on a block that is used after it was freed.
type spill struct {
	blocks map[uint32]state.Block
	// calls counts reads and writes, of which number failAt fails.
	calls, failAt uint32
}

func newSpill() *spill { return &spill{blocks: map[uint32]state.Block{}} }

func (s *spill) Write(b state.Block) (state.Extent, error) {
	s.calls++
	if s.calls == s.failAt {
		return state.Extent{}, errDisk
	}
	s.blocks[s.calls] = slices.Clone(b)
	return state.Extent{Pages: []uint32{s.calls}, Bytes: len(b)}, nil
}

func (s *spill) Read(e state.Extent, buf []byte) (state.Block, error) {
	s.calls++
	if s.calls == s.failAt {
		return nil, errDisk
	}
	return append(buf[:0], s.blocks[e.Pages[0]][e.From:][:e.Bytes]...), nil
}

func (s *spill) Free(e state.Extent) {
	if s.blocks[e.Pages[0]] == nil {
		panic("a block was freed twice")
	}
	delete(s.blocks, e.Pages[0])
}

func allFreed(t fatal, memory *state.Memory, disk *spill) {
	t.Helper()
	if memory.Used() != 0 || len(disk.blocks) != 0 {
		t.Fatalf("%d bytes of memory and %d spilled blocks were not freed", memory.Used(), len(disk.blocks))
	}
}
