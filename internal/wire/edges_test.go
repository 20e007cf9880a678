package wire

import (
	"slices"
	"testing"
)

func TestEdgesMustLeadOnAndReachEveryStage(t *testing.T) {
	for _, c := range []struct {
		edges  Edges
		stages int
		fit    bool
	}{
		{Edges{{1}}, 0, true}, {Edges{{1, 2}, {2, 3}, {3}}, 2, true},
		{nil, 0, false}, {Edges{{1}}, 1, false}, {Edges{{1}, {}}, 1, false}, {Edges{{1}, {1}}, 1, false}, {Edges{{1}, {3}}, 1, false}, {Edges{{2}, {2}}, 1, false},
	} {
		if c.edges.Fit(c.stages) != c.fit {
			t.Errorf("%v for %d stages: want %t", c.edges, c.stages, c.fit)
		}
	}
}

func TestASendGoesAlongItsEdge(t *testing.T) {
	d := &Deployment{ID: "x", Lanes: 1, Stages: 2, Partitions: 4, Edges: Edges{{1, 2}, {2, 3}, {3}}}
	if got := d.Reader(Task{}, &Send{Edge: 1, Partition: 3}); got != (Task{2, 3}) || d.Has(d.Reader(Task{}, &Send{Edge: 2})) {
		t.Errorf("the send is for %v, or one on no edge is for a task", got)
	}
	if got := d.LogFilter(Task{Stage: 2}); !slices.Equal(got, []string{"_riffle.x.commit.0.*", "_riffle.x.commit.1.*"}) {
		t.Errorf("the stage 2 reads %q", got)
	}
}
