package task_test

import (
	"testing"

	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

func TestALaneGivesNoTableOfThePastOfTheJobThatItReads(t *testing.T) {
	job := newJob("input: {stream: riffle_up_results}\noutput: {update: 1s}", 1, 1)
	job.Sources, job.Graph.Inputs[0].Live.Table = []wire.Source{{Stream: "riffle_up_results", Table: true}}, true
	lane := task.NewLane(job, job.Origin(wire.Task{Index: 1}))
	lane.RenewTable(0, 1)
	snapshot := &task.Message{Sequence: 1, Stored: 1, Subject: "riffle.up.snapshot.end", Foreign: true,
		Header: wire.Header{Table: &wire.TableHeader{Snapshot: 1}}, Data: wire.BeginSnapshotPart(nil, wire.Version, 0)}
	if err := lane.Read(snapshot); err != nil || lane.IsRenewing() {
		t.Fatalf("the snapshot has not ended the renewal: %v", err)
	}
	commit := lane.Step().Commit
	if !commit.Lane.Unsettled {
		t.Error("an update can begin with the snapshot's rows")
	}
	lane = task.NewLane(job, commit)
	job.Ending = true
	if !lane.IsBehind() || !lane.MustSeal() {
		t.Errorf("for its next owner, IsBehind is %t and MustSeal is %t", lane.IsBehind(), lane.MustSeal())
	}
	lane.HasChanges()
	if after := lane.Step().Lane; after.Unsettled || !after.Table.IsWhole() {
		t.Errorf("after the changes, no update can begin: %+v", after.Table)
	}
}
