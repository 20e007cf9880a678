package ops

import (
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// canonicalWriter gives one form to the records that `distinct: all` takes for one. The zero canonicalWriter is ready.
type canonicalWriter struct{ fields []field }

type field struct {
	name  string
	value record.Value
}

// append encodes v with the fields of its objects sorted and their nulls left out,
// since neither the order of fields nor a missing one makes a record another.
func (w *canonicalWriter) append(dst []byte, v record.Value) []byte {
	switch v.Kind() {
	case record.List:
		dst = append(dst, record.BeginList)
		for element := range v.Elements() {
			dst = w.append(dst, element)
		}
	case record.Object:
		start := len(w.fields)
		for name, value := range v.Fields() {
			if !value.IsNull() {
				w.fields = append(w.fields, field{name, value})
			}
		}
		fields := w.fields[start:]
		slices.SortFunc(fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
		dst = append(dst, record.BeginObject)
		for _, f := range fields {
			dst = w.append(record.AppendName(dst, f.name), f.value)
		}
		w.fields = w.fields[:start]
	default:
		return record.AppendKey(dst, v)
	}
	return append(dst, record.End)
}
