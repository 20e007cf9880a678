package protobuf

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/protoschema"
	"github.com/riffle/riffle/internal/record"
)

// maxBuiltBytes bounds a record with the names and the zeros that its bytes leave out.
const maxBuiltBytes = 8 * format.MaxRecordBytes

var errTooLarge = fmt.Errorf("with its fields' names, the record is larger than the limit of %s", format.DescribeBytes(maxBuiltBytes))

// reader reads one message as a record. It does not look inside a field that the job does not read.
type reader struct {
	format.BareScanner
	// root is nil if the job has no definitions. wanted has the indexes of the fields that the job reads.
	root       *messageType
	wanted     []int
	projection *record.Projection
	types      format.Caster

	wire  scanner
	built format.Builder
	// spelling holds the last value that had to be spelled.
	spelling []byte
}

func newReader(o *format.Options) format.Reader {
	r := &reader{BareScanner: format.BareScanner{Scanner: &format.DocumentScanner{Walker: &walker{}, Binary: true}},
		projection: o.Projected(), types: format.NewCaster(o), built: format.Builder{KeepsRepeats: true}}
	if o.Proto == nil {
		return r
	}
	r.root = link(o.Proto)
	for i, f := range r.root.fields {
		if format.ReadsField(r.projection, f.Name) {
			r.wanted = append(r.wanted, i)
		}
	}
	return r
}

// Names returns none for a Struct.
func (r *reader) Names() []string {
	if r.root == nil || r.root.IsOpen() {
		return []string{}
	}
	return r.root.Names()
}

func (r *reader) Decode(text string, row []record.Value) error {
	if r.root == nil {
		return errNoSchema
	}
	if !r.IsBare {
		length, size, err := cutLength(text)
		if err != nil || size == 0 || length != int64(len(text)-size) {
			return cmp.Or(err, errCutOff)
		}
		text = text[size:]
	}
	r.built.Reset()
	r.wire.close(frame{})
	// Nothing writes to the bytes.
	whole := r.wire.push(occurrence{data: unsafe.Slice(unsafe.StringData(text), len(text))})
	if err := r.record(whole); err != nil {
		return err
	}
	format.Project(r.projection, r.built.Since(0), row)
	return r.types.Apply(row)
}

func (r *reader) record(whole int32) error {
	if r.root.IsOpen() {
		return r.message(r.root, whole, 0)
	}
	f, err := r.wire.open(r.root, whole)
	if err != nil {
		return err
	}
	object := r.built.BeginObject()
	for _, i := range r.wanted {
		r.built.Name(f.fields[i].Name)
		if err := r.field(f, i, 1); err != nil {
			return format.FieldError(f.fields[i].Name, err)
		}
	}
	r.built.EndObject(object)
	return nil
}

// message builds the one that some occurrences make together, inside depth lists and objects.
func (r *reader) message(m *messageType, first int32, depth int) error {
	f, err := r.wire.open(m, first)
	defer r.wire.close(f)
	switch {
	case err != nil:
		return err
	case r.built.Len() > maxBuiltBytes:
		return errTooLarge
	case m.form == protoschema.Timestamp || m.form == protoschema.Duration:
		return r.secondsAndNanos(f)
	case m.form == protoschema.Wrapper:
		return r.field(f, 0, depth)
	case m.form == protoschema.Choice:
		return r.choice(f, depth)
	case depth >= record.MaxDepth:
		return format.ErrTooDeep
	}
	object := r.built.BeginObject()
	for i := range m.fields {
		r.built.Name(m.fields[i].Name)
		if err := r.field(f, i, depth+1); err != nil {
			return err
		}
	}
	r.built.EndObject(object)
	return nil
}

func (r *reader) choice(f frame, depth int) error {
	for i := range f.fields {
		if r.wire.chainOf(f, i).first != none {
			return r.field(f, i, depth)
		}
	}
	r.built.Add(record.NullValue())
	return nil
}

func (r *reader) field(f frame, index, depth int) error {
	field, found := &f.fields[index], *r.wire.chainOf(f, index)
	switch {
	case field.Label >= protoschema.Repeated && depth >= record.MaxDepth:
		return format.ErrTooDeep
	case field.Label == protoschema.Repeated:
		return r.list(field, found.first, depth+1)
	case field.Label == protoschema.Map:
		return r.entries(field.message, found.first, depth+1)
	case found.first == none && field.Label == protoschema.Optional && field.Default == nil:
		r.built.Add(record.NullValue())
		return nil
	case field.message != nil:
		return r.message(field.message, found.first, depth)
	}
	v, err := r.lastScalar(f, index)
	r.built.Add(v)
	return err
}

// alone returns an occurrence like another, which none follows. It lasts until its message is closed.
func (r *reader) alone(at int32) int32 { return r.wire.push(r.wire.occurrences[at]) }

func (r *reader) list(field *field, first int32, depth int) (err error) {
	r.built.BeginList()
	for at := first; at != none && err == nil; at = r.wire.occurrences[at].next {
		switch o := r.wire.occurrences[at]; {
		case field.message != nil:
			err = r.message(field.message, r.alone(at), depth)
		case o.wireType != field.wireType:
			err = r.packed(field, o.data)
		default:
			err = r.element(field, o)
		}
	}
	r.built.EndList()
	return err
}

func (r *reader) packed(field *field, data []byte) error {
	for len(data) > 0 {
		o, size := consume(0, field.wireType, data)
		if size < 0 {
			return fmt.Errorf("the packed list %q is cut off", field.Name)
		}
		if err := r.element(field, o); err != nil {
			return err
		}
		data = data[size:]
	}
	return nil
}

func (r *reader) element(field *field, o occurrence) error {
	if r.built.Len() > maxBuiltBytes {
		return errTooLarge
	}
	v, err := r.scalar(field, o)
	r.built.Add(v)
	return err
}

type mapEntry struct {
	key string
	at  int32
}

// entries builds a map as an object in the order of its keys' text, since writers send them in any order.
func (r *reader) entries(entry *messageType, first int32, depth int) error {
	var all []mapEntry
	for at := first; at != none; at = r.wire.occurrences[at].next {
		own := r.alone(at)
		f, err := r.wire.open(entry, own)
		if err != nil {
			return err
		}
		key, err := r.lastScalar(f, 0)
		if err != nil {
			return err
		}
		all = append(all, mapEntry{keyText(key), own})
		r.wire.close(f)
	}
	slices.SortStableFunc(all, func(a, b mapEntry) int { return cmp.Compare(a.key, b.key) })
	object := r.built.BeginObject()
	for i, e := range all {
		if i+1 < len(all) && all[i+1].key == e.key {
			continue
		}
		f, _ := r.wire.open(entry, e.at) // it has been opened before
		r.built.Name(e.key)
		if err := r.field(f, 1, depth); err != nil {
			return err
		}
		r.wire.close(f)
	}
	r.built.EndObject(object)
	return nil
}

func keyText(key record.Value) string {
	if key.Kind() == record.Text {
		return key.Str()
	}
	return key.String()
}
