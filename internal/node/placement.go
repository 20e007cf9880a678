package node

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/wire"
)

// slot is one task of one deployment.
type slot struct {
	job  string
	task wire.Task
}

// place says which node should run each task. Every node computes the same from the same leases.
// Each stage is spread evenly over the nodes that can run it, and a task stays where it is if it can.
func place(jobs []*wire.Deployment, leases map[string]*wire.Lease) map[slot]string {
	owners, load := map[slot]string{}, map[string]int{}
	nodes := slices.Sorted(maps.Keys(leases))
	for _, job := range slices.SortedFunc(slices.Values(jobs), func(a, b *wire.Deployment) int { return cmp.Compare(a.ID, b.ID) }) {
		for stage := range job.Stages + 2 {
			held := map[string][]wire.Task{}
			able := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool {
				tasks, loaded := leases[node].Jobs[job.ID]
				held[node] = slices.DeleteFunc(slices.Clone(tasks), func(t wire.Task) bool { return t.Stage != stage || !job.Has(t) })
				return !loaded || stage == 0 && !leases[node].Maps || stage > 0 && !leases[node].Reduces
			})
			if len(able) == 0 {
				continue
			}
			// Where tasks do not divide evenly, the first nodes get one more.
			width := job.Width(stage)
			least := width / len(able)
			slices.SortStableFunc(able, func(a, b string) int {
				return cmp.Or(cmp.Compare(load[a], load[b]), cmp.Compare(min(len(held[b]), least+1), min(len(held[a]), least+1)))
			})
			room := map[string]int{}
			for i, node := range able {
				room[node] = least
				if i < width%len(able) {
					room[node]++
				}
				// Only the extra tasks count, or a node that has just joined would get them all.
				load[node] += room[node] - least
			}
			give := func(node string, t wire.Task) {
				if s := (slot{job.ID, t}); owners[s] == "" && room[node] > 0 {
					owners[s] = node
					room[node]--
				}
			}
			for _, node := range able {
				for _, t := range held[node] {
					give(node, t)
				}
			}
			for _, node := range able {
				for index := 0; index < width && room[node] > 0; index++ {
					give(node, wire.Task{Stage: stage, Index: index})
				}
			}
		}
	}
	return owners
}

// Leases returns those that have not lapsed, by node.
func Leases(ctx context.Context, store broker.Store) (map[string]*wire.Lease, error) {
	roll, err := ReadRoll(ctx, store)
	return roll.Leases, err
}

// currentOwners returns the node that holds each of a job's tasks now.
func currentOwners(ctx context.Context, store broker.Store) (map[wire.Task]string, error) {
	leases, err := Leases(ctx, store)
	owners := map[wire.Task]string{}
	for node, lease := range leases {
		for _, t := range lease.Jobs[store.ID] {
			owners[t] = node
		}
	}
	return owners, err
}
