package status

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

const countMinutes = "steps: [{window: 1m}, {aggregate: {values: {n: count()}}}]"

func second(n int64) record.Instant { return record.Instant(n * int64(time.Second)) }

// healthy returns a job of two lanes and one partition a stage. Both lanes have just had a record of 00:01:35, and that is the time.
func healthy(t *testing.T, text string) *Job {
	graph, err := jobfile.Load("j.yaml", []byte(text), jobfile.Files{})
	if err != nil {
		t.Fatal(err)
	}
	j := &Job{Name: "j", Deployment: &wire.Deployment{Name: "j", Lanes: 2, Stages: len(graph.Stages), Partitions: 1}, Outline: outlineOf(graph),
		Nodes: []Node{{Name: "n", Maps: true, Reduces: true}}, edges: graph.Edges(), now: second(95)}
	j.Live.Read = 1
	job, mark := &task.Job{Deployment: j.Deployment}, second(90)
	for _, id := range job.Tasks() {
		last := job.Origin(id)
		last.Watermark = mark
		if last.Lane != nil {
			last.Lane.Clock = wire.Clock{Fed: true, High: j.now, Newest: j.now, Heard: j.now}
		}
		j.Tasks = append(j.Tasks, Task{ID: id, Task: job.Describe(id), Node: "n", Watermark: new(mark.UTC()), last: last, live: new(wire.LiveTotals)})
	}
	return j
}

func fallIdle(j *Job) { j.Tasks[0].Idle, j.Tasks[1].Idle = true, true }

func TestEachCauseHasItsSentence(t *testing.T) {
	for _, c := range []struct {
		change func(*Job)
		state  State
		why    string
	}{
		{func(j *Job) { j.Tasks[0].Idle = true }, Running,
			"lane 1 holds the watermark at 1970-01-01T00:01:30Z; the next row is due in about 30s, when the watermark reaches 1970-01-01T00:02:00Z"},
		{func(j *Job) { j.Tasks[2].last.Watermark = second(59) }, Running, "partition 0 of reduce 1 is still working on a window that the lanes have closed"},
		{func(j *Job) { j.Outline.waitsForMarker = true }, Running,
			"a reduce step has no window, so live results wait for a marker on riffle.j.end; with `output.update` they would follow the input"},
		{func(j *Job) { j.Tasks[1].Backlog, j.Tasks[1].LagSeconds = 12000, 75.2 }, Behind, "lane 1 is 1m15s behind, with 12,000 messages to read"},
		{func(j *Job) { j.Tasks[1].LagSeconds, j.Tasks[2].Backlog, j.Tasks[2].LagSeconds = 75, 3, 20 }, Behind, "partition 0 of reduce 1 is 20s behind, with 3 commits to read"},
		{func(j *Job) { j.WaitingRows, j.Tasks[3].LagSeconds = 30000, 0.4 }, Running, "the publisher is 0.4s behind, with 30,000 live rows to publish"},
		{func(j *Job) { j.Tasks[3].Node, j.Nodes[0].loaded = "", true }, Stuck, "no reducenode has taken up the publisher yet"},
		{func(j *Job) { j.Tasks[0].Node, j.Nodes[0].lacks = "", "the Go function f" }, Stuck, "no mapnode can run the job: n lacks the Go function f"},
		{func(j *Job) { j.Trouble, j.Tasks[0].Node = "storage is full", "" }, Stuck, "storage is full"},
		{func(j *Job) { j.Failure, j.Trouble = "a bad record", "storage is full" }, Failed, "the job has stopped: a bad record"},
	} {
		j := healthy(t, countMinutes)
		c.change(j)
		if state, why := j.explain(); state != c.state || why != c.why {
			t.Errorf("got %s: %s\nwant %s: %s", state, why, c.state, c.why)
		}
	}
}

func TestLanesThatAreNotYetIdleSayWhenTheRowIsDueWithoutRecords(t *testing.T) {
	const held, passes = "lane 0 holds the watermark at 1970-01-01T00:01:30Z; the next row is due ", "when the watermark reaches 1970-01-01T00:01:40Z"
	for now, want := range map[int64]string{
		96:  "in about 9s, " + passes,
		100: "in about 5s if more records come and else in about 25s, " + passes,
		110: passes + ", with a newer record or else in about 15s",
	} {
		j := healthy(t, "{input: {time: ts}, steps: [{window: 10s}, {aggregate: {values: {n: count()}}}]}")
		j.now = second(now)
		if _, why := j.explain(); why != held+want {
			t.Errorf("at %d: got %s\nwant %s", now, why, held+want)
		}
	}
}

func TestIdleLanesSayWhenTheNextRowIsDue(t *testing.T) {
	const count, marker = "{aggregate: {values: {n: count()}}}", "; to get the rows now, publish an empty message to riffle.j.end"
	const grow = "; for rows while a window is open, give it `grow`, or set `output.update`"
	closeAll := func(j *Job) {
		j.now = second(130)
		for i := range j.Tasks {
			j.Tasks[i].last.Watermark = second(120)
		}
	}
	for _, c := range []struct {
		steps  string
		change func(*Job)
		why    string
	}{
		{"{window: 1m}, " + count, nil, "the next row is due in about 30s, when the watermark reaches 1970-01-01T00:02:00Z"},
		{"{window: 1d}, " + count, nil, "the next row is due in about 23h58m, when the watermark reaches 1970-01-02T00:00:00Z" + marker + grow},
		{"{window: {size: 1d, grow: 1m}}, " + count + ", {top: {n: 1, order: n desc}}", closeAll, "the next row is due in about 55s, when the watermark reaches 1970-01-01T00:03:00Z"},
		{"{window: 1m}, " + count + ", {time: window_start}, {window: 1h}, " + count, nil,
			"the next row is due in about 58m30s, when the watermark reaches 1970-01-01T01:00:00Z" + marker + grow},
		{"{window: {gap: 30m}}, " + count, nil,
			"the last open session closes in about 30m5s, when the watermark reaches 1970-01-01T00:31:35Z" + marker + "; for rows while a window is open, set `output.update`"},
		{"{window: {gap: 3s}}, " + count + ", {window: 1h}, " + count, nil,
			"the last row that waits is due in about 58m30s, when the watermark reaches 1970-01-01T01:00:00Z" + marker + grow},
		{"{running: {values: {n: count()}}}", nil, "the last row that waits is due in about 5s, when the watermark reaches 1970-01-01T00:01:35Z"},
		{"{window: 1d}, {running: {values: {n: count()}}}", nil, "the last row that waits is due in about 5s, when the watermark reaches 1970-01-01T00:01:35Z"},
		{"{window: 1d}, {dedupe: {by: k}}, {window: 1m}, " + count, nil, "the next row is due in about 30s, when the watermark reaches 1970-01-01T00:02:00Z"},
		{"{window: 1m}, {dedupe: {by: k}}, " + count, nil, "the next row is due in about 30s, when the watermark reaches 1970-01-01T00:02:00Z"},
		{"{window: 1m}, {aggregate: {by: k, values: {n: count()}}}, {running: {values: {all: sum(n)}}}", nil,
			"the next row is due in about 30s, when the watermark reaches 1970-01-01T00:02:00Z"},
		{"{window: 1m}, {running: {whole: true, values: {n: count()}}}", nil, "the next row is due in about 30s, when the watermark reaches 1970-01-01T00:02:00Z"},
		{"{window: 1m}, " + count, closeAll, "no row is due until more records come; the last came at 1970-01-01T00:01:35Z"},
		{"{window: 1m}, " + count, func(j *Job) {
			closeAll(j)
			j.Tasks[0].last.Lane.Clock.Strays = []record.Instant{second(7200)}
		}, "a record is dated ahead, at 1970-01-01T02:00:00Z, and its row is due in about 1h58m, when the watermark reaches 1970-01-01T02:01:00Z" + marker},
		// Event time goes on from the last record, however old that is.
		{"{window: 1m}, " + count, func(j *Job) {
			j.now = second(1e6 + 10)
			j.Tasks[0].last.Lane.Clock.Heard, j.Tasks[1].last.Lane.Clock.Heard = second(1e6), second(1e6)
		}, "the next row is due in about 20s, when the watermark reaches 1970-01-01T00:02:00Z"},
	} {
		j := healthy(t, "{input: {time: ts}, steps: ["+c.steps+"]}")
		fallIdle(j)
		if c.change != nil {
			c.change(j)
		}
		if _, why := j.explain(); why != c.why {
			t.Errorf("%s:\ngot  %s\nwant %s", c.steps, why, c.why)
		}
	}
}

func TestRowsAreDueByTheWayThatTheyGo(t *testing.T) {
	const count = "{aggregate: {values: {n: count()}}}"
	const seconds, minutes = "{time: ts, steps: [{window: 5s}, " + count + "]}", "{time: ts, steps: [{window: 2m}, " + count + "]}"
	const join = "inputs: {a: {time: ts}, b: {time: ts}}\nsteps: [{join: {left: {input: a, key: k}, right: {input: b, key: k}, type: left, within: [0s, 20s]}}"
	at := func(now int64, sent ...bool) func(*Job) {
		return func(j *Job) {
			j.now = second(now)
			for i := range j.Tasks {
				j.Tasks[i].last.Watermark = second(now - 5)
			}
			if lag := j.Outline.stages[1].lag; lag > 0 {
				j.Tasks[2].last.Watermark -= lag
			}
			for _, s := range sent {
				j.Tasks[0].live.Chains = append(j.Tasks[0].live.Chains, wire.ChainTotals{Sent: s})
			}
		}
	}
	for _, c := range []struct {
		job    string
		change func(*Job)
		why    string
	}{
		{"inputs: {a: " + seconds + ", b: " + minutes + "}", at(110, false, true), "the next row is due in about 15s, when the watermark reaches 1970-01-01T00:02:00Z"},
		{"inputs: {a: " + seconds + ", b: " + minutes + "}", at(110, true, true), "the next window closes in about 15s, when the watermark reaches 1970-01-01T00:02:00Z"},
		{"inputs: {a: " + seconds + ", b: " + minutes + "}", at(110, true, false), "no row is due until more records come; the last came at 1970-01-01T00:01:35Z"},
		{"inputs: {a: {time: ts}, b: " + minutes + "}", at(110, true, true), "the next row is due in about 15s, when the watermark reaches 1970-01-01T00:02:00Z"},
		{join + "]", at(110, true, true), "the last row that waits is due in about 10s, when the watermark reaches 1970-01-01T00:01:55Z"},
		{join + ", {window: 10s}, " + count + "]", at(110, true, true), "the last row that waits is due in about 15s, when the watermark reaches 1970-01-01T00:02:00Z"},
		{join + ", {window: 10s}, " + count + "]", at(120, true, true), "the next row is due in about 5s, when the watermark reaches 1970-01-01T00:02:00Z"},
		{join + "]", func(j *Job) { j.Live.Warnings = []string{"join matched nothing"} },
			"the join matched nothing; the last row that waits is due in about 25s, when the watermark reaches 1970-01-01T00:01:55Z"},
		// Lane 1 reads the subject of a, and no record of b has come.
		{"inputs: {a: {time: ts}, b: {time: ts, delay: 10m}}\nsteps: [{window: 1m}, " + count + "]", func(j *Job) {
			j.Deployment.Lanes, j.Deployment.Sources, j.Tasks[0].last.Lane.Clock = 1, []wire.Source{{Input: 0}}, wire.Clock{}
		}, "the next row is due in about 30s, when the watermark reaches 1970-01-01T00:02:00Z"},
		{"input: {time: ts}\nsteps: [{filter: n > 0}, {window: 1m}, " + count + "]", func(j *Job) {
			j.Deployment.Lineage, j.Tasks[0].live.Chains = "before", []wire.ChainTotals{{Dropped: 1}}
		}, "no record has got through since the job was replaced: 1 did not get past `filter n > 0`; " +
			"the next row is due in about 30s, when the watermark reaches 1970-01-01T00:02:00Z"},
	} {
		j := healthy(t, c.job)
		fallIdle(j)
		c.change(j)
		if _, why := j.explain(); why != c.why {
			t.Errorf("%s:\ngot  %s\nwant %s", c.job, why, c.why)
		}
	}
}

func TestAStageWaitsWithTheRowsThatItHasInherited(t *testing.T) {
	j := healthy(t, countMinutes)
	j.Deployment.Lineage, j.Tasks[2].StateBytes = "before", 26
	j.sumUpStages()
	if j.Stages[1].State != Waiting {
		t.Errorf("the stage is %s: %s", j.Stages[1].State, j.Stages[1].Why)
	}
}

func TestADelayHelpsRowsThatAreHeldToWhenTheyWereStored(t *testing.T) {
	const steps = "steps: [{dedupe: {by: id}}, {time: at}, {window: 1m}, {aggregate: {values: {n: count()}}}]"
	for job, want := range map[string]string{steps: "raise `delay`", "input: {time: ts}\n" + steps: "no `delay` would have caught them"} {
		j := healthy(t, job)
		j.Tasks[2].live.Late.Count(wire.LateNeed{Records: 1})
		j.sumUpLate()
		if !strings.Contains(j.Late.Advice, want) {
			t.Errorf("%s: %s", job, j.Late.Advice)
		}
	}
}

func TestTheStagesFollowThePlansGraph(t *testing.T) {
	j := healthy(t, `
inputs:
  a: {steps: [{filter: n > 0}, {aggregate: {by: k, values: {n: count()}}}]}
  b: {}
steps: [{join: {left: {input: a, key: k}, right: {input: b, key: k}}}]`)
	j.Outputs, j.Trouble = []Output{{Bucket: "table", LagSeconds: 12}}, "partition 0 of reduce 2 is held up: no reason"
	j.sumUpStages()
	var got []string
	for _, s := range j.Stages {
		text := fmt.Sprint(s.Kind, s.From, " ", s.State)
		for _, b := range s.Branches {
			text += fmt.Sprintf(" %s>%d", b.Input, b.To)
		}
		got = append(got, text)
	}
	want := []string{"map[] running a>1 b>2", "reduce[0] running >2", "reduce[0 1] stuck >3", "publish[2] running", "output[3] behind"}
	if !slices.Equal(got, want) || j.LagSeconds != 12 {
		t.Errorf("the lag is %g, and the stages are %q", j.LagSeconds, got)
	}
}
