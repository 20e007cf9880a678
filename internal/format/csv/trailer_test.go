package csv

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
)

// fate tells what became of the rows after the first n.
func fate(lines []string, n int) string {
	var words []string
	for _, line := range lines[min(n, len(lines)):] {
		switch {
		case strings.Contains(line, " ! "):
			words = append(words, "reject")
		case strings.HasSuffix(line, "a row of totals"):
			words = append(words, "totals")
		case strings.HasSuffix(line, "a footer"):
			words = append(words, "footer")
		case strings.HasPrefix(line, "note"):
			words = append(words, "note")
		default:
			words = append(words, "record")
		}
	}
	return strings.Join(words, " ")
}

func TestLastRows(t *testing.T) {
	const (
		boats  = "boat,trips\nada,11\nbea,20\ncat,8\n"
		fares  = "no,boat,fares,rate,share\n1,ada,\"$1,200.50\",2.5,60%\n2,bea,($0.50),3.5,0%\n3,cat,$800.00,4.5,41%\n"
		thirds = "boat,part\nada,33.3\nbea,33.3\ncat,33.3\n"
		years  = "year,a,b\n1,1,2\n2,2,3\n0,0,0\n"
		sexes  = "year,sex,n\n1,f,1\n1,Total,1\n2,f,2\n"
	)
	o := &format.Options{Projection: formattest.Needing("*")}
	for _, c := range []struct{ above, last, want string }{
		{boats, ",39", "totals"},
		{boats, "\r\n\"Grand Total:\",39\r\n,\r\n\r\n", "totals"},
		{boats, "TOTAL (3 rows),39", "totals"},
		{boats, "**Sub-total**,39", "totals"},
		{boats, "Итого,39", "totals"},
		{boats, "合計,39", "totals"},
		{boats, "Total trips,39", "totals"},
		{boats, "Total,39\nAverage,13\n\nCounted by the harbour, in May\n\"see\nover\"", "totals totals footer footer"},
		{boats, "Total,40", "reject"},
		{boats, "Total,0:39", "reject"},
		{boats, "Subtotal,8\nTotal,47\n(5 rows)", "reject reject footer"},
		{boats, ",40", "record"},
		{boats, "dot,39", "record"},
		{boats, "Summer,39", "record"},
		{boats, "Total Recall,5", "record"},
		{boats, "Total Recall,39", "record note"},
		{boats, ",39\ndot,1", "record record"},
		{boats, "Average,13", "record"},
		{boats, "```", "footer"},
		{boats, "Source: the harbour,", "footer"},
		{boats, "All trips are one way", "reject"},
		{boats, "dot", "record"},
		{fares, ",Summe,\"$2,000.00\",3.5,100%", "totals"},
		{fares, "4,Total,2000,3.1,", "totals"},
		{fares, ",,2000,3.1,", "totals"},
		{fares, ",,2000,99,", "reject"},
		{fares, ",,5,3.1,", "record"},
		{fares, "Preliminary", "reject"},
		{fares, ",dot", "record"},
		{thirds, "Total,100.0", "totals"},
		{thirds, "Total,101.0", "reject"},
		{years, "3,3,5", "record"},
		{years, "3,3,", "record"},
		{years, ",3,5", "totals"},
		{sexes, "2,Total,2", "record"},
		{"trips,boat\n11,ada\n20,bea\n8,cat\n", "39,", "totals"},
		{"boat;kg\nada;1.000,5\nbea;2,25\ncat;−1\n", "Gesamt;1.001,75", "totals"},
		{"task,hours\nrow,1\nrest,\nfish,2\n", "Note: buy bait,", "record"},
		{"n\n1\n2\n3\n", "6", "record"},
		{boats, "-----,---\nTotal,39", "note totals"},
		{boats, "All,39", "totals"},
		{boats, "All,40", "record"},
		{boats, "Total crossings,39", "totals"},
		{boats, "Sum,39", "totals"},
		{boats, "Sum,45", "reject"},
		{boats, "Soma,15", "record"},
		{boats, "sum,2", "record"},
		{"land,n\nZA,1\nBW,2\nKE,4\n", "NA,7", "record note"},
		{"boat,unit,n\nada,t,1\nbea,t,2\ncat,t,4\n", ",t,7", "totals"},
		{"boat,unit,n\nada,t,1\nbea,kg,2\ncat,t,4\n", ",t,7", "record note"},
		{"boat,n,rate\nada,1,2\nbea,2,8\ncat,4,3\n", ",7,3.9", "record note"},
		{"sex,n\nTotal,1\nTotal,2\nTotal,4\n", "Total,7", "record"},
		{"word,kind\na,x\nb,y\nc,z\n", "sum,noun", "record"},
	} {
		for _, chunkBytes := range []int{1, 7, 30, 1000} {
			got := harness.Describe(c.above+c.last, format.CSV, o, format.Limits{ChunkBytes: chunkBytes})
			if fate(got, 0) != "record record record "+c.want {
				t.Errorf("%q in chunks of %d bytes gives %q, want %s", c.last, chunkBytes, got, c.want)
				break
			}
		}
	}
	for in, want := range map[string]string{
		"a,n\nTotal,5":                     "record",
		"a,n\nx,5\n,5":                     "record record note",
		"a,n\nx,0\ny,0\n,0":                "record record record",
		"id,a\n1,x\n2,y\n3,":               "record record record",
		"id,a,n\n1,x,5\n2,y,9\n3,,7":       "record record record",
		"id,a,n\n1,x,1\n2,y,2\n3,,3":       "record record record note",
		"id,a,n\n1,x,5\n2,y,9\n3,sum,7":    "record record record",
		"id,a,n\n1,x,5\n2,y,9\n3,Total,14": "record record totals",
	} {
		if got := harness.Describe(in, format.CSV, o, format.Limits{}); fate(got, 0) != want {
			t.Errorf("%q gives %q, want %s", in, got, want)
		}
	}
}

func TestTotalsOfALargeTable(t *testing.T) {
	const row = "a boat with a name that is long enough to fill the table soon,2\n"
	const rows = 2 * keptBytes / len(row)
	o := &format.Options{Projection: formattest.Needing("n")}
	for _, c := range []struct {
		last, ofFile, ofPipe string
		rereads              int
	}{
		{fmt.Sprint("Total,", 2*rows), "totals", "reject", 1},
		{fmt.Sprint(",", 2*rows), "totals", "reject", 1},
		{fmt.Sprint(",", 2*rows+1), "record", "reject", 1},
		{"Total,5", "reject", "reject", 1},
		{",3", "record", "record", 0},
		{"last,3", "record", "record", 0},
	} {
		table, rereads := "Trips\nboat,n\n"+strings.Repeat(row, rows)+c.last, 0
		file := harness.NewSplitter(strings.NewReader(table), "in", format.CSV, o, format.Limits{})
		file.CanReopen(func() (io.ReadCloser, error) {
			rereads++
			return io.NopCloser(strings.NewReader(table)), nil
		})
		pipe := harness.NewSplitter(strings.NewReader(table), "in", format.CSV, o, format.Limits{})
		ending := func(s *format.Splitter) string {
			return fate(slices.DeleteFunc(harness.DescribeAll(o, s), func(line string) bool { return strings.HasSuffix(line, "header") }), rows)
		}
		if ofFile, ofPipe := ending(file), ending(pipe); ofFile != c.ofFile || ofPipe != c.ofPipe || rereads != c.rereads {
			t.Errorf("got %s, %s and %d rereads for %+v", ofFile, ofPipe, rereads, c)
		}
	}
}

func TestMessageRejectsWhatAFileWouldNote(t *testing.T) {
	o := &format.Options{Projection: formattest.Needing("n")}
	for message, want := range map[string]string{
		"a,n\nx,1\ny,2\nTotal,3": "record record reject",
		"a,n\nTotal,3":           "record",
		"a\tn\nx\t1.234\ny\t2":   "reject record",
	} {
		var got []string
		for c, err := range harness.SplitMessage([]byte(message), "in", format.CSV, o) {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, harness.DescribeChunk(o, c)...)
		}
		if fate(got, 0) != want {
			t.Errorf("%q gives %q, want %s", message, got, want)
		}
	}
}

// arrivals gives one piece at each read.
type arrivals []string

func (a *arrivals) Read(p []byte) (int, error) {
	if len(*a) == 0 {
		return 0, io.ErrUnexpectedEOF
	}
	n := copy(p, (*a)[0])
	if (*a)[0] = (*a)[0][n:]; (*a)[0] == "" {
		*a = (*a)[1:]
	}
	return n, nil
}

func TestLivePipeWaitsOnlyAtTotals(t *testing.T) {
	o := &format.Options{Projection: formattest.Needing("n")}
	pipe := arrivals{"a,n\n", "x,1\n", ",5\n", "y\n", "Total,6\n", "z,1\n", "Total,7\n"}
	s := harness.NewSplitter(&pipe, "in", format.CSV, o, format.Limits{})
	defer s.Close()
	s.Eager()
	var got []string
	for c, err := s.Next(nil); err == nil; c, err = s.Next(nil) {
		got = append(got, fmt.Sprint(strings.Fields(string(c.Data)), len(pipe)))
	}
	// A pipe that breaks has no last row.
	if want := []string{"[x,1] 5", "[,5] 4", "[y] 3", "[Total,6 z,1] 1", "[Total,7] 0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
