package format_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/vec"
)

const benchRecords = 20_000

type benchSource struct {
	label string
	name  format.Name
	data  string
}

// benchSources returns the same web events in several shapes.
func benchSources() (sources []benchSource) {
	const object = `{"ts":"%s","user":"u%d","url":"/p/%d","country":"%s","status":%d,"bytes":%d,"latency":%.2f}`
	const header = "ts,user,url,country,status,bytes,latency\n"
	for _, shape := range []struct {
		label           string
		name            format.Name
		start, row, end string
	}{
		{"jsonl", format.JSONL, "", object + "\n", ""},
		{"jsonl-nested", format.JSONL, "", `{"ts": "%s", "who": {"id": "u%d", "tags": ["a", "b"], "page": {"id": %d, "seen": true}}, ` +
			`"country": "%s", "status": %d, "bytes": %d, "latency": %.2f}` + "\n", ""},
		{"json", format.JSON, "[", object + ",\n", "]"},
		{"csv", format.CSV, header, "%s,u%d,/p/%d,%s,%d,%d,%.2f\n", ""},
		{"csv-quoted", format.CSV, header, `"%s","u%d","/p/%d","%s",%d,%d,%.2f` + "\r\n", ""},
		{"logfmt", format.Logfmt, "", "ts=%s user=u%d url=/p/%d country=%s status=%d bytes=%d latency=%.2f\n", ""},
		{"xml", format.XML, "<r>", `<e ts="%s" user="u%d" url="/p/%d" country="%s" status="%d" bytes="%d" latency="%.2f"/>` + "\n", "</r>"},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		skewed := func(digits int) int { return random.IntN(10 << random.IntN(3*digits)) }
		var b strings.Builder
		for i := range benchRecords {
			at := time.UnixMilli(1772323200000 + 7*int64(i)).UTC().Format("2006-01-02T15:04:05.000Z")
			fmt.Fprintf(&b, shape.row, at, skewed(6), skewed(4), []string{"US", "DE", "CN"}[random.IntN(3)], 200, random.IntN(50_000), 80*random.ExpFloat64())
		}
		sources = append(sources, benchSource{shape.label, shape.name, shape.start + b.String() + shape.end})
	}
	return sources
}

// eachReading calls run with the chunks of each source, for a job that reads some fields and for one that reads all.
func eachReading(t formattest.Failer, run func(label string, d *format.Decoder, chunks []format.Chunk, rows *vec.Rows)) {
	for _, source := range benchSources() {
		for _, fields := range [][]string{{"ts", "country", "bytes", "latency"}, {"*"}} {
			o := &format.Options{Projection: formattest.Needing(fields...)}
			chunks := formattest.ChunksOf(t, formats.NewSplitter(strings.NewReader(source.data), "in", source.name, o, format.Limits{}))
			run(source.label+"/"+strings.Join(fields, ","), formats.NewDecoder(o), chunks, vec.NewRows(len(fields)))
		}
	}
}

func benchmarkReading(b *testing.B, read func(*testing.B, *format.Decoder, format.Chunk, *vec.Rows)) {
	eachReading(b, func(label string, d *format.Decoder, chunks []format.Chunk, rows *vec.Rows) {
		b.Run(label, func(b *testing.B) {
			for b.Loop() {
				for _, c := range chunks {
					read(b, d, c, rows)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/benchRecords, "ns/record")
		})
	})
}

func BenchmarkDecoder(b *testing.B) {
	benchmarkReading(b, func(b *testing.B, d *format.Decoder, c format.Chunk, rows *vec.Rows) {
		for d.Reset(c); d.Next(rows.Row(0)); {
			if d.Err() != nil {
				b.Fatal(d.Err())
			}
		}
	})
}

func BenchmarkPeek(b *testing.B) {
	benchmarkReading(b, func(_ *testing.B, d *format.Decoder, c format.Chunk, rows *vec.Rows) {
		formattest.ReadInBulk(d, c, rows)
	})
}

func TestUsualSourcesAreReadInBulkWithNoAllocation(t *testing.T) {
	eachReading(t, func(label string, d *format.Decoder, chunks []format.Chunk, rows *vec.Rows) {
		if !strings.HasPrefix(label, "csv") && !strings.HasPrefix(label, "json") {
			return
		}
		var singly int
		allocations := testing.AllocsPerRun(5, func() {
			singly = 0
			for _, c := range chunks {
				singly += formattest.ReadInBulk(d, c, rows)
			}
		})
		// An array's chunk starts with no comma.
		if allocations > 0 || singly > len(chunks) {
			t.Errorf("%s takes %v allocations, and Next reads %d records", label, allocations, singly)
		}
	})
}

func BenchmarkSplitter(b *testing.B) {
	for _, source := range benchSources() {
		b.Run(source.label, func(b *testing.B) {
			b.SetBytes(int64(len(source.data)))
			o, buf := &format.Options{Projection: formattest.Needing("ts")}, make([]byte, format.DefaultChunkBytes)
			for b.Loop() {
				var err error
				for s := formats.NewSplitter(strings.NewReader(source.data), "in", source.name, o, format.Limits{}); err == nil; {
					_, err = s.Next(buf)
				}
				if !errors.Is(err, io.EOF) {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkMessage(b *testing.B) {
	line, _, _ := strings.Cut(benchSources()[0].data, "\n")
	o, data := &format.Options{Projection: formattest.Needing("ts", "country", "bytes", "latency")}, []byte(line)
	d, row := formats.NewDecoder(o), formattest.RowFor(o.Projection)
	for b.Loop() {
		for c, err := range formats.SplitMessage(data, "in", format.JSONL, o) {
			d.Reset(c)
			if err != nil || !d.Next(row) || d.Err() != nil {
				b.Fatal(err, d.Err())
			}
		}
	}
}
