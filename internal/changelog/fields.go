package changelog

import (
	"bytes"
	"strings"

	"github.com/riffle/riffle/internal/format/json"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// Fields finds some fields in rows of JSON. It belongs to one goroutine.
type Fields struct {
	names  []string
	reader *json.RowReader
	values []record.Value
	key    []byte
}

// NewFields returns a finder of the named fields. Unless a row has a field of that very name, one with dots is a path.
func NewFields(names []string) *Fields {
	return &Fields{names: names, reader: json.NewRowReader(), values: make([]record.Value, len(names))}
}

// Values returns a row's, which are valid until the next call. A field that it lacks is null.
func (f *Fields) Values(row []byte) []record.Value {
	clear(f.values)
	if len(f.names) == 0 {
		return f.values
	}
	if read, ok := f.reader.Read(record.Borrow(bytes.TrimSuffix(row, []byte("\n")))); ok {
		read.Each(func(name string, v record.Value) {
			for i, wanted := range f.names {
				if name == wanted {
					f.values[i] = v
				} else if path, inside := strings.CutPrefix(wanted, name); inside && path[0] == '.' && f.values[i].IsNull() {
					f.values[i] = valueAt(v, path[1:])
				}
			}
		})
	}
	return f.values
}

func valueAt(v record.Value, path string) record.Value {
	for name := range strings.SplitSeq(path, ".") {
		v = v.Field(name)
	}
	return v
}

// Key returns the key that the fields make of a row, or why a bucket cannot store that.
func (f *Fields) Key(row []byte) (string, error) {
	f.key = wire.AppendRowKey(f.key[:0], f.Values(row))
	return string(f.key), wire.CheckRowKey(record.Borrow(f.key))
}
