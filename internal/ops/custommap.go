package ops

import (
	"fmt"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/record"
)

var errCustomRows = fmt.Errorf("its rows for this record are larger than the limit of %d MiB", expr.MaxBuiltBytes>>20)

// CustomMap makes the rows that a user's map step emits, with their values in slots. They go on only
// once the user's code has returned, so that it neither sees nor is blamed for what follows.
func CustomMap(site *extension.Site, slots []record.Slot) Step {
	return func(next Run) Run {
		return func(e *Env) {
			in := site.Input(&e.Env)
			if e.Err() != nil {
				return
			}
			var values []byte
			var rows int
			err := site.Map(site.With(in.Str()), func(row []byte) error {
				values = append(values, row...)
				rows++
				if len(values)+rows > expr.MaxBuiltBytes {
					return errCustomRows
				}
				return nil
			})
			if err != nil {
				site.Fail(&e.Env, err)
			}
			for rest := record.Borrow(values); rows > 0 && e.Poll(); rows-- {
				for _, slot := range slots {
					e.Slots[slot], rest = record.Decode(rest)
				}
				next(e)
			}
		}
	}
}
