package starter_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/starter"
)

func jobFor(lines string) (string, error) {
	sample, err := starter.Study(format.Chunk{Line: 1, Dialect: format.Dialect{Format: format.JSONL}, Data: []byte(lines)}, starter.Implied)
	if err != nil {
		return "", err
	}
	return sample.Job(), nil
}

func TestNamesStayText(t *testing.T) {
	awkward := []string{"records", "total", "null", "nil", "true", "not", "in", "count", "$env", "~", "<<", "a.b", "a, b", "x: y", "x #y", "!tag", "*alias", "&anchor",
		"- item", "{a}", "[0]", "it's", `"q"`, `back\slash`, "`", "1e3", " padded ", "a desc", "a ? b : c", "%s%d", "sum(x)", `") + count() + field("`,
		"line\nsteps: []", "cr\rlf", "\u2028", "\u0085", "\ufeff", "\x00", "\x1b[2J", "\x7f", "größe", "価格", "😀", "\U000e0001", "window_start", "partition"}
	name := rapid.OneOf(rapid.SampledFrom(awkward), rapid.StringN(1, 12, 40))
	check := func(t rapid.TB, group, amount string) {
		line, _ := json.Marshal(map[string]any{group: "a", amount: 1})
		job, err := jobFor(string(line))
		if err != nil {
			t.Fatal(err)
		}
		graph, tests, err := jobfile.LoadWithTests("job.yaml", []byte(job), jobfile.Files{})
		if err != nil {
			t.Fatalf("%s\n%v", job, err)
		}
		var read []string
		for _, field := range graph.Inputs[0].Options.Projection.Fields {
			read = append(read, field.Name())
		}
		if !slices.Equal(read, []string{group, amount}) || graph.Output.Columns[0] != group || len(graph.Stages) != 2 {
			t.Fatalf("%s\nreads %q, and has the columns %q", job, read, graph.Output.Columns)
		}
		test := tests[0]
		var first map[string]any
		if err := json.Unmarshal(test.Samples[0].Text, &first); err != nil || len(first) != 2 || first[group] != "a" || first[amount] != 1.0 ||
			test.Want[0].Row.Field(group) != record.TextOf("a") {
			t.Fatalf("%s\nhas a test with the record %s and the row %s", job, test.Samples[0].Text, test.Want[0].Row)
		}
	}
	for i, group := range awkward {
		check(t, group, awkward[(i+1)%len(awkward)])
	}
	rapid.Check(t, func(t *rapid.T) {
		// The ending keeps the amount from being taken for an ID.
		if group, amount := name.Draw(t, "group"), name.Draw(t, "amount")+"_x"; group != amount {
			check(t, group, amount)
		}
	})
}

func TestFieldsAreChosenByWhatTheyHold(t *testing.T) {
	for lines, want := range map[string]string{
		`{"id":1,"name":"a","kind":"x","n":5} {"id":2,"name":"b","kind":"x","n":6} {"id":3,"name":"c","kind":"y","n":7}`: "by: [kind]|total: sum(n)",
		`{"userId":1,"zip":2,"paid":3}`:                    "by: [userId]|total: sum(paid)",
		`{"a":{"kind":"x","size":2}}`:                      "by: [a.kind]|total: sum(a.size)|- {a: {kind: a, size: 1}}",
		`{"n":1,"m":2} {"n":"many","m":3}`:                 "mixed   n|total: sum(m)",
		`{"views":1772359200,"seen":"2026-03-01 10:00"}`:   "time: seen|total: sum(views)",
		`{"seller":7,"price":3}`:                           "total: sum(price)",
		`{"tags":["a"]}`:                                   "list    tags|aggregate:\n      values:",
		`{"secret":"hunter2"} broken {"secret":"hunter2"}`: "by: [secret]",
	} {
		job, err := jobFor(strings.NewReplacer("} ", "}\n", " {", "\n{").Replace(lines))
		if err == nil {
			_, err = jobfile.Load("job.yaml", []byte(job), jobfile.Files{})
		}
		for part := range strings.SplitSeq(want, "|") {
			if err != nil || !strings.Contains(job, part) || strings.Contains(job, "hunter2") {
				t.Errorf("%s gives\n%s\nand %v; want %q, and none of the values", lines, job, err, part)
			}
		}
	}
}
