// Package model checks the engine against a naive model of the manual: random jobs over random
// records must give the model's rows, rejects and summary, and the same bytes however they are run.
//
// The model holds all rows in slices, computes with math/big, and uses none of the engine's code.
// It has only tests. They start from a fixed seed; for a long search from a new one, run
//
//	go test ./internal/model -rapid.seed=0 -rapid.checks=10000 -timeout 1h
//
// The steps that remember have jobs of their own, which run as batches and on live traffic. Where the
// manual leaves a result open, the model says so, and the engine is held only to itself. -v counts those jobs.
package model

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func TestEngineAgreesWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		j := drawJob(t)
		logJob(t, j)
		want, got := j.model(), drawSetting(t).run(t, j)
		other := drawSetting(t).run(t, j)
		if j.stops && got.failure != "" {
			// How far the other lanes had read is a matter of timing.
			same(t, "the failure of another setting", []string{other.failure}, []string{got.failure})
			if !j.sketched {
				same(t, "what a failed batch gives", slices.Concat(got.rejects, got.rows), want.rejects[:min(len(want.rejects), 1)])
			}
			return
		}
		if got.failure != "" || j.stops && got.rejects != nil {
			t.Fatalf("the batch has %d rejects, and the failure %q", len(got.rejects), got.failure)
		}
		same(t, "the bytes of another setting", other.messages, got.messages)
		if j.sketched {
			return
		}
		if j.shuffled {
			slices.Sort(got.rows)
			slices.Sort(want.rows)
		}
		same(t, "the rejects", got.rejects, want.rejects)
		same(t, "the rows", got.rows, want.rows)
		same(t, "the summary", got.summary.lines(), want.summary.lines())
	})
}

func same(t tester, what string, got, want []string) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if i == len(got) || i == len(want) || got[i] != want[i] {
			from := func(lines []string) string { return strings.Join(lines[i:min(i+3, len(lines))], "\n") }
			t.Fatalf("%s differ from line %d on. Got %d lines:\n%s\nWant %d lines:\n%s", what, i+1, len(got), from(got), len(want), from(want))
		}
	}
}

// below draws about evenly, where rapid's own ranges favour their ends. It shrinks to 0.
func below(t *rapid.T, n int, label string) int {
	const scatter = 0x9E3779B97F4A7C15
	return int(rapid.Uint64().Draw(t, label) * scatter >> 33 % uint64(n))
}

func pick[T any](t *rapid.T, label string, choices ...T) T {
	return choices[below(t, len(choices), label)]
}

// oneIn is true about once in n draws, and shrinks to false.
func oneIn(t *rapid.T, n int, label string) bool { return below(t, n, label) == n-1 }
