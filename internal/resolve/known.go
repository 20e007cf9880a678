package resolve

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/value"
	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/plan"
)

// checkKnown refuses a field that no record of an input can have, where the job fixes their fields. Otherwise it would be null in silence.
func checkKnown(in *plan.Input, readings [][]string) (err error) {
	for _, path := range readings {
		// The last reading is the plainest.
		if err = checkPath(in, path); err == nil {
			break
		}
	}
	return err
}

// checkTypes is checkKnown for the fields under `types`.
func (r *Resolver) checkTypes(in *plan.Input) {
	for _, name := range slices.Sorted(maps.Keys(in.TypesAt)) {
		if err := checkPath(in, strings.Split(name, ".")); err != nil {
			r.Fail(in.TypesAt[name], "%v", err)
		}
	}
}

func checkPath(in *plan.Input, path []string) error {
	tokens := in.Live.TokenNames()
	switch {
	// A bucket is JSON, and any other format has had its mistake.
	case slices.Contains(tokens, path[0]) || in.Live.Bucket != "":
	case in.Format == format.Value && path[0] != value.Field:
		return errUnknown(path[0], append(tokens, value.Field), "records of the format `value` have")
	case in.Proto != nil:
		part, message := in.Proto.Lacks(path)
		if message == nil {
			return nil
		}
		if part != path[0] {
			tokens = nil
		}
		return errUnknown(part, append(tokens, message.Names()...), message.Name+" has")
	}
	return nil
}

func errUnknown(name string, known []string, whatHas string) error {
	advice := hint.DidYouMean(name, known)
	if advice == "" && known != nil {
		advice = "; " + whatHas + " " + strings.Join(known, ", ")
	}
	return fmt.Errorf("unknown field %q%s", name, advice)
}
