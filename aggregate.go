package riffle

import (
	"math/rand/v2"

	"github.com/riffle/riffle/internal/extension"
)

// Accumulator is the state of an aggregate for some of a group's values. A is its own type, which is
// mostly a pointer. One goroutine uses it at a time.
//
// Any order of the values, and any way to divide them among accumulators that are then merged, must
// give the same result. Adding floats does not: see [CheckAggregate].
type Accumulator[A, In, Out any] interface {
	// Add takes the arguments for one record, as a [Function] does.
	Add(In) error
	// Merge takes in all that another has taken. That one is not used again.
	Merge(other A)
	// Result gives the aggregate's value. It is not called for a group with no values, which gives null.
	Result() (Out, error)
	// MarshalBinary encodes the state, and leaves it as it is. A deployed job stores these bytes,
	// so later builds of the program must be able to read them.
	MarshalBinary() ([]byte, error)
	// UnmarshalBinary restores the state into a fresh accumulator.
	UnmarshalBinary([]byte) error
}

// Aggregate makes a function for the values of an aggregate step. It is combined where records are
// read, as sum is, so that only the accumulators travel. fresh returns one that has no values.
//
// Each value is first added to a fresh accumulator, and a failure there rejects its record. So fresh
// should be cheap. Any other failure rejects the group's row.
func Aggregate[A Accumulator[A, In, Out], In, Out any](name string, fresh func() A) Extension {
	return Extension{extension.NewAggregate[A, In, Out](name, fresh)}
}

// CheckAggregate is for tests. It adds the values in hundreds of orders and groupings, encoding and
// merging as a job does, and returns an error that shows the first way to give another result.
// It tries the same ways every time.
func CheckAggregate[A Accumulator[A, In, Out], In, Out any](fresh func() A, values []In) error {
	return extension.CheckLaws[A, In, Out](fresh, values, rand.New(rand.NewPCG(1, 2)))
}
