package protobuf

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/riffle/riffle/internal/protoschema"
	"github.com/riffle/riffle/internal/record"
)

// last returns the value that counts of a field that has one, and is no message.
func (r *reader) last(f frame, index int) (o occurrence) {
	switch field, at := &f.fields[index], r.wire.chainOf(f, index).last; {
	case at != none:
		o = r.wire.occurrences[at]
	case field.Default != nil:
		o, _ = consume(0, field.wireType, field.Default) // the compiler has written it
	case field.enum != nil:
		o.bits = uint64(field.enum.Values[0].Number)
	}
	return o
}

func (r *reader) lastScalar(f frame, index int) (record.Value, error) {
	return r.scalar(&f.fields[index], r.last(f, index))
}

var errNoText = errors.New("a string is not text in the UTF-8 encoding")

// scalar returns a value that is valid until the next.
func (r *reader) scalar(field *field, o occurrence) (record.Value, error) {
	switch field.Kind {
	case protoschema.String:
		if !utf8.Valid(o.data) {
			return record.Value{}, errNoText
		}
		return record.TextOf(record.Borrow(o.data)), nil
	case protoschema.Bytes:
		r.spelling = base64.StdEncoding.AppendEncode(r.spelling[:0], o.data)
		return record.TextOf(record.Borrow(r.spelling)), nil
	case protoschema.Bool:
		return record.BoolOf(o.bits != 0), nil
	case protoschema.Enumerated:
		if name, known := field.enum.values[int32(o.bits)]; known {
			return name, nil
		}
		return record.Int(int64(int32(o.bits))), nil
	case protoschema.Double:
		return r.float(math.Float64frombits(o.bits), 64), nil
	case protoschema.Float:
		return r.float(float64(math.Float32frombits(uint32(o.bits))), 32), nil
	case protoschema.Int32, protoschema.Sfixed32:
		return record.Int(int64(int32(o.bits))), nil
	case protoschema.Uint32, protoschema.Fixed32:
		return record.Int(int64(uint32(o.bits))), nil
	case protoschema.Sint32:
		return record.Int(protowire.DecodeZigZag(o.bits & math.MaxUint32)), nil
	case protoschema.Sint64:
		return record.Int(protowire.DecodeZigZag(o.bits)), nil
	case protoschema.Uint64, protoschema.Fixed64:
		if o.bits > math.MaxInt64 {
			return r.spelled(strconv.AppendUint(r.spelling[:0], o.bits, 10)), nil
		}
	}
	return record.Int(int64(o.bits)), nil
}

// float gives what is no number as the text that the JSON form of protobuf has for it.
func (r *reader) float(f float64, bits int) record.Value {
	switch {
	case math.IsNaN(f):
		return record.TextOf("NaN")
	case math.IsInf(f, 1):
		return record.TextOf("Infinity")
	case math.IsInf(f, -1):
		return record.TextOf("-Infinity")
	case bits == 32:
		return r.spelled(strconv.AppendFloat(r.spelling[:0], f, 'e', -1, bits))
	}
	v, _ := record.Float(f) // it is finite
	return v
}

// spelled takes a number's digits, and keeps their buffer.
func (r *reader) spelled(digits []byte) record.Value {
	r.spelling = digits
	v, _ := record.ParseNumber(record.Borrow(digits), '.')
	return v.Shortest()
}

// secondsAndNanos builds a Duration as its seconds, and a Timestamp as a time. One that Riffle has no time for, such as Go's zero, is text.
func (r *reader) secondsAndNanos(f frame) error {
	const (
		nanosInSecond           = 1_000_000_000
		firstSecond, lastSecond = -62135596800, 253402300799
	)
	seconds, nanos := int64(r.last(f, 0).bits), int64(int32(r.last(f, 1).bits))
	isTime := f.form == protoschema.Timestamp
	if max(nanos, -nanos) >= nanosInSecond || nanos < 0 && (isTime || seconds > 0) || nanos > 0 && seconds < 0 && !isTime ||
		isTime && (seconds < firstSecond || seconds > lastSecond) {
		return fmt.Errorf("%d seconds and %d nanoseconds are no %s", seconds, nanos, f.Name)
	}
	if !isTime {
		digits := strconv.AppendInt(r.spelling[:0], seconds, 10)
		if seconds == 0 && nanos < 0 {
			digits = append(digits[:0], "-0"...)
		}
		point := len(digits)
		digits = strconv.AppendInt(digits, nanosInSecond+max(nanos, -nanos), 10)
		digits[point] = '.'
		r.built.Add(r.spelled(digits))
		return nil
	}
	t := time.Unix(seconds, nanos)
	if instant, fits := record.InstantOf(t); fits {
		r.built.Add(record.TimeOf(instant))
	} else {
		r.built.Add(record.TextOf(t.UTC().Format(time.RFC3339Nano)))
	}
	return nil
}
