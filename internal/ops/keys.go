package ops

import (
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
)

// appendKeyParts writes a record's key twice: to place as the value under which it meets the keys
// that it may match, and to spelled as it is.
//
// Keys match as `==` has it, which is not transitive: the text "7" matches 7, and 7 matches 7.0,
// but "7" does not match 7.0. So records meet under their keys' numeric values, and are matched there.
func appendKeyParts(place, spelled []byte, parts []expr.Eval, env *expr.Env) (_, _ []byte) {
	for _, part := range parts {
		v := part(env)
		place, spelled = record.Append(place, normalizedKey(v)), record.Append(spelled, v)
	}
	return place, spelled
}

func normalizedKey(v record.Value) record.Value {
	switch v.Kind() {
	case record.Time:
		return record.TimeOf(v.Instant())
	case record.Text:
		if n, ok := record.ParseNumber(v.Str(), '.'); ok {
			return n.Shortest()
		}
	}
	return v.Shortest()
}

// keysMatch compares two lists of encoded key parts. Null matches nothing.
func keysMatch(a, b string) bool {
	for a != "" {
		var x, y record.Value
		x, a = record.Decode(a)
		y, b = record.Decode(b)
		if x.IsNull() || !expr.Equal(x, y) {
			return false
		}
	}
	return true
}
