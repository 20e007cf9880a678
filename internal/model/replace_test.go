package model

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/machine"
	"github.com/riffle/riffle/internal/memlog"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// lineage is a job whose deployments replace each other. Each has a log of its own, with copies of the input and the results.
type lineage struct {
	deployed
	log     *crashingLog
	inputs  []storedInput
	results []wire.Result
	take    func(*wire.Result) error
}

type storedInput struct {
	memlog.Message
	at time.Time
}

var errCrash = errors.New("the node crashes")

// crashingLog takes only so many more commits.
type crashingLog struct {
	*memlog.Log
	lineage *lineage
	left    atomic.Int64
}

func (l *crashingLog) Commit(ctx context.Context, c *wire.Commit, fence wire.Sequence) (wire.Sequence, error) {
	if l.left.Add(-1) < 0 {
		return 0, errCrash
	}
	return l.Log.Commit(ctx, c, fence)
}

func (l *crashingLog) OpenResults(context.Context) (driver.ResultWriter, error) {
	return memlog.NewResultWriter(wire.Sequence(len(l.lineage.results)), func(r *wire.Result) error {
		l.lineage.results = append(l.lineage.results, wire.Result{Sequence: r.Sequence, Kind: r.Kind, Output: strings.Clone(r.Output), Data: slices.Clone(r.Data)})
		return errors.Join(l.AppendResult(r), l.lineage.take(r))
	}), nil
}

func newLineage(s setting, graph *dataflow.Graph, take func(*wire.Result) error) *lineage {
	l := &lineage{take: take}
	l.setting = s
	l.job = l.newJob(graph, s.lanes, s.partitions)
	l.log = l.newLog(l.job)
	return l
}

func (l *lineage) newJob(graph *dataflow.Graph, lanes, partitions int) *task.Job {
	return &task.Job{Graph: graph, Limits: l.limits, Deployment: &wire.Deployment{Name: "job", Format: wire.Version, Lanes: lanes, Stages: len(graph.Stages),
		Edges: graph.Edges(), Partitions: partitions, FrameStreams: 1, MessageBytes: 1 << 30, Published: wire.Sequence(len(l.results))}}
}

func (l *lineage) newLog(job *task.Job) *crashingLog {
	now := l.stored
	defer func() { l.stored = now }()
	l.stored = time.Time{}
	log := &crashingLog{Log: memlog.New(job, func() record.Instant { return record.Instant(l.stored.UnixNano()) }), lineage: l}
	log.left.Store(math.MaxInt64)
	for _, m := range l.inputs {
		l.stored = m.at
		if err := log.Append(job.InputStream(), &m.Message); err != nil {
			panic(err)
		}
	}
	for _, r := range l.results {
		if err := log.AppendResult(&r); err != nil {
			panic(err)
		}
	}
	return log
}

// send stores a message on a lane, or a marker if it has no data.
func (l *lineage) send(m message, name format.Name) error {
	stored := memlog.Message{Subject: l.job.EndSubject()}
	if m.data != nil {
		l.stored = m.stored
		stored = memlog.Message{Subject: l.job.LaneSubject(m.lane), Header: wire.Header{Input: l.job.Graph.Inputs[m.input].Name, Format: name}, Data: m.data}
	}
	l.inputs = append(l.inputs, storedInput{stored, l.stored})
	return l.log.Append(l.job.InputStream(), &stored)
}

// work runs a node until it has nothing more to do, or crashes after so many commits.
func (l *lineage) work(ctx context.Context, commits int64) error {
	l.log.left.Store(commits)
	defer l.log.left.Store(math.MaxInt64)
	if err := l.workOn(ctx, l.log); !errors.Is(err, errCrash) {
		return err
	}
	return nil
}

// replacement is one replace. Its nodes crash after each of some numbers of commits: first before the cut, and then as they finish.
type replacement struct {
	graph             *dataflow.Graph
	lanes, partitions int
	crashes           []int64
}

// replace does what package deploy does.
func (l *lineage) replace(ctx context.Context, r replacement) error {
	old, succession := l.job, dataflow.Succeed(l.job.Graph, r.graph, 0)
	for _, commits := range append(slices.Clone(r.crashes), math.MaxInt64) {
		if err := l.work(ctx, commits); err != nil {
			return err
		}
		old.Ending, old.Seal = true, new(succession.Seal())
	}
	if err := l.work(ctx, math.MaxInt64); err != nil {
		return err
	}
	spill := new(machine.Spill)
	defer spill.Close()
	next := l.newJob(r.graph, r.lanes, r.partitions)
	old.Memory = state.NewMemory(l.memoryBytes, spill)
	next.Memory, next.MostLanes, next.After, next.Limits.QuotaBytes = old.Memory, max(old.Lanes, old.MostLanes), math.MaxUint64, math.MaxInt64
	from := driver.New(old, l.log, machine.Clock{})
	h := &task.Handover{Old: old, Next: next, Succession: succession, Commits: task.NewLastCommits(old), Now: record.Instant(l.stored.UnixNano())}
	for _, t := range old.Tasks() {
		last, err := from.LastCommit(ctx, t)
		if err != nil {
			return err
		}
		if t == old.Publisher() && !last.Seal.Covers(*old.Seal) {
			return errors.New("the old job has not finished")
		}
		h.Commits.Note(last.Sequence, last.Commit)
		if t.Stage == 0 {
			next.After = min(next.After, last.Position)
			for _, subject := range old.LaneFilter(t.Index)[1:] {
				next.Cuts = append(next.Cuts, wire.Cut{Subject: subject, Through: last.Position})
			}
		}
	}
	next.Arrivals, next.Cuts = h.Arrivals(), append(next.Cuts, old.Cuts...)
	log := l.newLog(next)
	if err := driver.New(next, log, machine.Clock{}).Inherit(ctx, h, from.Recall(ctx)); err != nil {
		return err
	}
	next.Limits, l.job, l.log = l.limits, next, log
	return nil
}

// inBubble runs a lineage on a virtual clock, and returns its last summary.
func inBubble(outer *testing.T, t *rapid.T, start func() *lineage, story func(context.Context, *lineage) error) (summary []byte) {
	var err error
	summary = []byte("{}")
	synctest.Test(outer, func(bubble *testing.T) {
		time.Sleep(time.Until(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)))
		l := start()
		if err = story(bubble.Context(), l); err != nil {
			return
		}
		var last *driver.StoredCommit
		if last, err = l.log.LastCommit(bubble.Context(), l.job.Publisher()); last != nil {
			summary = last.Account.Live
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

// withIdleSteps returns a job with map steps that change no row, but renumber slots and make rows that update go through other steps.
func withIdleSteps(t *rapid.T, text string) string {
	head, steps, _ := strings.Cut(text, "\nsteps:\n")
	lines := strings.SplitAfter(steps, "\n")
	if oneIn(t, 2, "a step first") && !strings.HasPrefix(head, "inputs") {
		lines = slices.Insert(lines, 0, "  - filter: (tags ?? x ?? n) == null || true\n")
	}
	if oneIn(t, 2, "a step between") {
		lines = slices.Insert(lines, below(t, len(lines), "where"), "  - filter: 1 < 2\n")
	}
	return head + "\nsteps:\n" + strings.Join(lines, "")
}

// withSpareFields returns a job that gives the same rows as one, and whose steps may keep more fields, which a replace must convert.
func (c census) withSpareFields(t *rapid.T, text, output string) *dataflow.Graph {
	plain := load(t, text+output)
	head, steps, _ := strings.Cut(text, "\nsteps:\n")
	var changed strings.Builder

	for line := range strings.Lines(steps) {
		switch {
		case strings.Contains(line, "join: "):
			line += "  - filter: (a ?? n ?? x ?? id) == null || true\n"
		// The input's records have an object, which is to take this field in place of its own.
		case changed.Len() == 0 && (strings.Contains(line, "- running: ") || strings.Contains(line, "- dedupe: ")) && !strings.HasPrefix(head, "inputs"):
			line = "  - set: {id: id}\n" + line
		// The records of several inputs are kept as objects, in which the field would stay.
		case (strings.Contains(line, "- running: ") || strings.Contains(line, "- dedupe: ")) && !strings.HasPrefix(head, "inputs"):
			line = "  - set: {spare: 1}\n" + line + "  - drop: spare\n"
		}

		changed.WriteString(line)
	}
	graph, err := jobfile.Load("job.yaml", []byte(head+"\nsteps:\n"+changed.String()+output), jobfile.Files{})
	if err != nil || oneIn(t, 4, "no spare fields") {
		return plain
	}
	s := dataflow.Succeed(graph, plain, 0)
	if len(s.Changes) > 0 || !s.KeepsResults || s.Seal().Drains != 0 {
		return plain
	}
	for _, kept := range s.Kept {
		// The spare field would stay in the objects of the records that are kept, and no step would drop it.
		for _, value := range kept.Carried {
			if slices.ContainsFunc(value.Columns, func(c record.Column) bool { return c.Name == "spare" }) {
				return plain
			}
		}
	}
	t.Logf("its steps are at first:\n%s", changed.String())
	for stage, kept := range s.Kept {
		step := plain.Stages[stage-1].Reducer
		had, has := ops.JoinColumnsOf(graph.Stages[kept.From-1].Reducer), ops.JoinColumnsOf(step)
		if kept.Converts || has != nil && !slices.Equal(had.Names[0], has.Names[0]) {
			c[fmt.Sprintf("a converted %T", step)]++
		}
	}
	return graph
}

// drawReplacement returns one by a job that gives the same rows, with at least so many lanes.
func drawReplacement(t *rapid.T, text, output string, leastLanes int) replacement {
	r := replacement{graph: load(t, text+output), lanes: max(pick(t, "lanes", 1, 2, 3, 5), leastLanes), partitions: pick(t, "partitions", 1, 2, 3, 8)}
	changed := withIdleSteps(t, text)
	if graph, err := jobfile.Load("job.yaml", []byte(changed+output), jobfile.Files{}); err == nil {
		r.graph, text = graph, changed
	}
	r.crashes = some(t, 1, 3, func() int64 { return pick[int64](t, "commits", 1000, 0, 1, 2, 4, 7, 12, 25) })
	t.Logf("a replace with %d lanes, %d partitions and crashes after %d commits, by:\n%s", r.lanes, r.partitions, r.crashes, text)
	return r
}

func (c census) keepsAll(t *rapid.T, old *dataflow.Graph, r replacement) {
	s := dataflow.Succeed(old, r.graph, 0)
	if len(s.Changes) > 0 || !s.KeepsResults {
		if old.Output.Updates() && !s.LosesTable() {
			c["a stage that is sent its rows again"]++
			return
		}
		// A sort keeps no rows that other steps could be given.
		if old.Output.Updates() && slices.ContainsFunc(old.Stages, func(s *dataflow.Stage) bool { return fmt.Sprintf("%T", s.Reducer) == "*ops.Sort" }) {
			t.Skip("the replace would be refused")
		}
		t.Fatalf("the job keeps only %+v, and not %+v", s.Kept, s.Changes)
	}
	for _, kept := range s.Kept {
		c[fmt.Sprintf("%T", old.Stages[kept.From-1].Reducer)]++
		if kept.Remaps {
			c["rows that go through other steps"]++
		}
	}
}

// checkReplaces holds a job that is replaced after some shifts' messages are stored to one that is not.
func checkReplaces(outer *testing.T, t *rapid.T, j *job, lanes int, shifts []shift, name format.Name, seen census) {
	seen.loadOrSkip(t, j)
	graph, s := seen.withSpareFields(t, j.yaml(), ""), drawSetting(t)
	s.lanes, s.limits.CheckpointBytes = lanes, pick[int64](t, "checkpoint", 1<<20, 1, 2000)
	replacements := map[int][]replacement{}
	moreLanes := max(lanes, pick(t, "more lanes", 1, 2, 3, 5))
	for range pick(t, "replaces", 1, 2, 3) {
		at, r := below(t, len(shifts), "shift"), drawReplacement(t, j.yaml(), "", 1)
		// A lane that takes over several has one watermark for them, which is of no account only if no record is late.
		if j.delay <= 24*time.Hour {
			r.lanes = moreLanes
		}
		seen.keepsAll(t, graph, r)
		replacements[at] = append(replacements[at], r)
	}
	run := func(replacements map[int][]replacement) (o observed) {
		summary := inBubble(outer, t, func() *lineage { return newLineage(s, graph, o.take) }, func(ctx context.Context, l *lineage) (err error) {
			for i, sh := range shifts {
				for _, m := range sh.messages {
					err = errors.Join(err, l.send(m, name))
				}
				for _, r := range replacements[i] {
					if err == nil {
						err = l.replace(ctx, r)
					}
				}
				if err == nil {
					err = l.work(ctx, math.MaxInt64)
				}
			}
			return err
		})
		if err := o.takeSummary(summary); err != nil {
			t.Fatal(err)
		}
		return o
	}
	want, got := run(nil), run(replacements)
	if j.mayGoByCommits() && (lanes > 1 || want.summary.Late+got.summary.Late > 0) {
		return
	}
	seen["rows"] += min(len(want.rows), 1)
	seen["a late record"] += min(want.summary.Late, 1)
	same(t, "the rows", byOutput(got.rows), byOutput(want.rows))
	same(t, "the rejects", sorted(got.rejects), sorted(want.rejects))
	same(t, "the summary", withoutWarnings(got.summary), withoutWarnings(want.summary))
}

func (c census) require(t *testing.T, all ...string) {
	t.Log(c)
	for _, what := range all {
		if c[what] == 0 && !t.Failed() {
			t.Errorf("no job had %s", what)
		}
	}
}

// checkFewer is rapid.Check with a third of the checks, as each of these runs a job many times.
func checkFewer(t *testing.T, property func(*rapid.T)) {
	checks := flag.Lookup("rapid.checks").Value
	all, err := strconv.Atoi(checks.String())
	if err = errors.Join(err, checks.Set(strconv.Itoa(all/3+1))); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = checks.Set(strconv.Itoa(all)) }() // it has had that value
	rapid.Check(t, property)
}

func TestAReplaceChangesNoRowOfStepsThatRemember(outer *testing.T) {
	seen := census{}
	defer seen.require(outer, "rows", "a late record", "*ops.Dedupe", "*ops.Running", "*ops.TimedJoin", "*ops.EmptyWindows", "*ops.SessionRecords", "*ops.Aggregate")
	checkFewer(outer, func(t *rapid.T) {
		j := drawRememberingJob(t, true)
		tr := drawTraffic(t, j)
		t.Logf("the job:\n%s", j.yaml())
		want := j.modelLive(tr)
		// Between the records' own dates and the times of their arrival lie a million empty windows.
		if want.tooLarge || !j.timed && strings.Contains(j.yaml(), "empty: true") {
			t.Skip("the job has too many rows")
		}
		shifts := drawShifts(t, j.job, tr, nil)
		logShifts(t, shifts)
		checkReplaces(outer, t, j.job, tr.lanes, shifts, format.JSONL, seen)
	})
}

// drawRecords returns those of a job's JSON files, in any order and on any of some lanes.
func drawRecords(t *rapid.T, j *job, lanes int) (records []sent) {
	for i, in := range j.inputs {
		for _, f := range in.files {
			for _, w := range f.records {
				if strings.HasSuffix(f.name, ".jsonl") {
					records = append(records, sent{lane: below(t, lanes, "lane"), input: i, format: format.JSONL, data: w.text + "\n"})
				}
			}
		}
	}
	records = rapid.Permutation(records).Draw(t, "order")
	for i := range records {
		records[i].stored = time.Date(2027, 1, 1, 0, 0, i, 0, time.UTC)
	}
	return records
}

func (s *sent) message() message {
	return message{lane: s.lane, input: s.input, stored: s.stored, data: []byte(s.data)}
}

func TestAReplaceChangesNoRowOfOtherSteps(outer *testing.T) {
	seen := census{}
	defer seen.require(outer, "rows", "*ops.Aggregate", "*ops.Top", "*ops.Sort", "*ops.Counted", "*ops.Distinct", "*ops.Join", "*ops.HashJoin", "*ops.Nest", "*ops.Spread")
	checkFewer(outer, func(t *rapid.T) {
		j, lanes := drawJob(t), pick(t, "lanes", 1, 2, 3)
		j.delay, j.stops = 100*365*24*time.Hour, false
		t.Logf("the job:\n%s", j.yaml())
		shifts := []shift{{}}
		for _, r := range drawRecords(t, j, lanes) {
			if oneIn(t, 20, "shift") {
				shifts = append(shifts, shift{})
			}
			shifts[len(shifts)-1].messages = append(shifts[len(shifts)-1].messages, r.message())
		}
		if len(load(t, j.yaml()).Stages) == 0 {
			// The rows of several lanes then come in any order.
			t.Skip("the job keeps nothing")
		}
		logShifts(t, shifts)
		checkReplaces(outer, t, j, lanes, append(shifts, shift{messages: []message{{}}}), format.JSONL, seen)
	})
}

// checkReplacedUpdates holds the table of a job that is replaced now and then to the batch of its records so far.
func checkReplacedUpdates(outer *testing.T, t *rapid.T, j *job, lanes int, records []sent, seen census) {
	const output = "output: {update: 100ms}\n"
	j.stops = false
	text := j.yaml()
	t.Logf("the job:\n%s", text)
	plain, err := jobfile.Load("job.yaml", []byte(text), jobfile.Files{})
	if err != nil || slices.ContainsFunc(plain.Inputs, func(in *dataflow.Input) bool { return in.Time.Required && in.Time.Value.Eval == nil }) {
		t.Skip("the job cannot run as a batch")
	}
	graph, s := seen.withSpareFields(t, text, output), drawSetting(t)
	s.lanes, s.limits.CheckpointBytes = lanes, pick[int64](t, "checkpoint", 1<<20, 1, 2000)
	var cuts []int
	var replacements []replacement
	for last := graph; len(cuts) == 0 || len(cuts) < 3 && oneIn(t, 2, "another"); last = replacements[len(cuts)-1].graph {
		cuts, replacements = append(cuts, below(t, len(records)+1, "cut")), append(replacements, drawReplacement(t, text, output, lanes))
		seen.keepsAll(t, last, replacements[len(cuts)-1])
	}
	slices.Sort(cuts)
	t.Logf("the replaces follow %d of %+v", cuts, records)
	f := &follower{table: map[string]*wire.TableRow{}, late: map[wire.Sequence]bool{}, changed: map[string]bool{}}
	var tables []seenTable
	summary := inBubble(outer, t, func() *lineage { return newLineage(s, graph, f.take) }, func(ctx context.Context, l *lineage) (err error) {
		for i, cut := range append(cuts, len(records)) {
			for _, r := range records[len(l.inputs):cut] {
				err = errors.Join(err, l.send(r.message(), r.format))
			}
			if i < len(replacements) && err == nil {
				err = l.replace(ctx, replacements[i])
			}
			if err == nil {
				err = l.work(ctx, math.MaxInt64)
			}
			tables = append(tables, seenTable{cut, f.rows()})
		}
		return err
	})
	var want observed
	for _, table := range tables {
		want = batchOf(t, plain, records[:table.records], f.late)
		same(t, fmt.Sprintf("the table and the batch of %d records", table.records), sorted(table.rows), sorted(want.rows))
	}
	if err := f.takeSummary(summary); err != nil {
		t.Fatal(err)
	}
	seen["rows"] += min(len(want.rows), 1)
}

func TestAReplaceChangesNoTable(outer *testing.T) {
	seen := census{}
	defer seen.require(outer, "rows", "rows that go through other steps", "*ops.Aggregate", "*ops.Top", "*ops.Join", "*ops.Latest")
	checkFewer(outer, func(t *rapid.T) {
		j, lanes := drawJob(t), pick(t, "lanes", 1, 2, 3)
		j.delay = 100 * 365 * 24 * time.Hour
		if oneIn(t, 3, "a table") {
			j.table = pick(t, "key", "key: k", "key: [k, n]") + pick(t, "deleted", ", deleted: x == null", "")
		}
		checkReplacedUpdates(outer, t, j, lanes, drawRecords(t, j, lanes), seen)
	})
}

func TestAReplaceChangesNoTableOfStepsThatRemember(outer *testing.T) {
	seen := census{}
	defer seen.require(outer, "rows", "rows that go through other steps", "*ops.Dedupe", "*ops.Running", "*ops.TimedJoin", "*ops.EmptyWindows")
	checkFewer(outer, func(t *rapid.T) {
		j := drawRememberingJob(t, true)
		tr := drawTraffic(t, j)
		checkReplacedUpdates(outer, t, j.job, tr.lanes, tr.firstEpoch(), seen)
	})
}

func TestAReplaceConvertsTheRecordsThatAStepKeeps(outer *testing.T) {
	seen := census{}
	defer seen.require(outer, "rows", "a converted *ops.HashJoin", "a converted *ops.TimedJoin", "a converted *ops.Running")
	checkFewer(outer, func(t *rapid.T) {
		join := "join: {left: {input: a, key: k}, right: {input: b, key: k}, type: " + pick(t, "type", "inner", "left", "full", "semi")
		j := rememberingJob{job: &job{timed: true, needsTime: true, delay: 20 * time.Second, inputs: []input{{name: "a"}, {name: "b"}}}}
		for _, text := range pick(t, "steps",
			[]string{"window: 1m", join + "}", "aggregate: {by: [g], values: {rows: count(), times: count_distinct(ts)}}"},
			[]string{join + ", within: 30s}", "select: [g, ts]"},
			[]string{join + ", as_of: true}", "select: [g, ts]"},
			[]string{"running: {by: [k], values: {total: sum(id)}}"},
			[]string{"window: 20s", "aggregate: {by: [k], values: {rows: count()}}", "window: none", "running: {by: [k], values: {total: sum(rows)}}"}) {
			j.steps = append(j.steps, step{yaml: text})
		}
		if strings.HasPrefix(j.steps[len(j.steps)-1].yaml, "running") {
			j.inputs = []input{{}}
		}
		tr := drawTraffic(t, j)
		if oneIn(t, 2, "updates") {
			checkReplacedUpdates(outer, t, j.job, tr.lanes, tr.firstEpoch(), seen)
		} else {
			checkReplaces(outer, t, j.job, tr.lanes, drawShifts(t, j.job, tr, nil), format.JSONL, seen)
		}
	})
}
