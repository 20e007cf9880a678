package output

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/json"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/record"
)

var oddNames = rapid.SampledFrom([]string{"a", "b", "c", "a_2", "", "=f", "x,y", "x\ty", `"`, "unit price", "xmlns", "北京", "\x00\x01", "1"})

func oddNumbers() *rapid.Generator[record.Value] {
	spellings := rapid.OneOf(rapid.StringMatching(`[-+]?[019]{0,4}([.,][05]{1,3}){0,2}([eE]-?[0-2]{1,2})?`), rapid.SampledFrom([]string{
		"007", "-0", "-1.000", "-1.234,5", "2,5", "1e400", "1.234e-399", strings.Repeat("12", 30), strings.Repeat("1", record.MaxNumberDigits) + "e-403"}))
	return rapid.Custom(func(t *rapid.T) record.Value {
		v, ok := record.ParseNumber(spellings.Draw(t, "spelling"), rapid.SampledFrom([]byte(".,")).Draw(t, "mark"))
		if !ok {
			return record.Int(rapid.Int64().Draw(t, "whole"))
		}
		if rapid.Bool().Draw(t, "computed") {
			return v.Shortest()
		}
		return v
	})
}

func oddValues(depth int) *rapid.Generator[record.Value] {
	pieces := rapid.SampledFrom(strings.Split("=|-|+|@|5|007|,|.|\t|\n|\r|\"|\\| |<|&|é|北|\x00|\x1b|\x7f|\u0085|\u202e|\uffff|null|true", "|"))
	kinds := []*rapid.Generator[record.Value]{
		oddNumbers(),
		rapid.Map(rapid.SliceOfN(pieces, 0, 4), func(p []string) record.Value { return record.TextOf(strings.Join(p, "")) }),
		rapid.SampledFrom([]record.Value{{}, record.NullValue(), record.BoolOf(true), record.BoolOf(false)}),
		rapid.Custom(func(t *rapid.T) record.Value {
			return record.TimeIn(record.Instant(rapid.Int64Range(-1<<62, 1<<62).Draw(t, "instant")), time.FixedZone("", 1800*rapid.IntRange(-2, 2).Draw(t, "zone")))
		}),
	}
	if depth > 0 {
		kinds = append(kinds, oddObjects(depth-1), rapid.Map(rapid.SliceOfN(oddValues(depth-1), 0, 3), func(items []record.Value) record.Value {
			var list []byte
			for _, v := range items {
				list = record.Append(list, v)
			}
			return record.ListOf(string(list))
		}))
	}
	return rapid.OneOf(kinds...)
}

func oddObjects(depth int) *rapid.Generator[record.Value] {
	members := rapid.SliceOfN(oddValues(depth), 0, 4)
	return rapid.Custom(func(t *rapid.T) record.Value {
		var fields []byte
		for _, v := range members.Draw(t, "members") {
			fields = record.AppendField(fields, oddNames.Draw(t, "name"), v)
		}
		return record.ObjectOf(string(fields))
	})
}

// results are the rows of a made-up job.
type results struct {
	options Options
	shape   record.Shape
	rows    [][]record.Value
	outputs []string
}

func drawResults(t *rapid.T) (r results) {
	r.options.KeepFormulas, r.options.Labelled = rapid.Bool().Draw(t, "raw"), rapid.Bool().Draw(t, "labelled")
	names := rapid.SliceOfN(oddNames, 0, 4).Draw(t, "columns")
	if r.options.Labelled {
		names = slices.Insert(names, 0, "bin")
	}
	columns := make([]record.Column, len(names))
	for i, name := range names {
		columns[i] = record.Column{Name: name, Slot: record.Slot(i + 1)}
	}
	leading := rapid.IntRange(min(len(names), 1), len(names)).Draw(t, "leading")
	r.shape = record.Shape{Leading: columns[:leading], Trailing: columns[leading:]}
	if rapid.Bool().Draw(t, "fixed") {
		r.shape.Object, r.options.Columns = record.NoSlot, names
	}
	for range rapid.IntRange(0, 5).Draw(t, "rows") {
		values := rapid.SliceOfN(oddValues(2), len(names), len(names)).Draw(t, "values")
		r.rows = append(r.rows, slices.Insert(values, 0, oddObjects(2).Draw(t, "object")))
		r.outputs = append(r.outputs, rapid.SampledFrom([]string{"x", "y"}).Draw(t, "output"))
	}
	return r
}

// written returns the files and the notes that the rows give in a fresh folder.
func (r *results) written(t *testing.T, path string, put func(w *Writer, output string, row []record.Value) error) tree {
	folder := t.TempDir()
	w, err := Create(folder+path, r.options)
	must(t, err)
	for i, row := range r.rows {
		err = cmp.Or(err, put(w, r.outputs[i], row), w.Flush())
	}
	if err = cmp.Or(err, w.Commit()); err != nil {
		wantError(t, err, "which XML cannot")
		return tree{"error": err.Error()}
	}
	files := tree{"notes": strings.Join(w.Notes(), "\n")}
	entries, err := os.ReadDir(folder)
	must(t, err)
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		must(t, err)
		files[entry.Name()] = string(text)
	}
	return files
}

// `riffle run` writes typed rows, and `riffle results` those that were stored as JSON.
// rapid prints the seed of a failure, and -rapid.seed repeats it.
func TestTypedAndStoredRowsGiveTheSameBytes(t *testing.T) {
	for _, name := range formats.OutputNames() {
		for _, place := range []struct {
			path   string
			stream bool
		}{{"/file", false}, {"/stream", true}, {"/", false}} {
			t.Run(name+place.path, func(t *testing.T) {
				rapid.Check(t, func(random *rapid.T) {
					r := drawResults(random)
					r.options.Format, r.options.Stream = named(name), place.stream
					typed := r.written(t, place.path, func(w *Writer, output string, row []record.Value) error {
						// A task may encode a row that is then dropped.
						dropped := w.EncodeRow(nil, &r.shape, row)
						return w.Write(output, w.EncodeRow(dropped, &r.shape, row)[len(dropped):])
					})
					stored := r.written(t, place.path, func(w *Writer, output string, row []record.Value) error {
						return w.WriteJSON(output, r.shape.AppendJSON(nil, row))
					})
					if !maps.Equal(typed, stored) {
						random.Fatalf("typed  %q\nstored %q", typed, stored)
					}
				})
			})
		}
	}
}

func eventAsRow(t testing.TB) (row record.Row, columns []string) {
	row, ok := json.NewRowReader().Read(strings.TrimSpace(eventRow))
	if !ok {
		t.Fatal("the event is no row")
	}
	row.Each(func(name string, _ record.Value) { columns = append(columns, name) })
	return row, columns
}

func TestTypedRowsDoNotAllocate(t *testing.T) {
	row, fixed := eventAsRow(t)
	for _, name := range []string{"jsonl", "json", "csv", "tsv", "xml"} {
		for _, columns := range [][]string{fixed, nil} {
			w := To(io.Discard, Options{Format: named(name), WriteOptions: format.WriteOptions{Columns: columns}})
			var encoded []byte
			allocations := testing.AllocsPerRun(1000, func() {
				encoded = w.EncodeRow(encoded[:0], row.Shape, row.Slots)
				must(t, w.Write("all", encoded))
			})
			w.Abort()
			if allocations > 0 {
				t.Errorf("%s with the columns %q: %v allocations a row", name, columns, allocations)
			}
		}
	}
}

func TestGoroutinesShareAnEncoder(t *testing.T) {
	row, _ := eventAsRow(t)
	for _, name := range formats.OutputNames() {
		w := To(io.Discard, Options{Format: named(name)})
		want := w.EncodeRow(nil, row.Shape, row.Slots)
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				for range 1000 {
					if got := w.EncodeRow(nil, row.Shape, row.Slots); !bytes.Equal(got, want) {
						t.Errorf("%s: got %q, want %q", name, got, want)
						return
					}
				}
			})
		}
		group.Wait()
	}
}

func TestManyLinesAtOnceKeepTheirOrder(t *testing.T) {
	var lines, want strings.Builder
	want.WriteString("n\n")
	for n := range 20_000 {
		fmt.Fprintf(&lines, `{"n":%d}`+"\n", n)
		fmt.Fprintln(&want, n)
	}
	var got strings.Builder
	w := To(&got, Options{Format: named("csv"), WriteOptions: format.WriteOptions{Columns: []string{"n"}}})
	must(t, errors.Join(w.WriteJSON("all", []byte(strings.TrimSpace(lines.String()))), w.Commit()))
	if got.String() != want.String() {
		t.Errorf("got %d bytes, want %d", got.Len(), want.Len())
	}
	broken := To(io.Discard, Options{Format: named("csv")})
	defer broken.Abort()
	wantError(t, broken.WriteJSON("all", []byte("first\n"+lines.String()+"last\n")), "first")
}
