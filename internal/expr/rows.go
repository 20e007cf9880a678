package expr

import (
	"errors"
	"fmt"
)

// MaxRowsSize bounds the rows that one record makes.
const MaxRowsSize = 256 << 20

var (
	// ErrRowsTooLarge rejects a record whose rows pass MaxRowsSize.
	ErrRowsTooLarge = fmt.Errorf("the rows that this record makes are larger than the limit of %d MiB", MaxRowsSize>>20)
	// ErrCannotHold is no fault of the record, which must be run again with its rows taken one by one.
	ErrCannotHold = errors.New("the rows that this record makes are too large to hold at once")
)

// PushedRows is an account of the rows that are pushed and not yet applied.
type PushedRows struct {
	// MostBytes, unless it is 0, is how much of them may be held.
	MostBytes int
	// Size is what they count for towards MaxRowsSize, which depends on them alone. HeldBytes is
	// what they take, which may be more or less.
	Size, HeldBytes int
	// Count is how many the record has made, the one at hand included.
	Count int64
}

// NotePushed takes the account of the rows after another has been pushed.
func (e *Env) NotePushed(size, heldBytes int) {
	e.Rows.Size, e.Rows.HeldBytes = size, heldBytes
	switch {
	case size > MaxRowsSize:
		e.Fail(ErrRowsTooLarge)
	case max(size, heldBytes) > e.Rows.MostBytes && e.Rows.MostBytes > 0:
		e.Fail(ErrCannotHold)
	}
}
