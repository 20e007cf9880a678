package status

import (
	"testing"
	"time"

	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// healthy returns a job of two lanes and one partition, all half a minute into a window.
func healthy(t *testing.T) *Job {
	graph, err := jobfile.Load("j.yaml", []byte("steps: [{window: 1m}, {aggregate: {values: {n: count()}}}]"), jobfile.Files{})
	if err != nil {
		t.Fatal(err)
	}
	j := &Job{Deployment: &wire.Deployment{Name: "j", Lanes: 2, Stages: 1, Partitions: 1}, Outline: outlineOf(graph), Nodes: []Node{{Name: "n", Maps: true, Reduces: true}}}
	j.Live.Read = 1
	job, mark := &task.Job{Deployment: j.Deployment}, time.Unix(90, 0).UTC()
	for _, id := range job.Tasks() {
		last := job.Origin(id)
		last.Watermark = record.Instant(mark.UnixNano())
		j.Tasks = append(j.Tasks, Task{ID: id, Task: job.Describe(id), Node: "n", Watermark: &mark, last: last})
	}
	return j
}

func TestEachCauseHasItsSentence(t *testing.T) {
	for _, c := range []struct {
		change func(*Job)
		state  State
		why    string
	}{
		{func(j *Job) { j.Tasks[0].Idle = true }, Running, "lane 1 holds the watermark at 1970-01-01T00:01:30Z; a window closes when that passes its end"},
		{func(j *Job) { j.Tasks[0].Idle, j.Tasks[1].Idle = true, true }, Running, "all lanes are idle, so open windows close by the clock"},
		{func(j *Job) { j.Tasks[2].last.Watermark = record.Instant(59 * time.Second) }, Running, "partition 0 of reduce 1 is still working on a window that the lanes have closed"},
		{func(j *Job) { j.Outline.waitsForMarker = true }, Running, "a reduce step has no window, so live results wait for a marker on riffle.j.end"},
		{func(j *Job) { j.Tasks[1].Backlog, j.Tasks[1].LagSeconds = 12000, 75.2 }, Behind, "lane 1 is 1m15s behind, with 12,000 messages to read"},
		{func(j *Job) { j.Tasks[3].Node, j.Nodes[0].loaded = "", true }, Stuck, "no reducenode has taken up the publisher yet"},
		{func(j *Job) { j.Tasks[0].Node, j.Nodes[0].lacks = "", "the Go function f" }, Stuck, "no mapnode can run the job: n lacks the Go function f"},
		{func(j *Job) { j.Trouble, j.Tasks[0].Node = "storage is full", "" }, Stuck, "storage is full"},
		{func(j *Job) { j.Failure, j.Trouble = "a bad record", "storage is full" }, Failed, "the job has stopped: a bad record"},
	} {
		j := healthy(t)
		c.change(j)
		if state, why := j.explain(); state != c.state || why != c.why {
			t.Errorf("got %s: %s\nwant %s: %s", state, why, c.state, c.why)
		}
	}
}
