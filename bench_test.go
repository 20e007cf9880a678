package riffle_test

import (
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/riffle/riffle"
)

// BenchmarkExtensions runs jobs that count records, with each kind of extension and with none.
func BenchmarkExtensions(b *testing.B) {
	const count, tally = 200_000, "{aggregate: {by: k, values: {n: count()}}}"
	var records strings.Builder
	for i := range count {
		fmt.Fprintf(&records, `{"k":%d,"n":%d}`+"\n", i%100, i+1)
	}
	own := append(sampleExtensions(),
		riffle.Map("same", func(n numbered, emit func(numbered)) error { emit(n); return nil }),
		riffle.Reducer("last", func(group iter.Seq[numbered], emit func(numbered)) error {
			var last numbered
			for last = range group {
				continue
			}
			emit(last)
			return nil
		}))
	for _, c := range []struct{ name, steps string }{
		{"none", tally},
		{"function", "{filter: inverse(n) >= 0}, " + tally},
		{"map", "{map: same}, {set: {k: n % 100}}, " + tally},
		{"aggregate", "{aggregate: {by: k, values: {n: upper(n)}}}"},
		{"reducer", "{reduce: {with: last, by: k}}"},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				for _, err := range riffle.Run[numbered](b.Context(), riffle.Batch{Job: "steps: [" + c.steps + "]", Input: strings.NewReader(records.String()), Extensions: own}) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*count), "ns/record")
		})
	}
}
