// Package formattest helps to test the readers of formats.
package formattest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// Harness reads sources through a registry.
type Harness struct{ format.Registry }

// For returns a harness of some formats.
func For(formats ...format.Description) Harness { return Harness{format.NewRegistry(formats...)} }

// Needing returns a projection of fields that are all needed. "a/b" is a path, and "*" the whole record.
func Needing(fields ...string) *record.Projection {
	p := &record.Projection{Whole: record.NoSlot}
	for i, name := range fields {
		if name == "*" {
			p.Whole = record.Slot(i)
			continue
		}
		p.Needs = append(p.Needs, record.Need{len(p.Fields)})
		p.Fields = append(p.Fields, record.Field{Path: strings.Split(name, "/"), Slot: record.Slot(i)})
	}
	return p
}

// RowFor returns a row for a projection from Needing.
func RowFor(p *record.Projection) []record.Value {
	if p.Whole == record.NoSlot {
		return make([]record.Value, len(p.Fields))
	}
	return make([]record.Value, len(p.Fields)+1)
}

// DescribeChunk gives "LINE VALUE..." for a good record, with _ for a missing value, and "LINE ! cause" for a bad one.
func (h Harness) DescribeChunk(o *format.Options, c format.Chunk) []string {
	return describeChunk(h.NewDecoder(o), o, c)
}

func describeChunk(d *format.Decoder, o *format.Options, c format.Chunk) (lines []string) {
	row := RowFor(o.Projected())
	for d.Reset(c); d.Next(row); {
		line := fmt.Sprint(d.Line())
		if d.Err() != nil {
			lines = append(lines, line+" ! "+d.Err().Error())
			continue
		}
		for _, v := range row {
			if v.Missing() {
				line += " _"
			} else {
				line += " " + v.String()
			}
		}
		lines = append(lines, line)
	}
	return lines
}

// DescribeMessage is DescribeChunk for all of one message, with any "error: ..." last.
func (h Harness) DescribeMessage(data string, name format.Name, o *format.Options) (lines []string) {
	for c, err := range h.SplitMessage([]byte(data), "in", name, o) {
		if err != nil {
			return append(lines, "error: "+err.Error())
		}
		lines = append(lines, h.DescribeChunk(o, c)...)
	}
	return lines
}

// DescribeAll describes a source's records, then "note: ..." for each note, then any "error: ..." or "mismatch: ...".
func (h Harness) DescribeAll(o *format.Options, s *format.Splitter) (lines []string) {
	defer s.Close()
	d := h.NewDecoder(o)
	var buf []byte
	for {
		c, err := s.Next(buf)
		if err == nil {
			lines, buf = append(lines, describeChunk(d, o, c)...), c.Data
			continue
		}
		for _, note := range s.Notes() {
			lines = append(lines, "note: "+note)
		}
		if _, ok := errors.AsType[*format.MismatchError](err); ok {
			return append(lines, "mismatch: "+err.Error())
		}
		if !errors.Is(err, io.EOF) {
			return append(lines, "error: "+err.Error())
		}
		return lines
	}
}

// Describe is DescribeAll of a source, by default in one chunk.
func (h Harness) Describe(data string, name format.Name, o *format.Options, l format.Limits) []string {
	if l.ChunkBytes == 0 {
		l.ChunkBytes = len(data) + 1
	}
	return h.DescribeAll(o, h.NewSplitter(strings.NewReader(data), "in", name, o, l))
}

// Story is a source and what reading it gives. In Want, … stands for any text.
type Story struct {
	Name        string
	Options     format.Options
	Fields      []string
	RecordBytes int
	In          string
	Want        []string
}

// Tell checks each story, in chunks of several sizes.
func (h Harness) Tell(t *testing.T, name format.Name, stories []Story) {
	t.Helper()
	for _, st := range stories {
		t.Run(st.Name, func(t *testing.T) {
			o := st.Options
			o.Projection = Needing(st.Fields...)
			if st.Fields == nil {
				o.Projection = Needing("*")
			}
			for _, chunkBytes := range []int{len(st.In) + 1, 1, 2, 3, 7, 16, 40} {
				r := iotest.DataErrReader(iotest.OneByteReader(strings.NewReader(st.In)))
				if len(st.In) > 1<<10 {
					r = strings.NewReader(st.In)
				}
				got := h.DescribeAll(&o, h.NewSplitter(r, "in", name, &o, format.Limits{ChunkBytes: chunkBytes, RecordBytes: st.RecordBytes}))
				if !slices.EqualFunc(got, st.Want, Resembles) {
					t.Fatalf("in chunks of %d bytes, got\n%s\nwant\n%s", chunkBytes, strings.Join(got, "\n"), strings.Join(st.Want, "\n"))
				}
			}
		})
	}
}

// Resembles reports whether got is want, in which … stands for any text.
func Resembles(got, want string) bool {
	first, rest, wild := strings.Cut(want, "…")
	got, ok := strings.CutPrefix(got, first)
	if !ok || !wild {
		return ok && got == ""
	}
	for i := range len(got) + 1 {
		if Resembles(got[i:], rest) {
			return true
		}
	}
	return false
}

// Failer is a plain test or a property test.
type Failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// ChunksOf returns all the chunks of a source, and closes it.
func ChunksOf(t Failer, s *format.Splitter) (chunks []format.Chunk) {
	t.Helper()
	defer s.Close()
	for {
		c, err := s.Next(nil)
		if errors.Is(err, io.EOF) {
			return chunks
		}
		if err != nil {
			t.Fatalf("%v", err)
		}
		c.Data = bytes.Clone(c.Data)
		chunks = append(chunks, c)
	}
}

// SkipCompressed skips a fuzz case that starts as gzip or zstd does.
func SkipCompressed(t *testing.T, data string) {
	t.Helper()
	if strings.HasPrefix(data, "\x1f\x8b") || strings.HasPrefix(data, "\x28\xb5") {
		t.Skip("how much is read of a broken archive depends on the size of chunks")
	}
}

// CheckChunking fails if the size of chunks changes what a source gives.
func (h Harness) CheckChunking(t *testing.T, data string, name format.Name, o *format.Options, chunkBytes uint8) {
	t.Helper()
	const recordBytes = 100
	SkipCompressed(t, data)
	want := h.Describe(data, name, o, format.Limits{RecordBytes: recordBytes})
	if got := h.Describe(data, name, o, format.Limits{ChunkBytes: int(chunkBytes) + 1, RecordBytes: recordBytes}); !slices.Equal(got, want) {
		t.Fatalf("chunks of %d bytes give\n%q\nbut large ones give\n%q", int(chunkBytes)+1, got, want)
	}
}

// ParseUnix is an Options.ParseTime for seconds.
func ParseUnix(v record.Value) (record.Value, error) {
	seconds, ok := v.Int64()
	if !ok {
		return v, errors.New("no time")
	}
	return record.TimeOf(record.Instant(seconds * 1e9)), nil
}

// SeedRows seeds a fuzz test with results as JSON, good and bad.
func SeedRows(f *testing.F) {
	for _, row := range []string{
		`{}`, `{"a":1,"a":null,"a_2":true,"":false}`, `{"a b":-0.5e+3,"xmlns":"=1","1":"-007"}`,
		`{"s":"\"\\\/\b\f\n\r\t\u00e9\ud83d\ude00\ud83dx\udc00\ud800\u0041\uffff,<&>"}`,
		`{"l":[1,[2,[]],{"k":{}},null],"北京":{"\n":"é"}}`,
		``, `{`, `{"a"}`, `{"a":}`, `{"a":1,}`, `{"a":01}`, `{"a":1.}`, `{"a":-}`, `{"a":1e}`, `{"a":nul}`, `{"a":[1}}`,
		`{"a":"\x"}`, `{"a":"\u12"}`, `{"a":"\u+123"}`, `{"a":"\`, `{"a": 1}`, `{}{}`, "{\"a\":\"\xff\"}", "{\"a\":\"\t\"}",
	} {
		f.Add(row)
	}
}
