package dataflow_test

import (
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/jobfile"
)

var changeNames = map[dataflow.Change]string{
	dataflow.StepChanged: "step", dataflow.SendersChanged: "senders", dataflow.TimeChanged: "time",
	dataflow.UpdateChanged: "update", dataflow.LayoutChanged: "layout", dataflow.Ended: "ended",
}

// fates returns what becomes of each stage of a job, when another replaces it.
func fates(t *testing.T, old, next string) string {
	t.Helper()
	var graphs []*dataflow.Graph
	for _, text := range []string{old, next} {
		graph, err := jobfile.Load("j.yaml", []byte(text), jobfile.Files{})
		if err != nil {
			t.Fatal(err)
		}
		graphs = append(graphs, graph)
	}
	s := dataflow.Succeed(graphs[0], graphs[1], 0)
	all := make([]string, len(s.Old.Stages))
	for stage, change := range s.Changes {
		all[stage-1] = changeNames[change]
	}
	for _, kept := range s.Kept {
		all[kept.From-1] = map[bool]string{false: "kept", true: "drained"}[kept.Drains]
	}
	if s.LosesTable() {
		all = append(all, "loses the table")
	}
	return strings.Join(all, ", ")
}

func TestAStepIsKeptOnlyIfItsStateMeansTheSame(t *testing.T) {
	const (
		minutes = "input: {time: ts}\nsteps:\n- window: 1m\n- aggregate: {by: k, values: {n: sum(v)}}\n- top: {n: 3, order: n desc}\n"
		totals  = "input: {time: ts}\nsteps:\n- running: {by: k, values: {n: sum(v)}}\n- select: [k, n]\n"
		joined  = "inputs: {a: {time: ts}, b: {time: ts}}\nsteps:\n" +
			"- join: {left: {input: a, key: id}, right: {input: b, key: id}, within: 1m}\n- select: [id, x]\n"
		table = "steps:\n- aggregate: {by: k, values: {n: sum(v)}}\n- top: {n: 3, order: n desc}\noutput: {update: 1s}\n"

		updating = "output: {update: 1s}\nsteps:"
	)
	for _, c := range []struct{ job, from, to, want string }{
		{minutes, "steps:", "lanes: 7\npartitions: 5\noutput: {keep: 1d}\nsteps:", "kept, kept"},
		{minutes, "{by: k, values: {n: sum(v)}}", "{values: {n: 'sum( v )'}, by: k}", "kept, kept"},
		{minutes, "- window", "- set: {w: 1, v: v * 2}\n- filter: z > w\n- window", "kept, kept"},
		{minutes, "time: ts", "time: ts, delay: 1m, idle: never", "kept, kept"},
		{minutes, "n desc}\n", "n desc}\n- sort: k\n", "kept, kept"},
		{minutes, "n: 3", "n: 4", "kept, step"},
		{minutes, "n desc", "n asc", "kept, step"},
		{minutes, "- top", "- window: 1h\n- top", "kept, time"},
		{minutes, "sum(v)", "sum(w)", "step, senders"},
		{minutes, "sum(v)", "max(v)", "step, senders"},
		{minutes, "by: k", "by: l", "step, senders"},
		{minutes, "- window", "- dedupe: id\n- window", "senders, senders"},
		{minutes, "1m", "2m", "time, senders"},
		{minutes, "1m", "{size: 1m, every: 30s}", "time, senders"},
		{minutes, "time: ts", "time: other", "time, senders"},
		{minutes, "- window", "- time: other\n- window", "time, senders"},
		{minutes, "- window", "- partition: {by: k}\n- window", "time, senders"},
		{totals, "[k, n]", "[n]", "kept"},
		{totals, "[k, n]", "[k, n, other]", "drained"},
		{totals, "by: k,", "by: k, rows: 3,", "step"},
		{joined, "[id, x]\n", "[id, x]\n- filter: x > 0\n", "kept"},
		{joined, "[id, x]", "[id, y]", "layout"},
		{joined, "[id, x]", "[id]", "kept"},
		{joined, "[id, x]", "{id: id, x: x * 2}", "kept"},
		{joined, "[id, x]", "[id, user-agent]", "layout"},
		{joined, "[id, x]", "[id, 2024-01]", "layout"},
		{totals, "[k, n]", "{k: k, n: n * 10}", "kept"},
		{totals + "output: {update: 1s}", "[k, n]", "[k, n, other]", "kept"},
		{joined + "output: {update: 1s}", "[id, x]", "{id: id, x: x * 2}", "kept"},
		{joined, "within: 1m", "within: 2m", "step"},
		{table, "update: 1s", "update: 5s, kv: best", "kept, kept"},
		{table, "n: 3", "n: 4", "kept, step"},
		{table, "sum(v)", "max(v)", "step, senders, loses the table"},
		{table, "update: 1s", "update: off", "update, senders, loses the table"},
		{minutes, "steps:", updating, "kept, update"},
		{minutes, "steps:\n- window: 1m", updating + "\n- window: 2m", "time, senders, loses the table"},
		{minutes, "steps:\n- window: 1m\n- aggregate: {by: k", updating + "\n- window: 1m\n- aggregate: {by: l", "step, senders, loses the table"},
		{strings.Replace(minutes, "- top", "- window: 1h\n- top", 1), "steps:", updating, "kept, update, loses the table"},
		{totals, "steps:", updating, "drained"},
		{totals + "- aggregate: {values: {most: max(n)}}\n", "steps:", updating, "drained, update, loses the table"},
		{joined, "steps:", updating, "update, loses the table"},
	} {
		if !strings.Contains(c.job, c.from) {
			t.Fatalf("%q is not in\n%s", c.from, c.job)
		}
		if got := fates(t, c.job, strings.Replace(c.job, c.from, c.to, 1)); got != c.want {
			t.Errorf("with %q for %q the stages are %q, want %q, in\n%s", c.to, c.from, got, c.want, c.job)
		}
	}
}
