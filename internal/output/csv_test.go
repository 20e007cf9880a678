package output

import (
	"bytes"
	"encoding/csv"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/format/json"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/record"
)

func TestCSV(t *testing.T) {
	tests := []struct {
		name    string
		options Options
		rows    string
		want    string
	}{
		{name: "no rows and no columns"},
		{name: "no rows", options: Options{WriteOptions: format.WriteOptions{Columns: []string{"a", "b,c"}}}, want: "a,\"b,c\"\n"},
		{
			name: "kinds",
			rows: `{"n":1.10,"z":"007","t":true,"x":null,"e":"","l":[1,"a"],"o":{},"s":"é\\"}`,
			want: "n,z,t,x,e,l,o,s\n" + `1.10,007,true,,,"[1,""a""]",{},é\` + "\n",
		},
		{
			name: "quoting",
			rows: `{"a":"x,y","b":"5\"","c":"1\n2","d":"1\r","e":"1\t2"}`,
			want: "a,b,c,d,e\n\"x,y\",\"5\"\"\",\"1\n2\",\"1\r\",1\t2\n",
		},
		{
			name: "TSV quotes tabs, not commas", options: Options{Format: named("tsv")},
			rows: `{"a":"x,y","b":"1\t2","c":"5\""}`,
			want: "a\tb\tc\nx,y\t\"1\t2\"\t\"5\"\"\"\n",
		},
		{name: "no line is blank", rows: `{"a":null}` + "\n{}\n" + `{"a":""}`, want: "a\n\"\"\n\"\"\n\"\"\n"},
		{name: "rows with no fields", rows: "{}", want: "\"\"\n\"\"\n"},
		{
			name: "the header is the union",
			rows: "{}\n" + `{"b":null}` + "\n" + `{"b":"x\n\"\n"}` + "\n" + `{"a":1,"b":2}` + "\n" + `{"c":3}`,
			want: "b,a,c\n,,\n,,\n\"x\n\"\"\n\",,\n2,1,\n,,3\n",
		},
		{name: "a name used twice", rows: `{"a":1}` + "\n" + `{"a":2,"b":3,"\u0061":4}`, want: "a,b,a\n1,,\n2,3,4\n"},
		{
			name: "known columns set the order", options: Options{WriteOptions: format.WriteOptions{Columns: []string{"a", "b"}}},
			rows: `{"b":1,"a":2}` + "\n" + `{"b":3}`, want: "a,b\n2,1\n,3\n",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			if test.options.Format.Name == "" {
				test.options.Format = named("csv")
			}
			var rows []string
			if test.rows != "" {
				rows = append(rows, test.rows)
			}
			got, notes := render(t, test.options, rows...)
			wantText(t, got+notes, test.want)
		})
	}
}

func TestFormulaGuard(t *testing.T) {
	rows := []string{
		`{"=h":"=1+1"}`, `{"=h":"@x"}`, `{"=h":"+a,b"}`, `{"=h":"\t=1"}`, `{"=h":"-5"}`,
		`{"=h":-5}`, `{"=h":"-007"}`, `{"=h":"+1"}`, `{"=h":"-1.234,5"}`, `{"=h":"-"}`, `{"=h":"a=b"}`,
	}
	const untouched = "-5\n-007\n+1\n\"-1.234,5\"\n-\na=b\n"
	got, notes := render(t, Options{Format: named("csv")}, rows...)
	wantText(t, got, "'=h\n'=1+1\n'@x\n\"'+a,b\"\n'\t=1\n'-5\n"+untouched)
	wantText(t, notes, "6 cells that a spreadsheet would run as a formula got a leading '; --raw turns that off")

	got, notes = render(t, Options{Format: named("csv"), WriteOptions: format.WriteOptions{KeepFormulas: true}}, rows...)
	wantText(t, got+notes, "=h\n=1+1\n@x\n\"+a,b\"\n\t=1\n-5\n"+untouched)
}

func TestAFieldOutsideTheKnownColumnsIsNotDropped(t *testing.T) {
	w := To(io.Discard, Options{Format: named("csv"), WriteOptions: format.WriteOptions{Columns: []string{"a"}}})
	wantError(t, w.WriteJSON("all", []byte(`{"a":1,"b":2}`)), `the field "b"`)
}

func TestStreamedCSVGetsANewHeaderForANewField(t *testing.T) {
	got := follow(t, Options{Format: named("csv")}, `{"a":1}`, `{"a":2}`, `{"b":3}`, `{"a":4}`)
	if want := []string{"a\n1\n", "2\n", "a,b\n,3\n", "4,\n"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStreamedRowsWithTheJobsColumnsFollowAWiderHeader(t *testing.T) {
	got := follow(t, Options{Format: named("csv"), WriteOptions: format.WriteOptions{Columns: []string{"a"}}}, `{"a":1}`, `{"b":2}`, `{"a":3}`, `{"a":null}`)
	if want := []string{"a\n1\n", "a,b\n,2\n", "3,\n", ",\n"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFieldInTheLastRowWidensRowsOnDisk(t *testing.T) {
	const rows = 3 * maxSpoolMemoryBytes / 100
	text := strings.Repeat("x", 100)
	got, _ := render(t, Options{Format: named("csv")}, strings.Repeat(`{"a":"`+text+"\"}\n", rows)+`{"b":1}`)
	if got != "a,b\n"+strings.Repeat(text+",\n", rows)+",1\n" {
		t.Errorf("got %d bytes that end in %q", len(got), got[max(0, len(got)-200):])
	}
}

const eventRow = `{"ts":"2026-03-01T00:00:03.120Z","user":"u81234","url":"/p/17","country":"US","status":200,"bytes":31234,"latency":12.50}` + "\n"

func TestCSVRowsDoNotAllocate(t *testing.T) {
	w := To(io.Discard, Options{Format: named("csv")})
	defer w.Abort()
	rows := []byte(eventRow + `{"url":"a\"b","user":[1,{"a":2}],"ts":"=1"}` + "\n")
	if n := testing.AllocsPerRun(1000, func() { must(t, w.WriteJSON("all", rows)) }); n > 0 {
		t.Errorf("%v allocations for two rows", n)
	}
}

func FuzzCSVReadsBack(f *testing.F) {
	formattest.SeedRows(f)
	f.Fuzz(func(t *testing.T, line string) {
		row, ok := json.NewRowReader().Read(line)
		if !ok || len(row.Slots) == 0 || strings.Contains(line, "\n") {
			return
		}
		want := make([][]string, 2)
		row.Each(func(name string, v record.Value) {
			// The standard reader turns CRLF into LF, even within quotes.
			want[0] = append(want[0], strings.ReplaceAll(name, "\r\n", "\n"))
			want[1] = append(want[1], strings.ReplaceAll(string(record.AppendText(nil, v)), "\r\n", "\n"))
		})
		text, _ := render(t, Options{Format: named("csv"), WriteOptions: format.WriteOptions{KeepFormulas: true}}, line)
		got, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Errorf("%q reads as %q, %v; want %q", text, got, err, want)
		}
	})
}

func BenchmarkRow(b *testing.B) {
	const rowsPerWrite = 1000
	rows := bytes.Repeat([]byte(eventRow), rowsPerWrite)
	for _, name := range formats.OutputNames() {
		b.Run(name, func(b *testing.B) {
			columns := []string{"ts", "user", "url", "country", "status", "bytes", "latency"}
			w := To(io.Discard, Options{Format: named(name), WriteOptions: format.WriteOptions{Columns: columns, Stream: true}})
			defer w.Abort()
			for b.Loop() {
				must(b, w.WriteJSON("all", rows))
				must(b, w.Flush())
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rowsPerWrite), "ns/row")
		})
	}
}
