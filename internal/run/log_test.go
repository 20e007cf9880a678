package run

import (
	"slices"
	"testing"

	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/wire"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestACommitStaysUntilItIsReadAndIsNotItsTasksLast(t *testing.T) {
	graph := must(jobfile.Load("job.yaml", []byte("steps: {aggregate: {by: k, values: {n: count()}}}"), jobfile.Files{}))
	b := Batch{Graph: graph, Lanes: 2, Partitions: 1, MemoryBytes: 4 << 20}
	job := b.job(nil)
	l, fences := newLog(job, nil, nil), map[int]wire.Sequence{}
	commit := func(lane int, want ...wire.Sequence) {
		t.Helper()
		fences[lane] = must(l.Commit(t.Context(), job.Origin(wire.Task{Index: lane}), fences[lane]))
		var held []wire.Sequence
		for _, m := range must(l.Messages(job.LogStream())) {
			held = append(held, m.Sequence)
		}
		if !slices.Equal(held, want) {
			t.Fatalf("the log holds %v, want %v", held, want)
		}
	}
	read := func(cursor driver.Cursor[driver.StoredCommit], want ...wire.Sequence) {
		t.Helper()
		for _, sequence := range want {
			if c := must(cursor.Poll()); c == nil || c.Sequence != sequence {
				t.Fatalf("a reader got %+v, want commit %d", c, sequence)
			}
		}
	}
	commit(1, 1)
	commit(0, 1, 2)
	commit(0, 1, 2, 3)
	fast := must(l.FollowCommits(t.Context(), 0, ">"))
	read(fast, 1, 2, 3)
	// The other reader has not started yet.
	commit(0, 1, 2, 3, 4)
	slow := must(l.FollowCommits(t.Context(), 0, job.CommitSubject(wire.Task{Index: 0})))
	read(slow, 2)
	commit(0, 1, 3, 4, 5)
	read(fast, 4, 5)
	read(slow, 3, 4, 5)
	commit(1, 1, 5, 6)
	// The slow reader has no use for the commits of lane 1, and holds none back.
	read(fast, 6)
	commit(1, 5, 6, 7)
	read(fast, 7)
	commit(1, 5, 7, 8)
}
