package node

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/wire"
)

// hold makes each lease hold the tasks that it was given.
func hold(leases map[string]*wire.Lease, owners map[slot]string) {
	for _, lease := range leases {
		for job := range lease.Jobs {
			lease.Jobs[job] = nil
		}
	}
	for s, node := range owners {
		leases[node].Jobs[s.job] = append(leases[node].Jobs[s.job], s.task)
	}
}

func TestPlacementIsEvenAndSettlesAsNodesComeAndGo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var jobs []*wire.Deployment
		for i := range rapid.IntRange(1, 3).Draw(t, "jobs") {
			jobs = append(jobs, &wire.Deployment{ID: fmt.Sprint(i), Lanes: rapid.IntRange(1, 9).Draw(t, "lanes"),
				Stages: rapid.IntRange(0, 2).Draw(t, "stages"), Partitions: rapid.IntRange(1, 9).Draw(t, "partitions")})
		}
		leases := map[string]*wire.Lease{}
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, 8), 1, 20).Draw(t, "the nodes that join or leave") {
			if node := fmt.Sprint(n); leases[node] != nil {
				delete(leases, node)
			} else {
				leases[node] = &wire.Lease{Maps: n%3 != 0, Reduces: n%3 != 1, Jobs: map[string][]wire.Task{}}
				for _, job := range jobs {
					leases[node].Jobs[job.ID] = nil
				}
			}
			owners := place(jobs, leases)
			for _, job := range jobs {
				for stage := range job.Stages + 2 {
					checkEven(t, job, stage, leases, owners)
				}
			}
			hold(leases, owners)
			if !maps.Equal(place(jobs, leases), owners) {
				t.Fatal("tasks move again though no node came or went")
			}
		}
	})
}

func checkEven(t *rapid.T, job *wire.Deployment, stage int, leases map[string]*wire.Lease, owners map[slot]string) {
	loads := map[string]int{}
	for node, lease := range leases {
		if stage == 0 && lease.Maps || stage > 0 && lease.Reduces {
			loads[node] = 0
		}
	}
	for index := range job.Width(stage) {
		owner := owners[slot{job.ID, wire.Task{Stage: stage, Index: index}}]
		if _, able := loads[owner]; able {
			loads[owner]++
		} else if owner != "" || len(loads) > 0 {
			t.Fatalf("task %d of stage %d went to %q, and the nodes for it are %v", index, stage, owner, loads)
		}
	}
	if counts := slices.Sorted(maps.Values(loads)); len(counts) > 0 && counts[len(counts)-1]-counts[0] > 1 {
		t.Fatalf("stage %d is spread as %v", stage, loads)
	}
}

func TestANewNodeTakesOnlyItsShare(t *testing.T) {
	jobs := []*wire.Deployment{{ID: "j", Lanes: 12}}
	mapNode := func() *wire.Lease { return &wire.Lease{Maps: true, Jobs: map[string][]wire.Task{"j": nil}} }
	leases := map[string]*wire.Lease{"b": mapNode(), "c": mapNode(), "d": mapNode()}
	before := place(jobs, leases)
	hold(leases, before)
	leases["a"] = mapNode()
	var moved []string
	for s, owner := range place(jobs, leases) {
		if owner != before[s] {
			moved = append(moved, owner)
		}
	}
	if !slices.Equal(moved, []string{"a", "a", "a"}) {
		t.Errorf("lanes moved to %v, want three to a", moved)
	}
}
