package main

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// floatTolerance is relative. A peer that adds floats in any order rounds at each addition.
const floatTolerance = 1e-9

func compareFiles(gotPath, wantPath string, orderedBy []string) (rows int, err error) {
	got, err := os.Open(gotPath)
	if err != nil {
		return 0, err
	}
	defer got.Close()
	want, err := os.Open(wantPath)
	if err != nil {
		return 0, err
	}
	defer want.Close()
	return compare(got, want, orderedBy)
}

// compare checks that two CSV files hold the same rows in the same order, and counts them. Rows
// that tie in the columns orderedBy, if it names any, may come in any order. Only one run of ties
// is in memory at a time.
func compare(gotCSV, wantCSV io.Reader, orderedBy []string) (rows int, err error) {
	got, want := newRowReader(gotCSV), newRowReader(wantCSV)
	gotHeader, wantHeader, err := nextPair(got, want)
	if err != nil {
		return 0, fmt.Errorf("the header: %w", err)
	}
	if !slices.Equal(gotHeader, wantHeader) {
		return 0, fmt.Errorf("the header is %q, want %q", gotHeader, wantHeader)
	}
	var run ties
	for _, name := range orderedBy {
		column := slices.Index(wantHeader, name)
		if column < 0 {
			return 0, fmt.Errorf("the header %q lacks %q", wantHeader, name)
		}
		run.key = append(run.key, column)
	}
	for ; ; rows++ {
		gotRow, wantRow, err := nextPair(got, want)
		if err != nil && !errors.Is(err, io.EOF) {
			return rows, fmt.Errorf("row %d: %w", rows+1, err)
		}
		atEnd := err != nil
		if atEnd || !run.continuesWith(wantRow) {
			if err := run.settle(rows); err != nil || atEnd {
				return rows, err
			}
		}
		run.got, run.want = append(run.got, gotRow), append(run.want, wantRow)
	}
}

// nextPair returns io.EOF only if both files end together.
func nextPair(got, want *rowReader) (gotRow, wantRow []string, err error) {
	gotRow, gotErr := got.next()
	wantRow, wantErr := want.next()
	switch {
	case errors.Is(gotErr, io.EOF) && wantErr == nil:
		return nil, nil, fmt.Errorf("got nothing, want %q", wantRow)
	case gotErr == nil && errors.Is(wantErr, io.EOF):
		return nil, nil, fmt.Errorf("got %q, want no more", gotRow)
	case gotErr != nil && !errors.Is(gotErr, io.EOF):
		return nil, nil, gotErr
	}
	return gotRow, wantRow, wantErr
}

// A rowReader reads CSV without the column window_end, which follows from window_start.
type rowReader struct {
	csv       *csv.Reader
	started   bool
	windowEnd int
}

func newRowReader(r io.Reader) *rowReader {
	return &rowReader{csv: csv.NewReader(bufio.NewReaderSize(r, 256<<10))}
}

func (r *rowReader) next() ([]string, error) {
	row, err := r.csv.Read()
	if err != nil {
		return nil, err
	}
	if !r.started {
		r.started, r.windowEnd = true, slices.Index(row, "window_end")
	}
	if r.windowEnd >= 0 {
		row = slices.Delete(row, r.windowEnd, r.windowEnd+1)
	}
	return row, nil
}

// ties are wanted rows that agree in the key's columns, and the rows that stand in their places.
// With no key, each row stands alone.
type ties struct {
	key       []int
	got, want [][]string
}

func (t *ties) continuesWith(row []string) bool {
	return len(t.key) > 0 && len(t.want) > 0 &&
		!slices.ContainsFunc(t.key, func(column int) bool { return row[column] != t.want[0][column] })
}

// settle pairs off the rows, of which the last is row number last, and empties the run.
func (t *ties) settle(last int) error {
	for i, got := range t.got {
		match := slices.IndexFunc(t.want, func(want []string) bool { return slices.EqualFunc(got, want, sameCell) })
		if match < 0 {
			return fmt.Errorf("row %d: got %q, want %q", last-len(t.got)+i+1, got, t.want[0])
		}
		t.want = slices.Delete(t.want, match, match+1)
	}
	t.got = t.got[:0]
	return nil
}

// sameCell allows for the spelling of times and numbers, and for rounding where there is a fraction.
func sameCell(a, b string) bool {
	if a == b {
		return true
	}
	if timeA, ok := parseTime(a); ok {
		timeB, ok := parseTime(b)
		return ok && timeA.Equal(timeB)
	}
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	bothIntegers := !strings.ContainsAny(a+b, ".eE")
	return errA == nil && errB == nil && !bothIntegers && math.Abs(x-y) <= floatTolerance*min(math.Abs(x), math.Abs(y))
}

// parseTime reads RFC 3339, or SQL's spelling, which is taken to be in UTC.
func parseTime(s string) (time.Time, bool) {
	if len(s) < len(time.DateTime) {
		return time.Time{}, false
	}
	layout := time.RFC3339
	if s[len(time.DateOnly)] == ' ' {
		layout = time.DateTime
	}
	t, err := time.Parse(layout, s)
	return t, err == nil
}
