package task_test

import (
	"fmt"
	"testing"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

func TestLaneCommitsAsSoonAsABatchHasTooManyOutputs(t *testing.T) {
	job := newJob("steps: {partition: {by: n}}", 1, 1)
	lane := task.NewLane(job, job.Origin(wire.Task{}))
	for n := 1; n <= ops.MaxOutputs+1; n++ {
		if err := lane.Read(&task.Message{Sequence: wire.Sequence(n), Header: wire.Header{Batch: "a"}, Data: fmt.Appendf(nil, `{"n":%d}`, n)}); err != nil {
			t.Fatal(err)
		}
		if lane.Full() != (n > ops.MaxOutputs) {
			t.Fatalf("after %d outputs, Full is %t", n, lane.Full())
		}
	}
}

func TestPublisherRefusesAGapInTheLog(t *testing.T) {
	job := newJob("", 2, 1)
	p := task.NewPublisher(job, job.Origin(job.Publisher()))
	// Each lane's own numbers have no gap, so only the sequences show that one has been trimmed.
	entry := func(sequence wire.Sequence, lane int) *task.Entry {
		commit := job.Origin(wire.Task{Index: lane})
		commit.Number = 1
		return &task.Entry{Sequence: sequence, Commit: commit}
	}
	if err := p.Read(entry(1, 0), nil); err != nil {
		t.Fatal(err)
	}
	if err := p.Read(entry(3, 1), nil); !task.IsFault(err) {
		t.Errorf("got %v, want a fault", err)
	}
}
