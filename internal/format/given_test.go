package format_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/vec"
)

func TestGivenFieldsComeFirstAndReplaceTheRecords(t *testing.T) {
	const records = 300
	for name, data := range map[format.Name]string{
		format.JSONL: strings.Repeat(`{"n":1,"region":{"a":2}}`+"\n", records),
		format.CSV:   "n,region\n" + strings.Repeat("1,own\n", records),
	} {
		options := &format.Options{Projection: formattest.Needing("region", "id", "zip", "*"), Types: map[string]record.Kind{"zip": record.Text}}
		var got []string
		var inBulk int
		for chunk, err := range formats.SplitMessage([]byte(data), "in", name, options.Given([]string{"region", "id", "zip"})) {
			if err != nil {
				t.Fatal(err)
			}
			decoder, rows := formats.NewDecoder(options), vec.NewRows(4)
			decoder.ResetGiven(chunk, []string{"region", "id", "zip"})
			decoder.Give("region", "eu")
			decoder.Give("id", "7")
			decoder.Give("zip", "10115")
			for decoder.Next(rows.Row(0)) {
				got = append(got, fmt.Sprint(rows.Row(0)))
				decoder.Peek(rows)
				for i := range rows.Len {
					decoder.FillWhole(i, rows.Row(i))
				}
				for i := range rows.Len {
					got, inBulk = append(got, fmt.Sprint(rows.Row(i))), inBulk+1
				}
				if rows.Len > 0 {
					decoder.Pass()
				}
			}
		}
		want := slices.Repeat([]string{`["eu" 7 "10115" {"region":"eu","id":7,"zip":"10115","n":1}]`}, records)
		if !slices.Equal(got, want) || inBulk == 0 {
			t.Errorf("%s gives %d records, %d in bulk: %q", name, len(got), inBulk, slices.Compact(got))
		}
	}
}

func TestAFieldThatIsReplacedNeedNotFitItsType(t *testing.T) {
	options := &format.Options{Projection: formattest.Needing("id", "*"), Types: map[string]record.Kind{"id": record.Number}}
	decoder, row := formats.NewDecoder(options), formattest.RowFor(options.Projection)
	for name, data := range map[format.Name]string{format.JSONL: `{"id":"own"}`, format.CSV: "id\nown\n"} {
		for chunk, err := range formats.SplitMessage([]byte(data), "in", name, options) {
			if err != nil {
				t.Fatal(err)
			}
			decoder.ResetGiven(chunk, []string{"id"})
			decoder.Give("id", "7")
			if !decoder.Next(row) || fmt.Sprint(row) != `[7 {"id":7}]` {
				t.Errorf("%s gives %v, and %v", name, row, decoder.Err())
			}
			decoder.Reset(chunk)
			if !decoder.Next(row) || fmt.Sprint(decoder.Err()) != `field "id": "own" is not a number` {
				t.Errorf("with no field given, %s gives %v, and %v", name, row, decoder.Err())
			}
		}
	}
}

func TestAGivenFieldThatDoesNotFitRejectsItsRecordsAlone(t *testing.T) {
	options := &format.Options{Projection: formattest.Needing("id"), Types: map[string]record.Kind{"id": record.Number}}
	decoder, row := formats.NewDecoder(options), formattest.RowFor(options.Projection)
	for token, want := range map[string]string{"x": `field "id": "x" is not a number`, "\xff": `field "id": it is not text in the UTF-8 encoding`, "007": "<nil>"} {
		decoder.ResetGiven(format.Chunk{Dialect: format.Dialect{Format: format.JSONL}, Data: []byte("{}")}, []string{"id"})
		decoder.Give("id", token)
		if !decoder.Next(row) || fmt.Sprint(decoder.Err()) != want {
			t.Errorf("%q gives %v, want %s", token, decoder.Err(), want)
		}
	}
}
