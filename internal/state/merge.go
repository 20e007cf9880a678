package state

import (
	"bytes"
	"encoding/binary"
	"math"
)

// Merge reads several runs as one, and uses them up as it goes. Equal keys come in the order of
// their runs. After an error it is no longer Valid, so check Err at the end.
//
// It is a tree of losers with offset-value codes, so that most matches compare two integers.
type Merge struct {
	_    Padding
	runs []*Run
	// losers has at i the loser of the match between the winners below 2i and 2i+1. The runs stand below those, from len(runs) on.
	losers []player
	// first has the current entry, and is runs[winner].
	first  *Run
	winner int
	valid  bool
	// repeats is set if the key is that of the entry before.
	repeats bool
	limit   []byte
	err     error
	_       Padding
}

// player is a run, with the code of its key against the key that has beaten it.
type player struct {
	code code
	run  int
}

// code tells a key from one that is no greater, by the first column of four bytes in which they differ: its number,
// counted down, its bytes, and how many it has. Of two codes against one key, the lower has the lower key.
type code uint64

const (
	columnBytes      = 4
	columnShift      = 35
	lastColumn       = 1<<(64-columnShift) - 1
	equal       code = 0
	exhausted   code = math.MaxUint64
)

// codeOf takes how many bytes key shares with the other.
func codeOf(key []byte, shared int) code {
	if shared >= len(key) {
		return equal
	}
	column := min(shared/columnBytes, lastColumn-1)
	rest := key[column*columnBytes:]
	size := min(len(rest), columnBytes)
	return code(lastColumn-column)<<columnShift | code(FirstWord(rest)>>32)<<3 | code(size)
}

// FirstWord returns the first eight bytes of b, with zeros for those that it lacks.
// It reads past the end where it may, so that no branch depends on the length.
func FirstWord(b []byte) uint64 {
	if cap(b) >= 8 {
		return binary.BigEndian.Uint64(b[:8]) &^ (math.MaxUint64 >> (8 * uint(len(b))))
	}
	var word uint64
	for i, c := range b {
		word |= uint64(c) << (56 - 8*i)
	}
	return word
}

// NewMerge merges the entries whose keys are below limit, or all if limit is nil.
func NewMerge(runs []*Run, limit []byte) *Merge {
	m := &Merge{limit: limit, runs: make([]*Run, 0, len(runs))}
	if len(runs) > 0 {
		m.err = runs[0].memory.interrupt()
	}
	for _, r := range runs {
		if !r.valid && m.err == nil {
			m.err = r.advance()
		}
		if r.valid {
			m.runs = append(m.runs, r)
		}
	}
	if len(m.runs) > 0 {
		m.losers = Apart[player](len(m.runs))[:len(m.runs)]
		m.crown(m.playBelow(1).run)
	}
	return m
}

// playBelow returns the winner of a subtree, with its code against the empty key.
func (m *Merge) playBelow(node int) player {
	if run := node - len(m.runs); run >= 0 {
		return player{codeOf(m.runs[run].key, 0), run}
	}
	a, b := m.playBelow(2*node), m.playBelow(2*node+1)
	if a.code == b.code {
		a, b = m.breakTie(a, b)
	} else if b.code < a.code {
		a, b = b, a
	}
	m.losers[node] = b
	return a
}

// breakTie compares the keys of two players with one code.
func (m *Merge) breakTie(a, b player) (winner, loser player) {
	if b.run < a.run {
		a, b = b, a
	}
	if a.code == equal || a.code == exhausted {
		return a, b
	}
	x, y := m.runs[a.run].key, m.runs[b.run].key
	from := (lastColumn - int(a.code>>columnShift)) * columnBytes
	shared := from + sharedPrefix(x[from:], y[from:])
	if shared < len(x) && (shared == len(y) || y[shared] < x[shared]) {
		a, b, y = b, a, x
	}
	b.code = codeOf(y, shared)
	return a, b
}

func (m *Merge) crown(run int) {
	m.first, m.winner = m.runs[run], run
	m.valid = m.first.valid && m.err == nil && (m.limit == nil || bytes.Compare(m.first.key, m.limit) < 0)
}

// Next moves to the next entry.
func (m *Merge) Next() {
	if err := m.first.advance(); err != nil {
		m.err = err
	}
	best := player{exhausted, m.winner}
	if m.first.valid {
		best.code = codeOf(m.first.key, m.first.shared)
	}
	losers := m.losers
	for node := uint(len(losers)+best.run) / 2; node > 0; node /= 2 {
		other := losers[node]
		if other.code == best.code {
			best, losers[node] = m.breakTie(best, other)
			continue
		}
		// Who wins cannot be predicted, so they are swapped by a mask.
		var mask int
		if other.code < best.code {
			mask = -1
		}
		codes, runs := (best.code^other.code)&code(mask), (best.run^other.run)&mask
		losers[node], best = player{other.code ^ codes, other.run ^ runs}, player{best.code ^ codes, best.run ^ runs}
	}
	m.repeats = best.code == equal
	m.crown(best.run)
}

// Valid reports whether there is a current entry.
func (m *Merge) Valid() bool { return m.valid }

// Key returns the current key, which stays valid until Next.
func (m *Merge) Key() []byte { return m.first.key }

// Value returns the current value, which stays valid until Next.
func (m *Merge) Value() []byte { return m.first.value }

// Repeats reports whether the current entry has the key of the one before it in this merge.
func (m *Merge) Repeats() bool { return m.repeats }

// At reports whether there is a current entry and it has this key.
func (m *Merge) At(key []byte) bool { return m.valid && bytes.Equal(m.first.key, key) }

// Under reports whether there is a current entry and its key starts with prefix.
func (m *Merge) Under(prefix []byte) bool { return m.valid && bytes.HasPrefix(m.first.key, prefix) }

// Err returns the error that ended the merge early.
func (m *Merge) Err() error { return m.err }

// Copy writes the remaining entries to out.
func Copy(in *Merge, out *Writer) {
	for ; in.Valid(); in.Next() {
		out.Add(in.Key(), in.Value())
	}
}
