package format

import (
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/hint"
)

// Peers are the other sources of an input. A column that one of them has is null in a table that lacks it.
type Peers interface {
	// Columns returns the names that they have. It may read the start of each.
	Columns() []string
	// Unread reports whether one is left whose names cannot be known before its turn.
	Unread() bool
}

// Among gives the splitter its source's peers.
func (s *Splitter) Among(p Peers) { s.source.peers = p }

// Header returns a table's names, once Next has found them.
func (s *Splitter) Header() []string { return s.source.Dialect.Header }

// Lacking returns the mismatch that was let pass for the sake of the peers, or nil.
func (s *Splitter) Lacking() *MismatchError { return s.source.lacking }

// PeerColumns returns the names that the source's peers are known to have.
func (s *Source) PeerColumns() []string {
	if s.peers == nil {
		return nil
	}
	return s.peers.Columns()
}

// Excuse returns nil, and leaves a note, if the peers have or may have the columns that e misses.
func (s *Source) Excuse(e *MismatchError) error {
	if s.peers == nil {
		return e
	}
	if err := e.Despite(s.peers.Columns()); err != nil && !s.peers.Unread() {
		return err
	}
	s.lacking = e
	s.NoteAbsent(e)
	return nil
}

// NoteAbsent tells that the columns which e misses are null.
func (s *Source) NoteAbsent(e *MismatchError) {
	for _, name := range e.Missing {
		text := fmt.Sprintf("no column %q, so it is null", name)
		if near, ok := hint.Nearest(name, e.Columns); ok {
			text += fmt.Sprintf("; if %q is the same column, rename it", near)
		}
		s.Note(text)
	}
}

// Despite returns the mismatch that is left if these columns are there too, or nil.
func (e *MismatchError) Despite(columns []string) error {
	rest := *e
	rest.Missing, rest.nearby = missingFrom(slices.Concat(e.Columns, columns), e.projection), columns
	if rest.Missing == nil {
		return nil
	}
	return &rest
}
