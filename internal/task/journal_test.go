package task_test

import (
	"testing"

	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// checkpointed returns the journal of a publisher that has just saved so much state, at the start of the log.
func checkpointed(stateBytes int64) (*task.Journal, *task.LastCommits) {
	job := newJob("", 1, 1)
	commits, e := task.NewLastCommits(job), task.Entry{Commit: job.Origin(job.Publisher())}
	journal := task.NewJournal(job, e)
	journal.Checkpointed(&e, wire.Blob{Frames: 1}, stateBytes, 0, e.Recovery.Needs, commits)
	journal.Committed(&e)
	return journal, commits
}

func TestAQuietJobReplacesACheckpointThatItsStateHasLeftFarBehind(t *testing.T) {
	journal, commits := checkpointed(1 << 30)
	for stateBytes, want := range map[int64]bool{1 << 30: false, 1 << 29: false, 1 << 28: true, 0: true} {
		if got := journal.WantsCheckpoint(commits, stateBytes); got != want {
			t.Errorf("with %d bytes of state, WantsCheckpoint is %t", stateBytes, got)
		}
	}
}

func TestAReaderThatHasCaughtUpLetsTheLogGo(t *testing.T) {
	journal, _ := checkpointed(0)
	for position, want := range map[wire.Sequence]bool{10: false, 10_000: true} {
		if got := journal.CheckpointFrees(position, journal.Last.Recovery.Needs, 0); got != want {
			t.Errorf("at entry %d, CheckpointFrees is %t", position, got)
		}
	}
}
