package task

import (
	"bytes"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
	"github.com/riffle/riffle/internal/wire"
)

// rowSets marks the first and the last row of each window in one release, or of all of it where a marker has made that.
type rowSets struct {
	// marks is unset for a job whose rows each stand alone. Otherwise those of a set agree in the first keyBytes of their keys.
	marks    bool
	keyBytes int
	// open is set once a set has had a row, and key is then what its rows agree in.
	open bool
	key  []byte
	// held is the row at hand, which must outlast the look at the next.
	held []byte
}

func newRowSets(graph *dataflow.Graph) rowSets {
	if graph.ResultsHaveWindows {
		return rowSets{marks: true, keyBytes: windows.KeyBytes}
	}
	return rowSets{marks: graph.WaitsForMarker()}
}

// pass takes the result that has been made of in's row, and moves on to the next.
func (s *rowSets) pass(r *wire.Result, in *state.Merge) error {
	s.held = append(s.held[:0], r.Data...)
	r.Data, r.Starts = s.held, s.marks && !s.open
	if r.Starts {
		s.key = append(s.key[:0], in.Key()[:s.keyBytes]...)
	}
	in.Next()
	s.open = in.Valid() && bytes.HasPrefix(in.Key(), s.key)
	r.Ends = s.marks && !s.open
	return in.Err()
}
