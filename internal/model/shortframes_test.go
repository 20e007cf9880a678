package model

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// A step with `variance` has no short frames. The keys here outgrow those at any point, by their records or by their numbers.
func TestShortFramesGiveTheRowsOfLongOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random, rarity := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), pick(t, "records for an odd value", 1000, 30, 4)
		odd := []string{"null", "0", "1.50", "-0.001", "0.000000001", "1e-10", "1e3", "007", "2147483647", "-2147483647", "-2147483648", "21474836.48",
			"1e30", "12345678901234567890123", "true", "none"}
		text, ms := "ts,k,v,w\n", 1_700_000_000_000
		for range 300 {
			v := fmt.Sprint(random.IntN(200) - 50)
			if random.IntN(rarity) == 0 {
				v = strings.TrimPrefix(odd[random.IntN(len(odd))], "null")
			}
			ms += random.IntN(1 + random.IntN(2000))
			text += fmt.Sprintf("%d,k%d,%s,%.2f\n", ms, random.IntN(1+random.IntN(4)), v, random.Float64())
		}
		frame := pick(t, "frame", "rows: 1", "rows: 4", "rows: 100", "within: 5s", "within: 2m", "within: 1m, rows: 30", "rows: 10, forget: 3s")
		values := pick(t, "values", "a: sum(v)", "a: avg(v), b: count()", "a: count(v), b: sum(w)", "a: min(v), b: max(v)",
			"a: 'sum_if(v, w > 0.5)', b: count_if(w > 0.2), c: max(w), d: previous(v)")
		if frame == "rows: 1" {
			values = strings.TrimSuffix(values, ", d: previous(v)")
		}
		job, inputs := "input: {time: ts}\nsteps:\n%s- running: {by: k, "+frame+", values: {"+values+"%s}}\n%s", []input{{files: []file{{name: "in.csv", text: text}}}}
		// A field that is selected is sent once, as a value that is carried and as an argument.
		before := pick(t, "step before", "", "- select: [ts, k, v, w]\n")
		got := drawSetting(t).runBatch(t, load(t, fmt.Sprintf(job, before, "", "")), inputs)
		want := drawSetting(t).runBatch(t, load(t, fmt.Sprintf(job, "", ", spread: variance(w)", "- drop: spread")), inputs)
		if len(want.rows) < 200 {
			t.Fatalf("only %d rows have come: %s", len(want.rows), want.failure)
		}
		same(t, "the rows", got.rows, want.rows)
		same(t, "the rejects", got.rejects, want.rejects)
	})
}
