package msgpack

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// reader reads one MessagePack map as a record. A field that the job does not read may hold
// what Riffle has no value for.
type reader struct {
	format.DocumentScanner
	projection *record.Projection
	types      format.Caster
	built      format.Builder
	// rest is what is left of the record.
	rest string
	// spelling holds the last number that had to be spelled to be read.
	spelling []byte
}

func newReader(o *format.Options) format.Reader {
	return &reader{DocumentScanner: format.DocumentScanner{Walker: &walker{}, Binary: true},
		projection: o.Projected(), types: format.NewCaster(o)}
}

func (r *reader) Decode(s string, row []record.Value) error {
	if h, _ := readHeader(s); !h.isMap() {
		return errors.New("a record must be a MessagePack map")
	}
	r.rest = s
	r.built.Reset()
	if err := r.value(0, true); err != nil {
		return err
	}
	format.Project(r.projection, r.built.Since(0), row)
	return r.types.Apply(row)
}

// Names returns nil, since each record names its own fields.
func (*reader) Names() []string { return nil }

func (r *reader) next() (h header, payload string, err error) {
	if h, err = readHeader(r.rest); err != nil {
		return h, "", err
	}
	if h.size == 0 || h.payload > int64(len(r.rest)-h.size) {
		return h, "", errTruncated
	}
	payload, r.rest = r.rest[h.size:][:h.payload], r.rest[h.size:][h.payload:]
	return h, payload, nil
}

// value reads a value that lies inside depth others, and encodes it if it is wanted.
func (r *reader) value(depth int, wanted bool) error {
	h, payload, err := r.next()
	switch {
	case err != nil:
		return err
	case !h.isMap() && !h.isArray():
		if wanted {
			var v record.Value
			v, err = r.scalar(h.code, payload)
			r.built.Add(v)
		}
		return err
	case depth >= record.MaxDepth:
		return format.ErrTooDeep
	case wanted && h.isMap():
		return r.fields(h.members/2, depth)
	case wanted:
		r.built.BeginList()
		defer r.built.EndList()
	}
	for range h.members {
		if err := r.value(depth+1, wanted); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) fields(count int64, depth int) error {
	object := r.built.BeginObject()
	for range count {
		name, err := r.key()
		if err != nil {
			return err
		}
		wanted := depth > 0 || format.ReadsField(r.projection, name)
		if wanted {
			r.built.Name(name)
		}
		if err := r.value(depth+1, wanted); err != nil {
			if depth == 0 {
				return format.FieldError(name, err)
			}
			return err
		}
	}
	r.built.EndObject(object)
	return nil
}

func (r *reader) key() (string, error) {
	h, payload, err := r.next()
	if err != nil {
		return "", err
	}
	if h.isMap() || h.isArray() {
		return "", errors.New("a MessagePack key must not be a map or an array")
	}
	key, err := r.scalar(h.code, payload)
	if key.Kind() == record.Text {
		return key.Str(), err
	}
	return key.String(), err
}

func (r *reader) scalar(code byte, payload string) (record.Value, error) {
	switch {
	case msgpcode.IsFixedNum(code):
		return record.Int(int64(int8(code))), nil
	case msgpcode.IsString(code) || msgpcode.IsBin(code):
		if !utf8.ValidString(payload) {
			return record.Value{}, errors.New("the bytes are not text in the UTF-8 encoding")
		}
		return record.TextOf(payload), nil
	case msgpcode.IsExt(code):
		return readTime(int8(payload[0]), payload[1:])
	case code == msgpcode.Nil:
		return record.NullValue(), nil
	case code == msgpcode.False || code == msgpcode.True:
		return record.BoolOf(code == msgpcode.True), nil
	}
	return r.number(code, bigEndian(payload), len(payload))
}

func (r *reader) number(code byte, bits uint64, size int) (record.Value, error) {
	switch {
	case code == msgpcode.Float:
		r.spelling = strconv.AppendFloat(r.spelling[:0], float64(math.Float32frombits(uint32(bits))), 'e', -1, 32)
	case code == msgpcode.Double:
		r.spelling = strconv.AppendFloat(r.spelling[:0], math.Float64frombits(bits), 'e', -1, 64)
	case code >= msgpcode.Int8:
		unused := 64 - 8*size
		return record.Int(int64(bits<<unused) >> unused), nil
	case bits <= math.MaxInt64:
		return record.Int(int64(bits)), nil
	default:
		r.spelling = strconv.AppendUint(r.spelling[:0], bits, 10)
	}
	v, ok := record.ParseNumber(record.Borrow(r.spelling), '.')
	if !ok {
		return v, fmt.Errorf("%s is not a number", r.spelling)
	}
	return v.Shortest(), nil
}

// readTime reads the timestamp extension, in each of its three sizes.
func readTime(extension int8, s string) (record.Value, error) {
	const timestamp, secondsBits = -1, 34
	var t time.Time
	switch {
	case extension != timestamp || len(s) != 4 && len(s) != 8 && len(s) != 12:
		return record.Value{}, fmt.Errorf("the MessagePack extension %d is not a timestamp", extension)
	case len(s) == 12:
		t = time.Unix(int64(bigEndian(s[4:])), int64(bigEndian(s[:4])))
	default:
		t = time.Unix(int64(bigEndian(s)&(1<<secondsBits-1)), int64(bigEndian(s)>>secondsBits))
	}
	instant, ok := record.InstantOf(t)
	if !ok {
		return record.Value{}, errors.New("the time is outside the years 1678 to 2261")
	}
	return record.TimeOf(instant), nil
}
