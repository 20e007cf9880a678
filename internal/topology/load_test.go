package topology_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
)

// numbered joins count items, each made of format and its number.
func numbered(count int, format, separator string) string {
	all := make([]string, count)
	for i := range all {
		all[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(all, separator)
}

func TestLimits(t *testing.T) {
	for _, c := range []struct {
		most int
		job  func(n int) string
		want string
	}{
		{1 << 20, func(n int) string { return strings.Repeat("#", n) }, "1:1: the job file is larger than the limit of 1 MiB"},
		{1000, func(n int) string { return "steps:\n" + numbered(n, "- filter: v > %d", "\n") }, "1002:3: a job can have at most 1000 steps"},
		{32, func(n int) string { return "steps:\n" + numbered(n, "- sort: v%d", "\n") }, "34:3: a job can have at most 32 reduce steps"},
		{64, func(n int) string { return "inputs: {" + numbered(n, "i%d: {}", ", ") + "}" }, "1:9: a job can have at most 64 inputs"},
		{256, func(n int) string { return "input:\n subjects:\n" + numbered(n, " - s.%d", "\n") }, "259:4: an input can have at most 256 subjects"},
		{64, func(n int) string { return "name: " + strings.Repeat("a", n) }, "1:7: a job's name is 1 to 64 letters"},
		{9999, func(n int) string { return "steps:\n partition:\n  by: v\n  upto:\n" + numbered(n, "  - %d", "\n") }, "10004:5: these ranges make more outputs than the limit of 10,000"},
		{10_000, func(n int) string { return "steps:\n bin:\n" + numbered(n, "  b%d: ok", "\n") }, "10003:3: a job can have 10,000 outputs"},
		{2000, func(n int) string { return "steps: {filter: " + strings.Repeat("a.", n-1) + "a}" }, "1:17: the job names more than the limit"},
		{128, func(n int) string { return "steps: {bin: {" + strings.Repeat("a", n) + ": ok}}" }, "1:15: a job can have 10,000 outputs, with names of up to 128 bytes"},
		{256, func(n int) string {
			return "steps:\n aggregate:\n  values:\n" + numbered(n, "   m%[1]d: median(v%[1]d)", "\n")
		}, "260:10: one step can take quantiles, distinct counts and lists of at most 256 expressions"},
	} {
		if _, err := load(c.job(c.most)); err != nil {
			t.Errorf("at the limit of %d: %v", c.most, err)
		}
		if _, err := load(c.job(c.most + 1)); err == nil || !strings.HasPrefix(err.Error(), "job.yaml:"+c.want) {
			t.Errorf("past the limit of %d: got %v, want %s", c.most, err, c.want)
		}
	}
}

func TestAliasesAndNestingAreBounded(t *testing.T) {
	doubling := "a0: &a0 [x, x]\n"
	for i := 1; i < 60; i++ {
		doubling += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for name, job := range map[string]string{
		"doubling": doubling,
		"long":     "input: {nulls: [&a " + strings.Repeat("x", 100_000) + strings.Repeat(", *a", 1000) + "]}",
		"deep":     "tests: " + strings.Repeat("[", 300) + strings.Repeat("]", 300),
	} {
		if _, err := load(job); err == nil || !strings.HasSuffix(err.Error(), "larger or deeper than the limit") {
			t.Errorf("%s: the error is %.200v", name, err)
		}
	}
}

func TestDefaultNameIsMadeToFit(t *testing.T) {
	for file, want := range map[string]string{
		"jobs/top-pages.yaml": "top-pages", "my job (2).v1.yml": "my-job-2-v1", "統計.yaml": "job", strings.Repeat("a", 70): strings.Repeat("a", 64),
	} {
		if graph, err := jobfile.Load(file, nil, jobfile.Files{}); err != nil || graph.Name != want {
			t.Errorf("%s gives %+v, %v; want the name %s", file, graph, err, want)
		}
	}
}

func TestLiveSettings(t *testing.T) {
	for input, want := range map[string]plan.Live{
		"{}": {Delay: 5 * time.Second, Idle: 30 * time.Second},
		"{subjects: a.*, start: new, delay: 0s, idle: never}":    {Subjects: []string{"a.*"}, StartNew: true, Idle: windows.Never},
		"{stream: hits, start: 2026-03-01, delay: 1d, idle: 1m}": {Stream: "hits", StartAt: record.Instant(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC).UnixNano()), Delay: 24 * time.Hour, Idle: time.Minute},
	} {
		if got := mustLoad(t, "input: "+input).Inputs[0].Live; !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, want %+v", input, got, want)
		}
	}
}

func TestJobsAsEditorsSaveThem(t *testing.T) {
	const job = "steps:\n  - filter: é > lowr(a)\n  - filter: !ok\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(job)
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{"\ufeff" + job, utf16, strings.ReplaceAll(job, "\n", "\r\n"), strings.ReplaceAll(job, "\n", "\r"), strings.TrimSpace(job)} {
		if got, want := outcome(saved), outcome(job); got != want {
			t.Errorf("%q gives\n%swant\n%s", saved, got, want)
		}
	}
}

func TestColumnsStayRightAfterALineSeparator(t *testing.T) {
	_, err := load("input:\n comment: \"a\u2028  b\"\nsteps: {filter: 1 + lowr(a)}")
	if mistakes, _ := errors.AsType[plan.Mistakes](err); len(mistakes) != 1 || mistakes[0].Column != 21 {
		t.Errorf("the error is %v", err)
	}
}

func TestFingerprintFollowsMeaning(t *testing.T) {
	const job = "lanes: 2\nsteps: [{partition: {by: v, upto: [20]}}]"
	for other, same := range map[string]bool{
		"# by size\nsteps:\n- partition:\n    by: 'v'\n    upto:\n    - 20\nlanes: 2": true,
		job + "\ntests: [{records: [], want: []}]":                                    true,
		strings.Replace(job, "2", "3", 1):                                             false,
		strings.Replace(job, "20", `"20"`, 1):                                         false,
	} {
		if got := mustLoad(t, other).Fingerprint == mustLoad(t, job).Fingerprint; got != same {
			t.Errorf("%s\nhas the same fingerprint: %t", other, got)
		}
	}
}

// rowCount is an ops.Sink.
type rowCount int

func (n *rowCount) Push(*expr.Env) { *n++ }

func TestListsReachNodesAsAssets(t *testing.T) {
	const job = "inputs: {a: {}, b: {}}\nsteps: {bloom: {value: user, list: vips.txt, exact: true}}"
	deployed := mustLoad(t, job)
	onNode, err := reopen(deployed, deployed.Assets)
	if err != nil || len(deployed.Assets) != 1 || onNode.Describe() != deployed.Describe() {
		t.Fatalf("%d assets give another plan, or %v", len(deployed.Assets), err)
	}
	in := onNode.Inputs[1]
	for user, want := range map[string]rowCount{"ann": 1, "bob": 1, "eve": 0, "": 0} {
		var kept rowCount
		env := ops.NewEnv(in.Chain.Slots, &kept)
		env.Slots[in.Options.Projection.Fields[0].Slot] = record.TextOf(user)
		in.Chain.Run(env)
		if kept != want {
			t.Errorf("%q makes %d rows", user, kept)
		}
	}
	changed, err := jobfile.Load("job.yaml", []byte(job), besideTheJob(fstest.MapFS{"vips.txt": {Data: []byte("eve")}}))
	if err != nil || changed.Fingerprint == deployed.Fingerprint {
		t.Errorf("another list gives the same fingerprint, or %v", err)
	}
	if _, err := reopen(deployed, nil); !errors.Is(err, dataflow.ErrUnfit) {
		t.Errorf("with no assets, the error is %v", err)
	}
}

func TestOneFileMayGiveSeveralAssets(t *testing.T) {
	graph := mustLoad(t, `steps:
- lookup: {file: &file countries.csv, key: code, value: c}
- lookup: {file: *file, key: name, value: n}`)
	got, err := mapper(graph)([]byte(`{"c":"NO","n":"Sweden"}`))
	if string(got) != `{"c":"NO","n":"Sweden","name":"Norway","code":"SE"}` || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func FuzzLoad(f *testing.F) {
	for _, path := range storyFiles(f) {
		_, stories := readStories(f, path)
		for _, s := range stories {
			f.Add(s.job)
		}
	}
	f.Fuzz(func(t *testing.T, job string) {
		graph, err := load(job)
		if err == nil {
			if again := mustLoad(t, job); again.Fingerprint != graph.Fingerprint || again.Describe() != graph.Describe() {
				t.Fatal("one job gives two plans")
			}
			return
		}
		mistakes, _ := errors.AsType[plan.Mistakes](err)
		if len(mistakes) == 0 {
			t.Fatalf("the error is no list of mistakes: %v", err)
		}
		for _, m := range mistakes {
			if m.Line < 1 || m.Column < 1 || m.Message == "" {
				t.Fatalf("%+v lacks a place or a message", m)
			}
		}
	})
}
