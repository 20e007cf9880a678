package state

import (
	"bytes"
	"cmp"
	"slices"
)

// The bounds on how many runs of one size a store lets pile up before it merges them.
const leastFanIn, mostFanIn = 4, 64

// Fold rewrites entries more compactly, and must leave what they finally yield as it is.
type Fold func(in *Merge, out *Writer)

// Store gathers sorted runs from several senders, and reads them back as one.
// Entries of one sender with equal keys keep their order.
type Store struct {
	memory     *Memory
	blockBytes int
	fold       Fold
	runs       []*tier
	// largestBytes is the size of the largest block so far, or blockBytes.
	largestBytes int
}

// tier is a run with what the store knows of it.
type tier struct {
	*Run
	// level counts the merges that the run's entries have been through.
	level int
	// sender may extend the run with keys from last on, if level is 0.
	sender int
	last   []byte
}

// NewStore returns an empty store.
func NewStore(memory *Memory, blockBytes int, fold Fold) *Store {
	return &Store{memory: memory, blockBytes: blockBytes, fold: fold, largestBytes: blockBytes}
}

// Add keeps blocks, which form one run.
func (s *Store) Add(sender int, blocks []Block) error {
	if len(blocks) == 0 {
		return nil
	}
	first, last, err := bounds(blocks)
	if err != nil {
		return err
	}
	s.runs = slices.DeleteFunc(s.runs, func(t *tier) bool { return len(t.blocks) == 0 })
	t := s.extendable(sender, first)
	if t == nil {
		t = &tier{Run: NewRun(s.memory), sender: sender}
		s.runs = append(s.runs, t)
	}
	t.last = last
	for _, b := range blocks {
		s.largestBytes = max(s.largestBytes, len(b))
		if err := t.Append(b); err != nil {
			return err
		}
	}
	fanIn := s.fanIn()
	for n := len(s.runs); n >= fanIn && s.runs[n-fanIn].level == s.runs[n-1].level; n = len(s.runs) {
		if err := s.compact(n - fanIn); err != nil {
			return err
		}
	}
	return nil
}

// fanIn is lower where entries are larger than blocks, since a merge holds one of each run.
func (s *Store) fanIn() int {
	const shareOfBudget = 8
	mergeBytes := max(s.memory.limitBytes/shareOfBudget, mostFanIn*int64(s.blockBytes))
	return int(min(max(mergeBytes/int64(max(s.largestBytes, 1)), leastFanIn), mostFanIn))
}

// extendable returns the sender's latest run, if a run that starts at first can follow it.
// So a sender whose output is in order costs one run and no merging, however much it sends.
func (s *Store) extendable(sender int, first []byte) *tier {
	for _, t := range slices.Backward(s.runs) {
		if t.level > 0 {
			break
		}
		if t.sender == sender {
			// An equal key starts a new run, so that repeats of one key get folded.
			if bytes.Compare(first, t.last) > 0 {
				return t
			}
			break
		}
	}
	return nil
}

// compact folds the runs from an index on into one.
func (s *Store) compact(from int) error {
	merged := &tier{Run: NewRun(s.memory), level: s.runs[from].level + 1}
	in := NewMerge(runsOf(s.runs[from:]), nil)
	err := merged.Write(s.blockBytes, func(out *Writer) { s.fold(in, out) })
	for _, t := range s.runs[from:] {
		t.Close()
	}
	s.runs = append(s.runs[:from], merged)
	return cmp.Or(in.Err(), err)
}

func runsOf(tiers []*tier) []*Run {
	runs := make([]*Run, len(tiers))
	for i, t := range tiers {
		runs[i] = t.Run
	}
	return runs
}

// Drain returns a merge that takes out the entries with keys below limit, or all if it is nil.
func (s *Store) Drain(limit []byte) *Merge { return NewMerge(runsOf(s.runs), limit) }

// Peek returns a merge of all entries that leaves them in the store.
func (s *Store) Peek() *Merge { return s.PeekBelow(nil) }

// PeekBelow is Peek for the entries that Drain would take out.
func (s *Store) PeekBelow(limit []byte) *Merge {
	views := runsOf(s.runs)
	for i, r := range views {
		views[i] = r.View(nil)
	}
	return NewMerge(views, limit)
}

// Bytes returns the size of what the store holds, spilled or not.
func (s *Store) Bytes() (total int64) {
	for _, t := range s.runs {
		total += t.Bytes()
	}
	return total
}

// Close frees what is left.
func (s *Store) Close() {
	for _, t := range s.runs {
		t.Close()
	}
	s.runs = nil
}
