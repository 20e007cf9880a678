// Package agg has the aggregate functions, each as an accumulator.
//
// Any split or order of the input gives the same result. Merging a partial twice counts it twice.
// Nothing here does I/O.
package agg

import (
	"iter"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// Accumulator holds one aggregate's partials, for groups numbered from 0.
type Accumulator interface {
	// Grow adds a group with no values.
	Grow()
	// Cells returns what adds values in a combiner, in place of the accumulator, which must have no groups.
	// Its cells lie at an offset in each row, and have so many bytes.
	Cells(offset int) (_ Cells, bytes int)
	// Append writes a group's partial, which is part of the stored format.
	Append(dst []byte, group int) []byte
	// Merge adds the partial that src starts with, and returns the rest.
	Merge(group int, src []byte) []byte
	// Read takes the next distinct value of a series, after all partials. There is then only the group 0.
	Read(encoded []byte, count int64)
	// ReadAll takes a whole series that is not empty, in place of Read. It looks at no more values than it must.
	ReadAll(series Series)
	Result(group int) (record.Value, error)
	// Reset drops all groups.
	Reset()
	Bytes() int
}

// Series is the distinct values of an argument, in order, with their counts.
type Series interface {
	Ranked
	Distinct() int64
	All() iter.Seq2[[]byte, int64]
}

// Retractor is an Accumulator that can take a value out again, and then gives what it would have without it.
type Retractor interface {
	// Load leaves one group, which has the partial that src starts with, or no values if src is empty. It returns the rest.
	Load(src []byte) []byte
	// Change adds a value that is not null to a group if times is 1, and takes it out if that is -1.
	Change(group int, v *record.Value, times int64)
}

// partials is the part of an Accumulator that keeps a T for each group, and reads no series.
type partials[T any] struct{ state.Column[T] }

func (*partials[T]) Read([]byte, int64) {}
func (*partials[T]) ReadAll(Series)     {}

// addEach is adder.Add for a function that takes one row at a time.
func addEach(groups []uint32, args, seconds []record.Value, add func(group int, v, second record.Value)) {
	for row, group := range groups {
		if !args[row].IsNull() && !seconds[row].IsNull() {
			add(int(group), args[row], seconds[row])
		}
	}
}
