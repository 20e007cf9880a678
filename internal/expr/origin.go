package expr

import "github.com/riffle/riffle/internal/record"

// Origin returns what `first` and `last` order the row at hand by: a list of its time, the place of its
// record, and its number among that record's rows. It is null for a record whose time is.
//
// since gives that time or, for a record that has come whole through a reduce step, the origin that it had before.
func Origin(since *Node) *Node { return &Node{Op: OpOrigin, Args: []*Node{since}} }

// OriginAt is Origin as it runs.
func OriginAt(since Eval) Eval {
	return func(e *Env) record.Value {
		if e.origin.row == e.Rows.Count && !e.origin.value.Missing() {
			return e.origin.value
		}
		before, start := since(e), len(e.draft)
		switch before.Kind() {
		case record.Null:
			return record.NullValue()
		case record.List:
			// A reduce step may copy a record into several windows, with which its rows' places start.
			const windowBytes = 2 * record.InstantBytes
			e.draft = record.AppendName(append(e.draft, before.Str()...), record.Borrow(e.Place[:min(len(e.Place), windowBytes)]))
		default:
			e.draft = record.AppendName(record.Append(e.draft, before), record.Borrow(e.Place))
		}
		e.draft = record.Append(e.draft, record.Int(e.Rows.Count))
		e.origin = rowOrigin{record.ListOf(e.Keep(e.draft[start:])), e.Rows.Count}
		e.drop(start)
		return e.origin.value
	}
}

// rowOrigin is the origin of one of a record's rows, which several aggregates may ask for.
type rowOrigin struct {
	value record.Value
	row   int64
}
