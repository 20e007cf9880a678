package changelog

import (
	"github.com/riffle/riffle/internal/state"
)

const (
	blockBytes = 32 << 10
	// runBytes is how much is sorted at once.
	runBytes = 4 << 20
)

// sorter orders entries by key, and those of one key as they came. What outgrows its memory spills.
type sorter struct {
	recent state.Entries
	sorter state.Sorter
	runs   *state.Store
}

func newSorter(memory *state.Memory) *sorter {
	return &sorter{runs: state.NewStore(memory, blockBytes, state.Copy)}
}

func (s *sorter) add(key, value []byte) error {
	s.recent.Add(key, value)
	if s.recent.Bytes() < runBytes {
		return nil
	}
	return s.flush()
}

func (s *sorter) flush() error {
	var blocks []state.Block
	out := state.NewWriter(blockBytes, func(b state.Block) { blocks = append(blocks, b) })
	s.sorter.Each(&s.recent, func(ref state.Ref) { out.Add(s.recent.At(ref)) })
	out.Flush()
	s.recent.Reset()
	return s.runs.Add(0, blocks)
}

func (s *sorter) drain(visit func(key, value []byte) error) error {
	if err := s.flush(); err != nil {
		return err
	}
	in := s.runs.Drain(nil)
	for ; in.Valid(); in.Next() {
		if err := visit(in.Key(), in.Value()); err != nil {
			return err
		}
	}
	return in.Err()
}

func (s *sorter) close() { s.runs.Close() }
