package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/riffle/riffle/internal/record"
)

// needing returns a projection of fields that are all needed. "a/b" is a path, and "*" the whole record.
func needing(fields ...string) *record.Projection {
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

func rowFor(p *record.Projection) []record.Value {
	if p.Whole == record.NoSlot {
		return make([]record.Value, len(p.Fields))
	}
	return make([]record.Value, len(p.Fields)+1)
}

// describeChunk gives "LINE VALUE..." for a good record, with _ for a missing value, and "LINE ! cause" for a bad one.
func describeChunk(d *Decoder, c Chunk) (lines []string) {
	row := rowFor(d.projection)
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

// describeAll describes a source's records, then "note: ..." for each note, then any "error: ..." or "mismatch: ...".
func describeAll(s *Splitter) (lines []string) {
	defer s.Close()
	d := NewDecoder(s.options)
	var buf []byte
	for {
		c, err := s.Next(buf)
		if err == nil {
			lines, buf = append(lines, describeChunk(d, c)...), c.Data
			continue
		}
		for _, note := range s.Notes() {
			lines = append(lines, "note: "+note)
		}
		if _, ok := errors.AsType[*MismatchError](err); ok {
			return append(lines, "mismatch: "+err.Error())
		}
		if !errors.Is(err, io.EOF) {
			return append(lines, "error: "+err.Error())
		}
		return lines
	}
}

func describe(data string, name Name, o *Options, l Limits) []string {
	if l.ChunkBytes == 0 {
		l.ChunkBytes = len(data) + 1
	}
	return describeAll(NewSplitter(strings.NewReader(data), "in", name, o, l))
}

// story is a source and what reading it gives. In want, … stands for any text.
type story struct {
	name        string
	options     Options
	fields      []string
	recordBytes int
	in          string
	want        []string
}

func tell(t *testing.T, name Name, stories []story) {
	t.Helper()
	for _, st := range stories {
		t.Run(st.name, func(t *testing.T) {
			o := st.options
			o.Projection = needing(st.fields...)
			if st.fields == nil {
				o.Projection = needing("*")
			}
			for _, chunkBytes := range []int{len(st.in) + 1, 1, 2, 3, 7, 16, 40} {
				r := iotest.DataErrReader(iotest.OneByteReader(strings.NewReader(st.in)))
				if len(st.in) > 1<<10 {
					r = strings.NewReader(st.in)
				}
				got := describeAll(NewSplitter(r, "in", name, &o, Limits{chunkBytes, st.recordBytes}))
				if !slices.EqualFunc(got, st.want, resembles) {
					t.Fatalf("in chunks of %d bytes, got\n%s\nwant\n%s", chunkBytes, strings.Join(got, "\n"), strings.Join(st.want, "\n"))
				}
			}
		})
	}
}

func resembles(got, want string) bool {
	first, rest, wild := strings.Cut(want, "…")
	got, ok := strings.CutPrefix(got, first)
	if !ok || !wild {
		return ok && got == ""
	}
	for i := range len(got) + 1 {
		if resembles(got[i:], rest) {
			return true
		}
	}
	return false
}

// failer is a plain test or a property test.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func chunksOf(t failer, s *Splitter) (chunks []Chunk) {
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

func skipPacked(t *testing.T, data string) {
	t.Helper()
	if strings.HasPrefix(data, "\x1f\x8b") || strings.HasPrefix(data, "\x28\xb5") {
		t.Skip("how much is read of a broken archive depends on the size of chunks")
	}
}

// checkChunking fails if the size of chunks changes what a source gives.
func checkChunking(t *testing.T, data string, name Name, o *Options, chunkBytes uint8) {
	t.Helper()
	const recordBytes = 100
	skipPacked(t, data)
	want := describe(data, name, o, Limits{RecordBytes: recordBytes})
	if got := describe(data, name, o, Limits{int(chunkBytes) + 1, recordBytes}); !slices.Equal(got, want) {
		t.Fatalf("chunks of %d bytes give\n%q\nbut large ones give\n%q", int(chunkBytes)+1, got, want)
	}
}

func parseUnix(v record.Value) (record.Value, error) {
	seconds, ok := v.Int64()
	if !ok {
		return v, errors.New("no time")
	}
	return record.TimeOf(record.Instant(seconds * 1e9)), nil
}
