package ops_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
)

func lookupKeys() *rapid.Generator[record.Value] {
	keys := []record.Value{record.NullValue(), record.BoolOf(true), record.TextOf("TRUE"), record.TextOf("True"), record.TextOf("a")}
	for _, s := range []string{"7", "7.0", "7.00", "8.0"} {
		keys = append(keys, number(s), number(s).Untyped(), record.TextOf(s))
	}
	return rapid.SampledFrom(keys)
}

// tableOf has a row for each key, twice, with the key's position in the column n.
func tableOf(t fatal, keys []record.Value) *ops.LookupTable {
	builder := ops.NewTableBuilder("k")
	for i, key := range slices.Concat(keys, keys) {
		row := record.AppendField(record.AppendField(nil, "k", key), "n", record.Int(int64(i%len(keys))))
		must(t, builder.Add(record.ObjectOf(string(row)), int64(i+1)))
	}
	table, err := ops.OpenTable(builder.Stored())
	must(t, err)
	return table
}

func TestLookupMatchesAsAJoinDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOfNDistinct(lookupKeys(), 1, 6, func(v record.Value) string { return spelling(v.AsKey()) }).Draw(t, "keys")
		c := newChain((&ops.Lookup{Value: expr.Vector{Eval: compile("x")}, Table: tableOf(t, keys), Slots: []record.Slot{first}}).Step)
		c.Findings = make([]expr.Finding, 1)
		for _, v := range rapid.SliceOfN(lookupKeys(), 20, 20).Draw(t, "values") {
			var want []string
			for _, key := range matches(v, keys, func(key record.Value) record.Value { return key }) {
				want = append(want, fmt.Sprintf("(%d)", slices.Index(keys, key)))
			}
			switch got := c.send(v); {
			case len(want) == 0 && got == "()":
			case len(want) > 1 && v.Kind() == record.Number && strings.HasPrefix(got, "several keys"):
			// The spellings of a bool are one thing, so any of them will do.
			case (len(want) == 1 || v.Kind() == record.Bool) && slices.Contains(want, got):
			default:
				t.Fatalf("%v among %v gives %s, and matches %v", v, keys, got, want)
			}
		}
	})
}
