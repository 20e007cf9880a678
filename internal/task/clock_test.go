package task

import (
	"reflect"
	"testing"
	"time"

	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// A lane that sleeps does not rest. It only asks what a rest would do, now and a little later.
func TestATrialRestChangesNothingAndSeesASenderExpire(t *testing.T) {
	graph, err := jobfile.Load("job", []byte("{input: {time: ts}, steps: [{window: 1m}, {aggregate: {values: {n: count()}}}]}"), jobfile.Files{})
	if err != nil {
		t.Fatal(err)
	}
	const heard = record.Instant(1e18)
	job := &Job{Deployment: &wire.Deployment{Lanes: 1, Stages: 1, Partitions: 1}, Graph: graph}
	last := job.Origin(wire.Task{})
	last.Lane.ReadUntil = heard
	last.Lane.Clock = wire.Clock{Fed: true, High: record.Earliest, Newest: record.Earliest, Heard: heard, Leaps: []record.Instant{heard - 1},
		Senders: []wire.LiveSender{{Name: "a", Hold: time.Hour, Heard: heard, Through: heard, Until: after(heard, time.Hour), Overdue: true}}}
	lane := NewLane(job, last)
	for silence, want := range map[time.Duration]bool{59 * time.Minute: false, 61 * time.Minute: true} {
		if got := lane.WouldAdvance(after(heard, silence), silence, NewLastCommits(job)); got != want {
			t.Errorf("after %s the lane is restless: %t", silence, got)
		}
	}
	if got := lane.Step().Lane.Clock; !reflect.DeepEqual(got, last.Lane.Clock) {
		t.Errorf("the clock has become %+v", got)
	}
}
