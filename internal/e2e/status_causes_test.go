//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	jobstatus "github.com/riffle/riffle/internal/status"
)

// shows waits until a fresh `riffle status` shows something, and returns that status.
func (b *bed) shows(job, what string, holds func(*jobstatus.Job) bool) (j *jobstatus.Job) {
	b.t.Helper()
	var text string
	defer func() {
		if b.t.Failed() {
			b.t.Logf("the last status: %s", text)
		}
	}()
	eventually(b.t, job+" "+what, func() bool {
		text, j = b.run("riffle", "status", job, "--json"), new(jobstatus.Job)
		b.check(json.Unmarshal([]byte(text), j))
		return holds(j)
	})
	return j
}

// because waits until a job's Why has all of some texts.
func (b *bed) because(job string, texts ...string) *jobstatus.Job {
	b.t.Helper()
	return b.shows(job, "says "+strings.Join(texts, " and "), func(j *jobstatus.Job) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(j.Why, text) })
	})
}

func TestStatusNamesWhatTakesEveryRecord(t *testing.T) {
	t.Parallel()
	const small, count = "lanes: 1\npartitions: 1\n", "{aggregate: {values: {n: count()}}}"
	const join = "\nsteps: [{window: 1h}, {join: {left: {input: a, key: n}, right: {input: b, key: m}}}]"
	numbers := strings.Repeat(`{"n":1}`+"\n"+`{"n":-1}`+"\n", 500)
	b := newServeBed(t)
	jobs := []struct {
		job, records string
		marker       bool
		why          string
	}{
		{"steps: [{filter: n > 0}, {filter: n > 100}, {filter: n < 1000}]", numbers, false, "no record has got through: 1,000 did not get past `filter n > 100`"},
		{"steps: [{filter: n > 100}, {window: 1m}, " + count + "]", numbers, false, "no record has got through: 1,000 did not get past `filter n > 100`"},
		{"steps: [" + count + ", {filter: n > 5000}]", numbers, true, "no row of reduce 1 has got through: 1 did not get past `filter n > 5000`"},
		{"steps: [{set: {m: n * 2}}]", "nope\nnada\n" + `{"n":"x"}` + "\n" + `{"n":"y"}` + "\n" + `{"n":"z"}`, false,
			`no record has got through: 5 were rejected, most often for a cause like this: "x" is not a number`},
		// The record that the first filter lets by is rejected, and never reaches the second.
		{"steps: [{filter: keep}, {set: {m: n * 2}}, {filter: m > 0}]", `{"keep":false}` + "\n" + `{"keep":true,"n":"x"}`, false,
			"no record has got through: 1 did not get past `filter keep`, and 1 was rejected: \"x\" is not a number"},
		{"inputs: {a: {subjects: [one.a]}, b: {subjects: [one.b]}}" + join, "", true, "the join matched nothing: a key in a is 1, and a key in b is 2"},
		{"inputs: {a: {subjects: [one.a]}, b: {subjects: [one.b], steps: [{filter: m > 5}]}}" + join, "", false, "no record of b has got through: 1 did not get past `filter m > 5`"},
	}
	for i, c := range jobs {
		b.deploy(fmt.Sprint("j", i), small+c.job)
	}
	b.check(b.nc.Publish("one.a", []byte(`{"n":1}`)))
	b.check(b.nc.Publish("one.b", []byte(`{"m":2}`)))
	for i, c := range jobs {
		name := fmt.Sprint("j", i)
		if c.records != "" {
			b.publish("riffle."+name+".in", c.records)
		} else {
			b.hasRead(name, 2)
		}
		if c.marker {
			b.publish("riffle."+name+".end", "")
		}
	}
	for i, c := range jobs {
		b.because(fmt.Sprint("j", i), c.why)
	}

	b.publish("riffle.j3.in", `{"n":1}`)
	b.because("j3", "live results go out as records come")
	b.publish("riffle.j3.in", strings.Repeat(`{"n":"many"}`+"\n", 20))
	b.because("j3", "no record has got through since", `20 were rejected, most often for a cause like this: "many" is not a number`)
}

func TestStatusSaysWhenTheNextRowIsDueAndHowToGetIt(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("day", countJob("idle: 1s", "1d"))
	b.deploy("ahead", countJob("idle: 1s", "1m"))
	b.publish("riffle.day.in", at(0), at(1))
	b.publish("riffle.ahead.in", stamped(time.Date(2200, time.May, 1, 10, 0, 0, 0, time.UTC)))
	b.because("day", "the next row is due in about 1", "when the watermark reaches 2026-03-02T00:00:00Z", "riffle.day.end", "`grow`", "`output.update`")
	b.because("ahead", "a record is dated ahead, at 2200-05-01T10:00:00Z", "when the watermark reaches 2200-05-01T10:01:00Z", "riffle.ahead.end")
	b.publish("riffle.day.end", "")
	b.resultsAre("day", row("00:00:00", 2))
	b.because("day", "no row is due until more records come")
}

func TestStatusAdvisesADelayThatCatchesTheLateRecords(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	job := func(delay string) string { return countJob("subjects: [hits.*], idle: never, delay: "+delay, "1m") }
	b.deploy("j", job("5s"))
	send := func(subject string, seconds ...float64) {
		for _, s := range seconds {
			b.check(b.nc.Publish(subject, []byte(at(s))))
		}
	}
	send("hits.eu", 99, 100)
	send("hits.us", 1, 2, 3)
	send("hits.eu", 4)
	send("hits.old", -7000)
	b.hasRead("j", 7)
	b.servers[0].signal(syscall.SIGTERM)
	b.servers[0].exits(0)
	b.servers[0].start()
	b.reconnected()
	send("hits.us", 5)
	late := b.shows("j", "has six late records", func(j *jobstatus.Job) bool { return j.Late != nil && j.Late.Records == 6 }).Late
	same(t, "the advice", late.Advice, "`delay: 45s` would have caught 5, and `delay: 2h` all")
	same(t, "the sources", late.DescribeSources(), "4 from hits.us (45s), 1 from hits.eu (45s), 1 from hits.old (2h)")
	if text := b.run("riffle", "status"); !strings.Contains(text, late.Advice) || !strings.Contains(text, late.DescribeSources()) {
		t.Errorf("the status is %s", text)
	}

	for name, delay := range map[string]*jobstatus.Delay{"most": late.Most, "all": late.All} {
		b.deploy(name, job(delay.Delay))
		if got := b.hasRead(name, 8).Live.Late; got != late.Records-delay.Catches {
			t.Errorf("with a delay of %s, %d records are late", delay.Delay, got)
		}
	}

	// A new delay opens no window again, and is not to be raised for that.
	b.run("riffle", "deploy", "--replace", b.write("j.yaml", job("45s")))
	b.shows("j", "starts its advice afresh", func(j *jobstatus.Job) bool { return j.Late == nil })
	send("hits.us", 6)
	if late := b.shows("j", "has a late record", func(j *jobstatus.Job) bool { return j.Late != nil }).Late; late.Uncatchable != 1 || late.All != nil {
		t.Errorf("after the replace: %+v", late)
	}
}

func TestStatusNamesTheFileOfLateRecords(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", countJob("idle: never", "1m"))
	b.write("in.jsonl", at(69)+"\n"+at(70)+"\n"+at(1)+"\n")
	b.start("producer", "j", "in.jsonl", "--live").exits(3)
	late := b.shows("j", "has a late record", func(j *jobstatus.Job) bool { return j.Late != nil }).Late
	same(t, "the sources", late.DescribeSources(), "1 from in.jsonl (15s)")
}

func TestStatusCountsWhatWaitsForPartitionsAndThePublisher(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("copy", "{lanes: 1, steps: [{select: n}]}")
	b.deploy("sum", "{lanes: 1, partitions: 2, steps: [{aggregate: {values: {n: sum(n)}}}]}")
	b.start("mapnode")
	records := strings.Repeat(`{"n":1}`+"\n", 30_000)
	b.publish("riffle.copy.in", records)
	b.publish("riffle.sum.in", records)
	if s := b.because("copy", "the publisher has 30,000 live rows to publish").Stages[1]; s.Backlog != 30_000 || s.BacklogUnit != "row" || s.State != jobstatus.Stuck {
		t.Errorf("the publisher's stage is %+v", s)
	}
	b.shows("sum", "has commits for its partitions", func(j *jobstatus.Job) bool {
		return j.Totals.Read > 0 && j.Stages[1].Backlog > 0 && j.Stages[1].LagSeconds > 0 && j.LagSeconds >= j.Stages[1].LagSeconds
	})

	node := b.start("reducenode")
	b.hasRead("copy", 30_000)
	for _, job := range []string{"copy", "sum"} {
		b.shows(job, "has no backlog", func(j *jobstatus.Job) bool {
			return j.State == jobstatus.Running && j.LagSeconds == 0 && !slices.ContainsFunc(j.Stages, func(s jobstatus.Stage) bool { return s.Backlog > 0 })
		})
	}
	b.shows("sum", "waits", func(j *jobstatus.Job) bool { return j.Stages[1].State == jobstatus.Waiting })
	node.signal(syscall.SIGSTOP)
	b.publish("riffle.copy.in", records)
	b.because("copy", "30,000 live rows to publish")
}

func TestStatusSaysWhichNodeWentAndWhereItsTasksAre(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", countJob("idle: never", "1m"))
	b.start("mapnode")
	killed := b.start("reducenode")
	first := b.staffed("j", 2).Tasks[4].Node
	stopped := b.start("reducenode")
	var held []string
	var second string
	b.until("j", "has spread its tasks", func(s status) bool {
		held = nil
		for _, task := range s.Tasks[4:] {
			if task.Node == first {
				held = append(held, task.Task)
			} else {
				second = task.Node
			}
		}
		return s.tasksByNode()[""] == 0 && len(held) <= 5
	})
	killed.kill()
	gone := b.shows("j", "has moved the tasks", func(j *jobstatus.Job) bool { return len(j.Departed) == 1 && j.Departed[0].Moves[0].To == second }).Departed[0]
	if gone.Node != first || gone.Clean || len(gone.Moves) != 1 || !slices.Equal(gone.Moves[0].Tasks, held) || !strings.Contains(b.run("riffle", "status"), first+" fell silent at") {
		t.Errorf("%s had %q, and the status has %+v", first, held, gone)
	}

	stopped.signal(syscall.SIGTERM)
	stopped.exits(0)
	j := b.because("j", "no reducenode is running; "+second+" was stopped at")
	if gone := j.Departed[0]; len(j.Nodes) != 1 || len(j.Departed) != 2 || !gone.Clean || !strings.HasSuffix(gone.Text, "no node has its 9 tasks") {
		t.Errorf("the nodes are %+v, and gone are %+v", j.Nodes, j.Departed)
	}
}

func TestStatusShowsAPausedServerAsAway(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", "steps: [{select: ts}]")
	watch := b.start("riffle", "status", "--watch")
	watch.prints("a second")
	b.servers[0].signal(syscall.SIGSTOP)
	watch.says("cannot read the status: the server is away")
	once := b.start("riffle", "status")
	once.says("paused or frozen")
	once.exits(1)
	before := len(watch.stdout.String())
	b.servers[0].signal(syscall.SIGCONT)
	eventually(t, "the watch has rates again", func() bool { return strings.Contains(watch.stdout.String()[before:], "a second") })
	if back, _, _ := strings.Cut(watch.stdout.String()[before:], "a second"); strings.Count(back, "j (") < 2 {
		t.Errorf("the first status after the outage has a rate: %s", back)
	}
}
