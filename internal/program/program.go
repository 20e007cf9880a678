// Package program has a compiled plan as it is stored with a deployed job: stages of operators,
// and the edges between them.
//
// It fixes all on which the job's stored state depends, so nodes run it without planning anything.
package program

import (
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/wire"
)

// Program is a compiled plan.
type Program struct {
	Settings plan.Settings `msgpack:"settings"`
	Inputs   []plan.Input  `msgpack:"inputs"`
	Tables   plan.Tables   `msgpack:"tables"`
	// Stages starts with that of the lanes. The publisher's would follow the last.
	Stages []Stage `msgpack:"stages"`
}

// Stage is what each task of one stage runs.
type Stage struct {
	// Chains has one for each input in the lanes' stage, and one in all in any other.
	Chains []Chain `msgpack:"chains"`
	// Readers are the stages that it sends rows to.
	Readers []int `msgpack:"readers"`
	// Reducer is the Combine node that describes its operator. The lanes have none.
	Reducer Ref `msgpack:"reducer"`
}

// Ref names a node.
type Ref struct {
	Stage int `msgpack:"stage"`
	Chain int `msgpack:"chain"`
	Node  int `msgpack:"node"`
}

// Chain is a tree of nodes that run in one task. The first is its root, and the Inputs of the others count within it.
type Chain struct {
	Nodes []plan.Node `msgpack:"nodes"`
	// Edges has for each Combine and Results node the index of the stage that it sends to, among the Readers.
	Edges map[int]int `msgpack:"edges"`
}

// Readers returns for each node those that take its rows.
func (c *Chain) Readers() [][]int {
	readers := make([][]int, len(c.Nodes))
	for i := 1; i < len(c.Nodes); i++ {
		input := c.Nodes[i].Inputs[0]
		readers[input] = append(readers[input], i)
	}
	return readers
}

// Edges returns the stages that read each stage's rows.
func (p *Program) Edges() (edges wire.Edges) {
	for _, stage := range p.Stages {
		edges = append(edges, stage.Readers)
	}
	return edges
}

// Encode returns the stored form.
func (p *Program) Encode() []byte { return wire.Marshal(wire.Version, p) }

// Digest tells whether two programs that were compiled from one job lay out the same state.
func (p *Program) Digest() uint64 {
	digest := xxhash.New()
	fmt.Fprintln(digest, p.Tables, p.Edges(), len(p.Inputs))
	for _, stage := range p.Stages {
		for _, chain := range stage.Chains {
			for i := range chain.Nodes {
				node := &chain.Nodes[i]
				fmt.Fprintln(digest, node, node.Chain)
				if node.Prefix != nil {
					fmt.Fprintln(digest, node.Prefix.Window)
				}
			}
		}
	}
	return digest.Sum64()
}

// Decode is the inverse of Encode.
func Decode(data []byte) (*Program, error) {
	p, err := wire.Unmarshal[Program](data)
	if err == nil && (len(p.Stages) == 0 || len(p.Stages) > plan.MaxStages+1 || !p.Edges().Fit(len(p.Stages)-1)) {
		err = wire.ErrDamaged
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the job's compiled plan: %w", err)
	}
	return p, nil
}
