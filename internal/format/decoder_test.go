package format_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/record"
)

func TestOneDecoderReadsEveryDialect(t *testing.T) {
	p := &record.Projection{Fields: []record.Field{{Path: []string{"a"}, Slot: 1}}, Whole: record.NoSlot}
	o := &format.Options{Projection: p}
	d, untouched := formats.NewDecoder(o), record.TextOf("untouched")
	for range 2 {
		for _, source := range []struct {
			name          format.Name
			in, raw, want string
			names         []string
		}{
			{format.CSV, "a,b\r\n\r\n1,\"\n\"\r\n", "1,\"\n\"", "1", []string{"a", "b"}},
			{format.JSONL, `{"b":{"c":"\n"},"a":"\t"}` + "\r\n", `{"b":{"c":"\n"},"a":"\t"}`, `"\t"`, []string{"b", "a", "b.c"}},
			{format.CSV, "b;a\n1;2\n", "1;2", "2", []string{"b", "a"}},
			{format.JSON, `[ {"a":3,"b"} ]`, `{"a":3,"b"}`, "null", nil},
			{format.JSONL, `{}`, `{}`, "null", nil},
			{format.XML, `<r> <p a="4"><b c=""/></p> </r>`, `<p a="4"><b c=""/></p>`, "4", []string{"a", "b", "b.c"}},
			{format.Logfmt, "z=1 a=5", "z=1 a=5", "5", []string{"z", "a"}},
			{format.Msgpack, "\x81\xa1a\x06", "\x81\xa1a\x06", "6", []string{"a"}},
		} {
			row := []record.Value{untouched, untouched, untouched}
			d.Reset(formattest.ChunksOf(t, formats.NewSplitter(strings.NewReader(source.in), "in", source.name, o, format.Limits{ChunkBytes: 64}))[0])
			if !d.Next(row) || string(d.Raw()) != source.raw || !slices.Equal(d.Names(), source.names) {
				t.Errorf("%q gives the record %q with the names %q", source.in, d.Raw(), d.Names())
			}
			if row[0] != untouched || row[1].String() != source.want || row[2] != untouched || d.Next(row) {
				t.Errorf("%q gives the row %v", source.in, row)
			}
		}
	}
}

func TestChunkOfAnUnknownFormatIsOneBadRecord(t *testing.T) {
	got := harness.DescribeChunk(&format.Options{}, format.Chunk{Line: 3, Dialect: format.Dialect{Format: "avro"}, Data: []byte("a\nb\n")})
	if want := []string{`3 ! unknown format "avro"`}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestDecodingDoesNotAllocate(t *testing.T) {
	types := map[string]record.Kind{"n": record.Number, "ok": record.Bool}
	for name, in := range map[format.Name]string{
		format.JSONL:     `{"n":"1.50","ok":"yes","s":"a\n\u00e9","o":{"p":[1,{"q":null}]}}` + "\n" + `{"o":{}, "s":"é", "skipped\n":[{"x":-1e5}]}` + "\n",
		format.CSV:       "n,ok,s,t\n" + strings.Repeat("1.50,yes,\"a \"\"b\"\"\n\",2026-03-01\n\"1,000\",no,é,-3\n1,,x\n", 9),
		format.TSV:       "n;s\n1,5;2.000\n",
		format.AccessLog: logStart + `"GET / HTTP/1.1" 200 5 "-" "a \"b\""`,
		format.Logfmt:    `n=1 s="a\n"`,
		format.Text:      "line\n",
	} {
		p := formattest.Needing("n", "ok", "s", "o/p", "*")
		p.Needs = nil
		o := &format.Options{Projection: p, Types: types, Nulls: []string{"NA"}}
		c := formattest.ChunksOf(t, formats.NewSplitter(strings.NewReader(in), "in", name, o, format.Limits{}))[0]
		d, row := formats.NewDecoder(o), formattest.RowFor(p)
		allocations := testing.AllocsPerRun(10, func() {
			for d.Reset(c); d.Next(row); {
				if d.Err() != nil {
					t.Fatal(d.Err())
				}
			}
		})
		if allocations != 0 {
			t.Errorf("%s: %v allocations a chunk", name, allocations)
		}
	}
}
