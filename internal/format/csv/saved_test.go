package csv

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
)

// TestSavedTablesReadBack saves one table in many ways, and tells the reader nothing of the way.
func TestSavedTablesReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		header := []string{"id", "city", "sales", "note"}[:rapid.IntRange(3, 4).Draw(t, "columns")]
		cell := rapid.SampledFrom([]string{"Oslo", "7", "x, y", "x|y", "x; y", "say \"hi\"", "two\nlines"})
		title := rapid.SampledFrom([]string{"Sales", "Sales, March", "By me; today", ""})
		padded := rapid.Bool().Draw(t, "padded")
		var rows [][]string
		for _, text := range rapid.SliceOfN(title, 0, 2).Draw(t, "titles") {
			row := []string{text}
			if padded {
				row = append(row, make([]string, len(header)-1)...)
			}
			rows = append(rows, row)
		}
		rows = append(rows, header)
		var want []string
		for id := range rapid.IntRange(3, 8).Draw(t, "rows") {
			row := append([]string{fmt.Sprint(id)}, rapid.SliceOfN(cell, len(header)-1, len(header)-1).Draw(t, "cells")...)
			rows, want = append(rows, row), append(want, row[2])
		}
		var data strings.Builder
		w := csv.NewWriter(&data)
		w.Comma = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "separator")
		if err := w.WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		for _, needed := range []bool{true, false} {
			o := &format.Options{Projection: formattest.Needing("sales")}
			if !needed {
				o.Projection.Needs = nil
			}
			var got []string
			d, row := harness.NewDecoder(o), formattest.RowFor(o.Projection)
			for _, c := range formattest.ChunksOf(t, harness.NewSplitter(strings.NewReader(data.String()), "in", format.CSV, o, format.Limits{ChunkBytes: 64})) {
				for d.Reset(c); d.Next(row); {
					got = append(got, row[0].Str())
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("with the field needed: %t,\n%sgives %q, want %q", needed, &data, got, want)
			}
		}
	})
}
