//go:build unix

package e2e

import (
	"strings"
	"testing"
)

func TestTheFirstAndLastRowOfAWindowOrMarkerSaySo(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	const counts = "{aggregate: {by: k, values: {n: count()}}}"
	for name, c := range map[string]struct{ steps, want string }{
		"windows":  {"{window: 1m}, " + counts, "[a b] [a] [c] [a b] [a] [c]"},
		"hidden":   {"{window: 1m}, " + counts + ", {partition: {by: k}}, {select: k}", "[a b] [a] [c] [a b] [a] [c]"},
		"markers":  {counts, "[a b c] [a b c]"},
		"sessions": {"{window: {gap: 10s}}, " + counts, "[a b] [a] [c] [a b] [a] [c]"},
		"running":  {"{running: {values: {n: count()}}}", "a b a c a b a c"},
		"mapped":   {"", "a b a c a b a c"},
	} {
		b.deploy(name, "input: {time: ts, delay: 0s}\nsteps: ["+c.steps+"]")
		for range 2 {
			for _, record := range []string{`"a","ts":"2026-03-01T10:00:00Z"`, `"b","ts":"2026-03-01T10:00:00Z"`, `"a","ts":"2026-03-01T10:01:00Z"`, `"c","ts":"2026-03-01T10:02:00Z"`} {
				b.publish("riffle."+name+".in", `{"k":`+record+`}`)
			}
			b.publish("riffle."+name+".end", "")
		}
		var got []string
		for _, m := range b.storedOn("riffle_"+name+"_results", "riffle."+name+".results.>", len(strings.Fields(c.want))) {
			_, row, _ := strings.Cut(string(m.Data()), `"k":"`)
			row = row[:1]
			if m.Headers().Get("Riffle-Start") == "true" {
				row = "[" + row
			}
			if m.Headers().Get("Riffle-Last") == "true" {
				row += "]"
			}
			got = append(got, row)
		}
		same(t, "the rows of "+name, strings.Join(got, " "), c.want)
	}
}
