package model

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/jobfile"
)

// byOutput puts each output's rows together. How a step that remembers takes turns between outputs is not promised.
func byOutput(rows []string) []string {
	return slices.SortedStableFunc(slices.Values(rows), func(a, b string) int {
		first, _, _ := strings.Cut(a, " {")
		second, _, _ := strings.Cut(b, " {")
		return strings.Compare(first, second)
	})
}

func withoutWarnings(s summary) []string {
	s.warnings = nil
	return s.lines()
}

// features are what some of the jobs that give rows must have.
var features = []string{`dedupe: \{by: [^}]*\]\}`, `dedupe: .*within`, `running: .*within: \w+, rows`, `running: .*forget`, `running: .*whole`, `running: .*order`,
	`previous\(`, `within: \[-`, `within: always`, `as_of: true\}`, `as_of: true, within`, `where: `, `left: \{key`, `right: \{input: a`,
	`type: inner`, `type: left`, `type: right`, `type: full`, `type: semi`, `type: anti`, `steps: \[.*aggregate`, `- time: `, `empty: true`, `empty: \d`, `offset: `,
	`gap: .*\n  - top`, `gap: .*\n  - running`, `gap: .*\n  - dedupe`, `partition: |bin: `}

// census counts what the jobs of a test have come to, so that it cannot pass on jobs that show nothing.
type census map[string]int

func (c census) count(t *rapid.T, j *job, want outcome) {
	if want.tooLarge {
		c["skipped as too large"]++
		t.Skip("the job has too many rows")
	}
	c["jobs"]++
	if want.undecided != "" {
		c["undecided: "+want.undecided]++
		return
	}
	if len(want.rows) < 3 {
		return
	}
	c["with rows"]++
	yaml := j.yaml()
	for _, feature := range features {
		if regexp.MustCompile(feature).MatchString(yaml) {
			c[feature]++
		}
	}
}

func (c census) check(t *testing.T, more ...string) {
	for _, what := range slices.Sorted(maps.Keys(c)) {
		t.Logf("%6d %s", c[what], what)
	}
	if t.Failed() || c["jobs"] < 300 {
		return
	}
	if c["with rows"] < c["jobs"]*2/5 {
		t.Errorf("only %d of %d jobs had rows to compare", c["with rows"], c["jobs"])
	}
	for _, what := range slices.Concat(features, more) {
		if c[what] == 0 {
			t.Errorf("no job with rows had %s", what)
		}
	}
}

// loadOrSkip skips the one kind of job that is drawn and refused.
func (c census) loadOrSkip(t *rapid.T, j *job) *dataflow.Graph {
	_, err := jobfile.Load("job.yaml", []byte(j.yaml()), jobfile.Files{})
	if err != nil && strings.Contains(err.Error(), "where each key has one row") {
		c["skipped as each key has one row in a window"]++
		t.Skip(err)
	}
	return load(t, j.yaml())
}

func logJob(t *rapid.T, j *job) {
	t.Logf("the job:\n%s", j.yaml())
	for _, in := range j.inputs {
		for _, f := range in.files {
			t.Logf("%s:\n%s", f.name, f.text)
		}
	}
}

func TestStepsThatRememberAgreeWithModel(t *testing.T) {
	seen := census{}
	defer seen.check(t)
	rapid.Check(t, func(t *rapid.T) {
		j := drawRememberingJob(t, false)
		drawTraffic(t, j)
		logJob(t, j.job)
		graph, want := seen.loadOrSkip(t, j.job), j.model()
		seen.count(t, j.job, want)
		got, other := drawSetting(t).runBatch(t, graph, j.inputs), drawSetting(t).runBatch(t, graph, j.inputs)
		if got.failure != "" {
			t.Fatalf("the batch has failed: %s", got.failure)
		}
		same(t, "the bytes of another setting", other.messages, got.messages)
		if want.undecided == "" {
			same(t, "the rows", byOutput(got.rows), byOutput(want.rows))
			same(t, "the rejects", got.rejects, want.rejects)
			same(t, "the summary", withoutWarnings(got.summary), withoutWarnings(want.summary))
		}
	})
}

// liveRejects returns rejects in one order, and without the places that messages give them.
// A record that is both invalid and late may count as either, so those that the model has as invalid are.
func liveRejects(rejects []string, model outcome) (all []string) {
	record := func(reject string) string { return reject[strings.Index(reject, ` "`)+1:] }
	for _, reject := range rejects {
		kind, _, _ := strings.Cut(reject, " ")
		switch {
		case kind == "row" || reject == lateRow:
			all = append(all, reject)
		case slices.ContainsFunc(model.rejects, func(r string) bool { return strings.HasPrefix(r, "invalid") && record(r) == record(reject) }):
			all = append(all, "invalid "+record(reject))
		default:
			all = append(all, kind+" "+record(reject))
		}
	}
	return slices.Sorted(slices.Values(all))
}

func liveSummary(s summary) []string {
	s.Rejected, s.Late = s.Rejected+s.Late, 0
	return withoutWarnings(s)
}

// mayGoByCommits reports whether the times at which tasks commit may decide that a row is late, or how many empty windows come before a marker.
func (j *job) mayGoByCommits() bool {
	return strings.Contains(j.yaml(), "empty: ") || retimes(j.steps) || slices.ContainsFunc(j.inputs, func(in input) bool { return retimes(in.steps) })
}

func TestLiveTrafficAgreesWithModel(outer *testing.T) {
	seen := census{}
	defer seen.check(outer, "a late record", "rows before a marker", "the rows of a batch")
	rapid.Check(outer, func(t *rapid.T) {
		j := drawRememberingJob(t, true)
		tr := drawTraffic(t, j)
		t.Logf("the job:\n%s", j.yaml())
		graph, want := seen.loadOrSkip(t, j.job), j.modelLive(tr)
		seen.count(t, j.job, want.outcome)
		if want.undecided != "" {
			want.advances = nil
		}
		shifts := drawShifts(t, j.job, tr, want.advances)
		logShifts(t, shifts)
		got, early := drawSetting(t).runLive(outer, t, graph, tr.lanes, shifts)
		if want.movedBack && slices.Contains(got.rejects, lateRow) {
			seen["a late row"]++
			return
		}
		if got.summary.Late == 0 && len(tr.epochs) == 1 && !j.byArrival {
			seen["the rows of a batch"]++
			same(t, "the live rows and the batch's", byOutput(got.rows), byOutput(drawSetting(t).runBatch(t, graph, j.inputs).rows))
		}
		if want.undecided != "" && !j.mayGoByCommits() {
			other, _ := drawSetting(t).runLive(outer, t, graph, tr.lanes, shifts)
			same(t, "the rows of another setting", byOutput(other.rows), byOutput(got.rows))
		}
		if want.undecided != "" {
			return
		}
		seen["a late record"] += min(want.summary.Late, 1)
		seen["rows before a marker"] += min(want.due[0], 1)
		same(t, "the rejects", liveRejects(got.rejects, want.outcome), liveRejects(want.rejects, want.outcome))
		same(t, "the rows", byOutput(got.rows), byOutput(want.rows))
		same(t, "the summary", liveSummary(got.summary), liveSummary(want.summary))
		for i, due := range want.due {
			if early[i] < due {
				t.Fatalf("%d rows had come before marker %d, and %d were due", early[i], i+1, due)
			}
		}
	})
}

func logShifts(t *rapid.T, shifts []shift) {
	for _, s := range shifts {
		t.Log("a node starts, and finds:")
		for _, m := range s.messages {
			if m.data == nil {
				t.Log("a marker")
			} else {
				t.Logf("lane %d, input %d, at %s: %s", m.lane, m.input, m.stored.Format("2 15:04:05"), m.data)
			}
		}
	}
}
