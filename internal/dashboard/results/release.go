package results

import (
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/record"
)

const (
	releasePause = time.Second
	// unbrokenRows is how many the publisher sends before it may have to wait.
	unbrokenRows = 256
	// maxSeen bounds the keys that a release remembers.
	maxSeen = 10_000
)

// release is what has come of the rows that one marker, or the end of one window, has let out.
//
// No message parts those from the next, and after a marker the same window can come again. So a release
// ends before a row that the plan rules out for it, or at a pause that the publisher had no cause for.
type release struct {
	rows   int
	stored record.Instant
	// seen has the keys of unique rows, or for ranked ones their values of the schema's within.
	seen map[uint64]bool
	// These are of the last row. ranks counts the rows that share its within.
	keys   []record.Value
	within uint64
	order  record.Value
	ranks  int
}

// ordering has the values of a row's fields that decide its place.
type ordering struct {
	keys, within []record.Value
	order        record.Value
}

// begins takes the next row, and reports whether that is the first of a release.
func (r *release) begins(s *schema, row ordering, stored record.Instant) bool {
	begins, within := r.rows == 0 || r.rulesOut(s, row), digest(row.within)
	if stored-r.stored >= record.Instant(releasePause) {
		startsOver := s.unique && !s.ranked && slices.CompareFunc(row.keys, r.keys, record.Compare) < 0
		begins = begins || startsOver || s.grouping == ByRelease && r.rows < unbrokenRows
	}
	if begins {
		*r = release{seen: map[uint64]bool{}}
	}
	if within != r.within {
		r.ranks = 0
	}
	switch {
	case len(r.seen) == maxSeen:
	case s.ranked:
		r.seen[within] = true
	case s.unique:
		r.seen[digest(row.keys)] = true
	}
	r.rows, r.ranks, r.stored, r.within, r.order, r.keys = r.rows+1, r.ranks+1, stored, within, row.order.Clone(), r.keys[:0]
	for _, key := range row.keys {
		r.keys = append(r.keys, key.Clone())
	}
	return begins
}

func (r *release) rulesOut(s *schema, row ordering) bool {
	switch within := digest(row.within); {
	case !s.ranked:
		return s.unique && r.seen[digest(row.keys)]
	case within != r.within:
		return r.seen[within]
	case r.ranks == s.most:
		return true
	case s.order == "" || !row.order.IsNumber() || !r.order.IsNumber():
		return false
	case s.descending:
		return record.CompareNumbers(row.order, r.order) > 0
	}
	return record.CompareNumbers(row.order, r.order) < 0
}

func digest(values []record.Value) uint64 {
	var spelled []byte
	for _, v := range values {
		spelled = append(record.AppendJSON(spelled, v), ',')
	}
	return xxhash.Sum64(spelled)
}
