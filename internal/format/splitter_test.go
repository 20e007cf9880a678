package format_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"
	"github.com/vmihailenco/msgpack/v5"
	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/formats"
)

// pieces returns one of its parts at each read, and then err.
type pieces struct {
	parts []string
	err   error
}

func (p *pieces) Read(b []byte) (int, error) {
	if len(p.parts) == 0 {
		return 0, p.err
	}
	n := copy(b, p.parts[0])
	if p.parts[0] = p.parts[0][n:]; p.parts[0] == "" {
		p.parts = p.parts[1:]
	}
	return n, nil
}

func inPieces(data string, sizes []int) io.Reader {
	p := &pieces{err: io.EOF}
	for i := 0; data != ""; i++ {
		n := min(sizes[i%len(sizes)], len(data))
		p.parts, data = append(p.parts, data[:n]), data[n:]
	}
	return p
}

var judgement = regexp.MustCompile("row of (units|totals)|a footer|read the last row as a record")

// TestChunksAndReadsChangeNothing builds sources, good and bad, from each format's own fragments.
func TestChunksAndReadsChangeNothing(t *testing.T) {
	for _, sample := range []struct {
		name       format.Name
		start, end string
		fragments  []string
	}{
		{format.JSONL, "", "", []string{`{"a":1}`, `{"a":"é"}`, `{"a":`, " ", "#", "\n", "\n", "\r\n", "\r"}},
		{format.JSON, "[", "{}]", []string{`{"a":"]\""},`, "{\"a\":\r\n[1,2,3,4,5,6,7,8,9]},", "12,", `"\\",`, " ", "\n", "\r\n", "\r"}},
		{format.CSV, "a,b\r\n", "", []string{"1", "é", ",", `"`, `""`, `"x"`, " ", "#", "\n", "1,2\n", "\r\n", "\r"}},
		{format.TSV, "a\tb\n", "", []string{"1", "\t", `"`, `""`, `"x"`, " ", "\n", "1\t2\n", "\r\n"}},
		{format.Text, "\xff\xfe", "", []string{"a\x00", "\n\x00", "\r\x00", "\x00\xd8"}},
		{format.XML, "<r>", "</r>", []string{"<a b='>'/>", "<a>\r\n<b>1</b><![CDATA[<]]></a>", "<!--\r\n-->", "<?p?>", "x", "\n", "\r\n", "\r"}},
		{format.AccessLog, "", "", []string{logStart + `"GET / HTTP/1.1" 200 5`, ` "-"`, `"`, "#", "\n", "\n", "\r\n", "\r"}},
		{format.Logfmt, "", "", []string{"a=1", " ", `b="`, `"`, "\n", "\r\n"}},
		{format.Msgpack, "", "", []string{"\x81\xa1a\r", "\x81\xa1a\xda\x00\x14" + strings.Repeat("\n", 20), "\x91\x80", "\x01", "\xdc\x00\x01\x80"}},
	} {
		t.Run(string(sample.name), rapid.MakeCheck(func(t *rapid.T) {
			data := sample.start + strings.Join(rapid.SliceOfN(rapid.SampledFrom(sample.fragments), 0, 60).Draw(t, "fragments"), "") + sample.end
			o := &format.Options{Projection: formattest.Needing("*"), Comment: "#"}
			if sample.name == format.CSV || sample.name == format.TSV {
				o.Projection = formattest.Needing("a", "*")
			}
			limits := format.Limits{ChunkBytes: rapid.IntRange(1, 64).Draw(t, "chunkBytes"), RecordBytes: rapid.SampledFrom([]int{8, 20, 1000}).Draw(t, "recordBytes")}
			sizes := rapid.SliceOfN(rapid.IntRange(1, 30), 1, 5).Draw(t, "reads")
			want := harness.Describe(data, sample.name, o, format.Limits{RecordBytes: limits.RecordBytes})
			for _, eager := range []bool{false, true} {
				s := formats.NewSplitter(inPieces(data, sizes), "in", sample.name, o, limits)
				if eager {
					s.Eager()
				}
				got := harness.DescribeAll(o, s)
				// A live reader cannot wait for all the rows by which a table's first and last are judged.
				judgedEarly := eager && judgement.MatchString(strings.Join(slices.Concat(got, want), ""))
				if !slices.Equal(got, want) && !judgedEarly {
					t.Fatalf("eager %t: %q gives\n%q, want\n%q", eager, data, got, want)
				}
			}
			whole := formats.NewSplitter(iotest.DataErrReader(strings.NewReader(data)), "in", sample.name, o, limits)
			for s := formats.NewSplitter(inPieces(data, sizes), "in", sample.name, o, limits); ; {
				got, err := s.Next(make([]byte, sizes[0]))
				if want, _ := whole.Next(nil); !reflect.DeepEqual(got, want) {
					t.Fatalf("the sizes of reads turn %+v into %+v", want, got)
				}
				if err != nil {
					break
				}
				if n := len(harness.DescribeChunk(o, got)); len(got.Data) > limits.ChunkBytes && n > 1 {
					t.Fatalf("the chunk %q is too large for its %d records", got.Data, n)
				}
			}
		}))
	}
}

// FuzzSplitter reads any bytes as any format. Chunks, reads and compression must change nothing.
func FuzzSplitter(f *testing.F) {
	for i := range formats.Inputs() {
		for _, data := range []string{
			"{\"a\":1}\r\n{\"a\":\r[{}]", "[{},\n{\"a\":\"]\"}]", "T\na;b\r\n\"1\n\";2,5\r#\n", "<r>\r\n<a b='1'/><a>x</a></r>",
			"\xff\xfea\x00=\x001\x00\r\x00\n\x00", "\x92\x81\xa1a\x01\x80",
		} {
			f.Add(data, uint8(i), uint8(4), uint8(2), uint8(12))
		}
	}
	packer := gzip.NewWriter(nil)
	f.Fuzz(func(t *testing.T, data string, which, chunkBytes, readBytes, recordBytes uint8) {
		formattest.SkipCompressed(t, data)
		name, o := formats.Inputs()[int(which)%len(formats.Inputs())].Name, &format.Options{Projection: formattest.Needing("*"), Comment: "#"}
		limits := format.Limits{ChunkBytes: int(chunkBytes) + 1, RecordBytes: int(recordBytes) + 1}
		want := harness.Describe(data, name, o, format.Limits{RecordBytes: limits.RecordBytes})
		var gz strings.Builder
		packer.Reset(&gz)
		if _, err := io.WriteString(packer, data); errors.Join(err, packer.Close()) != nil {
			t.Fatal(err)
		}
		for _, source := range []string{data, gz.String()} {
			if got := harness.DescribeAll(o, formats.NewSplitter(inPieces(source, []int{int(readBytes) + 1}), "in", name, o, limits)); !slices.Equal(got, want) {
				t.Fatalf("%s: %q gives\n%q, want\n%q", name, source, got, want)
			}
		}
	})
}

func TestEagerDoesNotWait(t *testing.T) {
	for name, parts := range map[format.Name][]string{
		format.JSONL:   {"{}\n", "{}\r", "\n{}\n{"},
		format.JSON:    {"[{}", ",\n{}", ",{}"},
		format.CSV:     {"a;b\n1;2\n", "\"3\n\";4\r", "\n5;6\n\"7\n"},
		format.Text:    {"\n", "b\n", "c\nd"},
		format.XML:     {"<r><a/>", "<a></a>", "<a/><"},
		format.Msgpack: {"\x80", "\x81\x01\x01", "\x80"},
	} {
		source, o := &pieces{err: errors.New("it waits")}, &format.Options{Projection: formattest.Needing("*")}
		s := formats.NewSplitter(source, "in", name, o, format.Limits{})
		s.Eager()
		for _, part := range parts {
			source.parts = []string{part}
			c, err := s.Next(nil)
			if err != nil || s.ReadError() != nil {
				t.Fatalf("%s, after %q: %v", name, part, s.ReadError())
			}
			if got := harness.DescribeChunk(o, c); len(got) != 1 || strings.Contains(got[0], "!") {
				t.Fatalf("%s, after %q: got %q", name, part, got)
			}
		}
	}
}

func TestPackedSources(t *testing.T) {
	const text = "a\n1\n2\n"
	var gz bytes.Buffer
	w := gzip.NewWriter(&gz)
	if _, err := io.WriteString(w, text); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	o := &format.Options{Projection: formattest.Needing("a")}
	read := func(source string, data []byte) []string {
		return harness.DescribeAll(o, formats.NewSplitter(bytes.NewReader(data), source, format.CSV, o, format.Limits{ChunkBytes: 64}))
	}
	for source, data := range map[string][]byte{"in.csv.gz": gz.Bytes(), "in.csv.ZST": zstd.EncodeTo(nil, []byte(text))} {
		if got, want := read("-", slices.Concat(data, data)), []string{"2 1", "3 2", `4 "a"`, "5 1", "6 2"}; !slices.Equal(got, want) {
			t.Errorf("%s twice, with no name: got %q, want %q", source, got, want)
		}
		for n := range 2 * len(data) {
			got := read(source, slices.Concat(data, data)[:n])
			if n != len(data) && (got == nil || !formattest.Resembles(got[len(got)-1], "error: "+source+":…truncated…")) {
				t.Errorf("%s cut to %d of %d bytes gives %q", source, n, len(data), got)
			}
		}
		if got := read(source, []byte("plain text, misnamed")); !formattest.Resembles(got[0], "error: …cannot unpack…") {
			t.Errorf("%s that is not packed gives %q", source, got)
		}
	}
}

func TestZstdWindowLimit(t *testing.T) {
	for exponent, want := range map[byte]string{20: `1 "x"`, 28: "error: in:1: cannot unpack the zstd data: …limit of 128 MiB"} {
		// The frame names its window, and holds one raw block of one byte.
		frame := "\x28\xb5\x2f\xfd\x00" + string([]byte{(exponent - 10) << 3}) + "\x09\x00\x00x"
		if got := harness.Describe(frame, format.Text, &format.Options{Projection: formattest.Needing("line")}, format.Limits{}); len(got) != 1 || !formattest.Resembles(got[0], want) {
			t.Errorf("a window of 2^%d bytes gives %q", exponent, got)
		}
	}
}

func TestReadErrorNamesItsPlace(t *testing.T) {
	broken := errors.New("disk on fire")
	s := formats.NewSplitter(&pieces{[]string{"{}\n{}\n{"}, broken}, "in", format.JSONL, &format.Options{}, format.Limits{})
	if _, err := s.Next(nil); !errors.Is(err, broken) || err.Error() != "in:3: disk on fire" {
		t.Fatalf("got %v", err)
	}
}

// endless repeats its block.
type endless struct{ block []byte }

func (e endless) Read(p []byte) (int, error) { return copy(p, e.block), nil }

func TestHugeRecordsTakeBoundedMemory(t *testing.T) {
	const recordBytes, hugeBytes = 1 << 10, 16 << 20
	filler := endless{bytes.Repeat([]byte("x"), format.SampleBytes)}
	for name, around := range map[format.Name][2]string{
		format.JSONL:   {`{"a":"`, "\"}\n{\"a\":1}"},
		format.JSON:    {`[{"a":"`, `"},{"a":1}]`},
		format.CSV:     {"a\n\"", "\"\n1"},
		format.XML:     {"<r><p a='", "'/><p a='1'/></r>"},
		format.Msgpack: {"\x81\xa1a\xdb\x01\x00\x00\x00", "\x81\xa1a\x01"},
	} {
		r := io.MultiReader(strings.NewReader(around[0]), io.LimitReader(filler, hugeBytes), strings.NewReader(around[1]))
		o := &format.Options{Projection: formattest.Needing("a")}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		chunks := formattest.ChunksOf(t, formats.NewSplitter(r, "in", name, o, format.Limits{RecordBytes: 2 * recordBytes}))
		runtime.ReadMemStats(&after)
		if len(chunks) != 2 || chunks[0].Refusal == "" || len(chunks[0].Data) != format.RefusalBytes || !formattest.Resembles(harness.DescribeChunk(o, chunks[1])[0], "… 1") {
			t.Errorf("%s: got %+v", name, chunks)
		}
		if used := after.TotalAlloc - before.TotalAlloc; used > hugeBytes/8 {
			t.Errorf("%s: allocated %d bytes", name, used)
		}
	}
	o := &format.Options{}
	got := harness.DescribeAll(o, formats.NewSplitter(filler, "in", format.Text, o, format.Limits{}))
	if want := "error: in:1: the record is larger than the limit of 8 MiB, and has not ended after 1 GiB"; got[0] != want {
		t.Errorf("a line with no end gives %q", got)
	}
}

func TestDialectSurvivesStorage(t *testing.T) {
	want := format.Dialect{Format: format.CSV, Encoding: "latin1", Header: []string{"a", ""}, Separator: '§', Decimal: ',', MixedMarks: true, InArray: true, Padded: true}
	stored, err := msgpack.Marshal(want)
	var got format.Dialect
	if err = errors.Join(err, msgpack.Unmarshal(stored, &got)); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
}
