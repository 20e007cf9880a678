package ops_test

import (
	"testing"

	"github.com/riffle/riffle/internal/ops"
)

func TestTheChildrenOfOneKeySpill(t *testing.T) {
	const memoryBytes, children = 4000, 5000
	graph := load(t, "inputs: {p: {}, c: {}}\nsteps: {nest: {parent: {input: p, key: k}, child: {input: c, key: k}}}")
	c := newCluster(t, graph, setup{senders: 1, partitions: 1, blockBytes: 1000, memoryBytes: memoryBytes})
	for _, line := range hotKey(children) {
		c.add(1, line)
	}
	c.flush(1)
	var orphans int
	must(t, c.operators[0].Advance(ops.End(), &c.newEnv(c.stage.Chain, nil).Env, func([]byte) bool {
		orphans++
		// By now the store has let go of them all.
		if orphans == 1 && (c.memory.Used() > memoryBytes || len(c.spill.blocks) < 50) {
			t.Errorf("the children lie in %d bytes of memory and %d spilled blocks", c.memory.Used(), len(c.spill.blocks))
		}
		return true
	}))
	c.close()
	if orphans != children {
		t.Errorf("got %d children with no parent, want %d", orphans, children)
	}
}
