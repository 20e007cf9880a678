package protobuf_test

import (
	"context"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/format/protobuf"
	"github.com/riffle/riffle/internal/protofile"
	"github.com/riffle/riffle/internal/protoschema"
)

var harness = formattest.For(protobuf.Format())

// definition is a message of testdata, as Riffle and as the library know it.
type definition struct {
	schema     *protoschema.Schema
	descriptor protoreflect.MessageDescriptor
}

func define(t testing.TB, name string) definition {
	t.Helper()
	schema, err := protofile.Compile(protofile.Request{File: "all.proto", Message: name,
		Open: func(path string) (io.ReadCloser, error) { return os.Open(filepath.Join("testdata", path)) }})
	if err != nil {
		t.Fatal(err)
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{ImportPaths: []string{"testdata"}})}
	files, err := compiler.Compile(context.Background(), "all.proto", "google/protobuf/struct.proto")
	if err != nil {
		t.Fatal(err)
	}
	found, err := files.AsResolver().FindMessageByName(protoreflect.FullName(name))
	if err != nil {
		t.Fatal(err)
	}
	return definition{schema, found.Descriptor()}
}

// encode takes a message in the JSON form of protobuf.
func (d definition) encode(t testing.TB, text string) string {
	t.Helper()
	m := dynamicpb.NewMessage(d.descriptor)
	if err := protojson.Unmarshal([]byte(text), m); err != nil {
		t.Fatal(err)
	}
	data, err := proto.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func (d definition) read(data string, fields ...string) string {
	return strings.Join(harness.DescribeMessage(data, format.Protobuf, &format.Options{Proto: d.schema, Projection: formattest.Needing(fields...)}), "\n")
}

func delimited(data string) string { return string(protowire.AppendString(nil, data)) }

func TestWhatEachTypeBecomes(t *testing.T) {
	all := define(t, "test.All")
	for _, c := range []struct{ message, fields, want string }{
		{`{}`, "i32 text flag level raw maybe inner word numbers by_name at wrapped", `0 "" false "LOW" "" null null null [] {} null null`},
		{`{"maybe":0,"word":"","wrapped":0,"inner":{}}`, "maybe word wrapped inner/i32 inner/inner", `0 "" 0 0 null`},
		{`{"i32":-1,"u64":"18446744073709551615","s64":"-9223372036854775808","far":9}`, "i32 u64 s64 far", `-1 18446744073709551615 -9223372036854775808 9`},
		{`{"single":0.1,"real":1e300,"singles":["NaN","-Infinity",2.5]}`, "single real singles", `0.1 1e+300 ["NaN","-Infinity",2.5]`},
		{`{"level":"TOP","byNumber":{"2":7,"10":"BELOW"},"raw":"/wA="}`, "level by_number raw", `"HIGH" {"10":"BELOW","2":7} "/wA="`},
		{`{"at":"2026-03-01T10:00:00.5Z","took":"-0.250s"}`, "at took", `"2026-03-01T10:00:00.5Z" -0.25`},
		{`{"at":"0001-01-01T00:00:00Z"}`, "at", `"0001-01-01T00:00:00Z"`},
		{`{"extra":{"b":[1,null,{"c":true}],"a":"x"}}`, "extra", `{"a":"x","b":[1,null,{"c":true}]}`},
		{`{"old":{"id":1,"part":[{"size":2},{}]}}`, "old", `{"id":1,"unit":"ms","scale":-3,"ratio":0.1,"plain":null,"part":[{"size":2},{"size":null}]}`},
	} {
		if got := all.read(all.encode(t, c.message), strings.Fields(c.fields)...); got != "1 "+c.want {
			t.Errorf("%s gives %s, want %s", c.message, got, c.want)
		}
	}
	open := define(t, "google.protobuf.Struct")
	if got := open.read(open.encode(t, `{"a":{"b":1}}`), "a/b", "*"); got != `1 1 {"a":{"b":1}}` {
		t.Errorf("a Struct gives %s", got)
	}
}

func TestBadMessages(t *testing.T) {
	all := define(t, "test.All")
	inner := func(data string) string { return "\x92\x01" + delimited(data) }
	var deep string
	for range 200 {
		deep = inner(deep)
	}
	for data, want := range map[string]string{
		`{"i32":1}`:                            "it is no test.All: the bytes are not protobuf, or are cut off",
		"\x72\x05abc":                          "it is no test.All: the bytes are not protobuf, or are cut off",
		"\x72\xff\xff\xff\xff\x0f":             "it is no test.All: the bytes are not protobuf, or are cut off",
		"\x0a\x01x":                            `it is no test.All: its field 1 has another type than "i32"`,
		inner("\x72\x01\xff"):                  `field "inner": a string is not text in the UTF-8 encoding`,
		"\xfa\x01\x00":                         `field "old": the required field "id" of test.Old is missing`,
		"\x9a\x01\x01\x80":                     `field "numbers": the packed list "numbers" is cut off`,
		"\xd2\x01\x06\x10\xff\xff\xff\xff\x07": `field "at": 0 seconds and 2147483647 nanoseconds are no google.protobuf.Timestamp`,
		deep:                                   `field "inner": the record nests deeper than the limit of 128`,
	} {
		if got := all.read(data, "*"); got != "1 ! "+want {
			t.Errorf("%.40q gives %.200s, want %s", data, got, want)
		}
	}
}

func TestZerosCannotBlowARecordUp(t *testing.T) {
	wide := protoschema.Message{Name: "Wide", Fields: []protoschema.Field{{Name: "more", Number: 1, Kind: protoschema.Nested, Label: protoschema.Repeated},
		{Name: strings.Repeat("n", 1000), Number: 2, Kind: protoschema.Bool}}}
	got := definition{schema: &protoschema.Schema{Messages: []protoschema.Message{wide}}}.read(strings.Repeat("\x0a\x00", 1<<20), "more")
	if !strings.HasSuffix(got, "the record is larger than the limit of 64 MiB") {
		t.Errorf("got %.200s", got)
	}
}

func TestFiles(t *testing.T) {
	pair := define(t, "test.Pair")
	one, long := delimited(pair.encode(t, `{"a":1}`)), delimited(pair.encode(t, `{"b":"`+strings.Repeat("x", 200)+`"}`))
	options := format.Options{Proto: pair.schema}
	harness.Tell(t, format.Protobuf, []formattest.Story{
		{Name: "messages, an empty one and a bad one", Options: options, Fields: []string{"a"}, In: one + "\x00" + "\x01\xff" + long + one,
			Want: []string{"1 1", "2 0", "3 ! it is no test.Pair…", "4 0", "5 1"}},
		{Name: "cut off", Options: options, Fields: []string{"a"}, In: one + long[:50], Want: []string{"1 1", "error: in:2: the protobuf data stops inside a message; …"}},
		{Name: "cut off in a length", Options: options, Fields: []string{"a"}, In: one + long[:1], Want: []string{"1 1", "error: in:2: the protobuf data stops inside a message; …"}},
		{Name: "an absurd length", Options: options, In: "\xff\xff\xff\xff\xff\xff\x01", Want: []string{"error: in:1: a protobuf message cannot be as long…"}},
		{Name: "too large", Options: options, Fields: []string{"a"}, RecordBytes: 100, In: long + one, Want: []string{"1 ! the record is larger than the limit of 100 bytes", "2 1"}},
		{Name: "no definitions", In: one, Want: []string{"error: in:1: protobuf needs its definitions…"}},
	})
}

// drawMessage writes fields in any order and any number of times, as joined messages have them, with some that are unknown.
func drawMessage(t *rapid.T, d protoreflect.MessageDescriptor, depth int) (data []byte) {
	switch d.FullName() {
	case "google.protobuf.Timestamp", "google.protobuf.Duration":
		data = protowire.AppendVarint([]byte{0x08}, rapid.Uint64Range(0, 2e11).Draw(t, "seconds"))
		return protowire.AppendVarint(append(data, 0x10), rapid.Uint64Range(0, 1e9-1).Draw(t, "nanos"))
	case "test.Old":
		data = []byte{0x08, 1}
	}
	for _, i := range rapid.SliceOfN(rapid.IntRange(0, d.Fields().Len()), 0, max(12-3*depth, 0)).Draw(t, "fields") {
		if i == d.Fields().Len() {
			data = protowire.AppendString(protowire.AppendTag(data, 999, protowire.BytesType), "unknown")
			continue
		}
		f := d.Fields().Get(i)
		wireType, value := drawValue(t, f, depth)
		if f.IsList() && wireType != protowire.BytesType && wireType != protowire.StartGroupType && rapid.Bool().Draw(t, "packed") {
			_, second := drawValue(t, f, depth)
			wireType, value = protowire.BytesType, protowire.AppendBytes(nil, append(value, second...))
		}
		data = append(protowire.AppendTag(data, f.Number(), wireType), value...)
	}
	return data
}

func drawValue(t *rapid.T, f protoreflect.FieldDescriptor, depth int) (protowire.Type, []byte) {
	bits := rapid.OneOf(rapid.Uint64Range(0, 3), rapid.Uint64(), rapid.Map(rapid.Float64(), math.Float64bits))
	switch f.Kind() {
	case protoreflect.MessageKind:
		return protowire.BytesType, protowire.AppendBytes(nil, drawMessage(t, f.Message(), depth+1))
	case protoreflect.GroupKind:
		return protowire.StartGroupType, protowire.AppendTag(drawMessage(t, f.Message(), depth+1), f.Number(), protowire.EndGroupType)
	case protoreflect.StringKind, protoreflect.BytesKind:
		return protowire.BytesType, protowire.AppendString(nil, rapid.StringN(0, 2, -1).Draw(t, "text"))
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		return protowire.Fixed32Type, protowire.AppendFixed32(nil, uint32(bits.Draw(t, "bits")))
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return protowire.Fixed64Type, protowire.AppendFixed64(nil, bits.Draw(t, "bits"))
	}
	return protowire.VarintType, protowire.AppendVarint(nil, bits.Draw(t, "bits"))
}

func (d definition) readByLibrary(data []byte) (string, error) {
	m := dynamicpb.NewMessage(d.descriptor)
	if err := (proto.UnmarshalOptions{AllowPartial: true}).Unmarshal(data, m); err != nil {
		return "", err
	}
	return "1 " + twinOfMessage(m).String(), nil
}

func TestTheReaderAgreesWithTheLibrary(t *testing.T) {
	all := define(t, "test.All")
	rapid.Check(t, func(t *rapid.T) {
		data := drawMessage(t, all.descriptor, 0)
		want, err := all.readByLibrary(data)
		if got := all.read(string(data), "*"); got != want {
			t.Fatalf("%q gives\n%s\nand in the library\n%s %v", data, got, want, err)
		}
	})
}

func FuzzReader(f *testing.F) {
	all := define(f, "test.All")
	f.Add(all.encode(f, `{"i32":1,"inner":{"pairs":[{"b":"x"}]},"byName":{"k":{"a":1}},"extra":{"a":[1]},"took":"1s","old":{"id":1,"part":[{}]},"numbers":[1,-2]}`), uint8(7))
	f.Fuzz(func(t *testing.T, data string, chunkBytes uint8) {
		harness.CheckChunking(t, data, format.Protobuf, &format.Options{Proto: all.schema, Projection: formattest.Needing("*")}, chunkBytes)
		// Riffle rejects more than the library does, and does not look inside values that later ones replace.
		got := all.read(data, "*")
		if want, err := all.readByLibrary([]byte(data)); err == nil && !strings.HasPrefix(got, "1 ! ") && got != want {
			t.Fatalf("got\n%s\nand the library has\n%s", got, want)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	hit := define(b, "test.Hit")
	data := hit.encode(b, `{"ts":"2026-03-01T10:00:00.123Z","url":"/products/1234","user":"u-123456","status":200,"bytes":5120,"ms":12.5}`)
	b.Run("riffle", func(b *testing.B) {
		const records = 1000
		options := &format.Options{Proto: hit.schema, Projection: formattest.Needing("ts", "url", "user", "status", "bytes", "ms")}
		chunk := format.Chunk{Dialect: format.Dialect{Format: format.Protobuf}, Data: slices.Repeat([]byte(delimited(data)), records)}
		decoder, row := harness.NewDecoder(options), formattest.RowFor(options.Projection)
		for b.Loop() {
			if !decoder.Next(row) {
				decoder.Reset(chunk)
			}
		}
	})
	b.Run("dynamicpb", func(b *testing.B) {
		for b.Loop() {
			if err := proto.Unmarshal([]byte(data), dynamicpb.NewMessage(hit.descriptor)); err != nil {
				b.Fatal(err)
			}
		}
	})
}
