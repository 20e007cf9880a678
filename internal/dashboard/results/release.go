package results

import (
	"time"

	"github.com/riffle/riffle/internal/record"
)

// No message parts the rows of one marker from those of the next. A pause does, unless so many
// have come that the publisher may have had to wait. So does a row that the plan rules out for the release at hand.
const (
	releasePause = time.Second
	unbrokenRows = 256
	// maxSeen bounds the labels that a release remembers.
	maxSeen = 10_000
)

// release is what has come of the rows that a marker or a window has released.
type release struct {
	rows   int
	stored record.Instant
	// seen has the labels of unique rows, or for ranked ones their values of the schema's within.
	seen map[string]bool
	// within is the last row's, and ranks counts the rows that share it.
	within string
	ranks  int
	order  record.Value
}

// begins takes the next row, and reports whether that is the first of a release.
func (r *release) begins(s *schema, label, within string, order record.Value, stored record.Instant) bool {
	if s.order == "" || !order.IsNumber() {
		order = record.Value{}
	}
	begins := r.rows == 0 || r.rows < unbrokenRows && stored-r.stored >= record.Instant(releasePause) || r.rulesOut(s, label, within, order)
	if begins {
		*r = release{seen: map[string]bool{}, within: within}
	}
	seen := label
	if s.ranked {
		seen = within
	}
	if len(r.seen) < maxSeen && len(seen) < maxTextBytes {
		r.seen[seen] = true
	}
	if within != r.within {
		r.ranks = 0
	}
	r.rows, r.ranks, r.stored, r.within, r.order = r.rows+1, r.ranks+1, stored, within, order.Clone()
	return begins
}

func (r *release) rulesOut(s *schema, label, within string, order record.Value) bool {
	switch {
	case !s.ranked:
		return s.unique && r.seen[label]
	case within != r.within:
		return r.seen[within]
	case r.ranks == s.most:
		return true
	case order.IsNull() || r.order.IsNull():
		return false
	case s.descending:
		return record.CompareNumbers(order, r.order) > 0
	}
	return record.CompareNumbers(order, r.order) < 0
}
