package output

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

func TestATableDoesNotDependOnWhichRowIsEncodedFirst(t *testing.T) {
	values := rapid.SampledFrom([]record.Value{record.NullValue(), record.Int(7), record.Decimal(-125, -2), record.TextOf(""), record.TextOf("=1+1"),
		record.TextOf("a,\"b\"\n"), record.TextOf("a longer text"), record.TextOf(strings.Repeat("wide,", 60))})
	layouts := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		var rows []record.Value
		names := layouts.Draw(t, "names")
		for range rapid.IntRange(1, 5).Draw(t, "rows") {
			if rapid.Bool().Draw(t, "changes") {
				names = layouts.Draw(t, "names")
			}
			var fields []byte
			for _, name := range names {
				fields = record.AppendField(fields, name, values.Draw(t, "value"))
			}
			rows = append(rows, record.ObjectOf(string(fields)))
		}
		table := func(first record.Value) string {
			var b strings.Builder
			w := To(&b, Options{Format: named("csv"), WriteOptions: format.WriteOptions{EncodedFirst: true}})
			encoded := w.EncodeRow(nil, &record.Shape{}, []record.Value{first})[:0]
			for _, row := range rows {
				encoded = w.EncodeRow(encoded, &record.Shape{}, []record.Value{row})
			}
			if w.Write("all", encoded) != nil || w.Commit() != nil {
				t.Fatal(w.err)
			}
			return b.String() + strings.Join(w.Notes(), "\n")
		}
		// After a row that is like none of them, all are encoded with their names.
		want := table(record.ObjectOf(string(record.AppendField(nil, "other", record.Int(1)))))
		for _, first := range rows {
			if got := table(first); got != want {
				t.Fatalf("after %v the table is\n%s\nwant\n%s", first, got, want)
			}
		}
	})
}
