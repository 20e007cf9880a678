package protobuf_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/riffle/riffle/internal/record"
)

// The reader's plain twin takes a message that the library has decoded.

func twinOfMessage(m protoreflect.Message) record.Value {
	fields := m.Descriptor().Fields()
	switch m.Descriptor().FullName() {
	case "google.protobuf.Timestamp":
		t := time.Unix(m.Get(fields.Get(0)).Int(), m.Get(fields.Get(1)).Int())
		if instant, fits := record.InstantOf(t); fits {
			return record.TimeOf(instant)
		}
		return record.TextOf(t.UTC().Format(time.RFC3339Nano))
	case "google.protobuf.Duration":
		seconds := new(big.Rat).Add(big.NewRat(m.Get(fields.Get(0)).Int(), 1), big.NewRat(m.Get(fields.Get(1)).Int(), 1e9))
		return number(seconds.FloatString(9))
	case "google.protobuf.DoubleValue", "google.protobuf.Struct", "google.protobuf.ListValue":
		return twinOfField(m, fields.Get(0))
	case "google.protobuf.Value":
		if set := m.WhichOneof(m.Descriptor().Oneofs().Get(0)); set != nil {
			return twinOfField(m, set)
		}
		return record.NullValue()
	}
	var object []byte
	for i := range fields.Len() {
		object = record.AppendField(object, string(fields.Get(i).Name()), twinOfField(m, fields.Get(i)))
	}
	return record.ObjectOf(string(object))
}

func twinOfField(m protoreflect.Message, f protoreflect.FieldDescriptor) record.Value {
	var members []byte
	v := m.Get(f)
	switch {
	case f.IsMap():
		entries := map[string]record.Value{}
		for key, value := range v.Map().Range {
			entries[key.String()] = twinOfValue(f.MapValue(), value)
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			members = record.AppendField(members, key, entries[key])
		}
		return record.ObjectOf(string(members))
	case f.IsList():
		for i := range v.List().Len() {
			members = record.Append(members, twinOfValue(f, v.List().Get(i)))
		}
		return record.ListOf(string(members))
	case f.HasPresence() && !m.Has(f) && !f.HasDefault():
		return record.NullValue()
	default:
		return twinOfValue(f, v)
	}
}

func twinOfValue(f protoreflect.FieldDescriptor, v protoreflect.Value) record.Value {
	switch f.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return twinOfMessage(v.Message())
	case protoreflect.StringKind:
		return record.TextOf(v.String())
	case protoreflect.BytesKind:
		return record.TextOf(base64.StdEncoding.EncodeToString(v.Bytes()))
	case protoreflect.BoolKind:
		return record.BoolOf(v.Bool())
	case protoreflect.FloatKind:
		return twinOfFloat(v.Float(), 32)
	case protoreflect.DoubleKind:
		return twinOfFloat(v.Float(), 64)
	case protoreflect.EnumKind:
		if named := f.Enum().Values().ByNumber(v.Enum()); named != nil && named.Name() == "NULL_VALUE" {
			return record.NullValue()
		} else if named != nil {
			return record.TextOf(string(named.Name()))
		}
	}
	return number(fmt.Sprint(v.Interface()))
}

func twinOfFloat(f float64, bits int) record.Value {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return record.TextOf(map[string]string{"NaN": "NaN", "+Inf": "Infinity", "-Inf": "-Infinity"}[fmt.Sprint(f)])
	}
	return number(strconv.FormatFloat(f, 'g', -1, bits))
}

func number(spelling string) record.Value {
	v, _ := record.ParseNumber(spelling, '.')
	return v.Shortest()
}
