package deploy

import (
	"context"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/jobstore"
	"github.com/riffle/riffle/internal/wire"
)

// candidate is a deployment that does not run yet.
type candidate struct {
	broker.Store
	job Job
	// replaces is the deployment whose lasting streams it takes over, or nil.
	replaces *wire.Deployment
	notes    []string

	// The rest is what fit has found.
	account                                               *broker.AccountLimits
	newBuckets, newOutputs, newShared, sourceLanes, nodes int
}

// newCandidate is the one place where a graph becomes a deployment.
func newCandidate(conn *broker.Conn, job Job) *candidate {
	graph := job.Graph
	d := &wire.Deployment{Name: graph.Name, ID: broker.NewID(), Format: wire.Version, Fingerprint: graph.Fingerprint, Digest: graph.Program.Digest(),
		Lanes: graph.Lanes, Stages: len(graph.Stages),
		Edges: graph.Edges(), Partitions: graph.Partitions, MessageBytes: conn.SafeMessageBytes(), ReservesSubjects: true}
	setOutputs(d, &graph.Output)
	return &candidate{Store: broker.Store{Conn: conn, Deployment: d}, job: job}
}

// compilesTo reports whether the candidate's job is the program that a deployment has.
func (c *candidate) compilesTo(d *wire.Deployment) bool {
	return d.Format == wire.Version && d.Digest == c.job.Graph.Program.Digest()
}

// configure gives the deployment its sizes and sources. All that it leaves on the server is streams on users' subjects.
func (c *candidate) configure(ctx context.Context) (err error) {
	if err := c.fit(ctx); err != nil {
		return err
	}
	if c.Sources, err = c.findSources(ctx); err != nil {
		return err
	}
	c.notes = append(c.notes, c.sizeNotes()...)
	if err := c.checkSources(ctx); err != nil {
		return err
	}
	return c.configureOutputs(ctx)
}

// storeFiles is the one place where a job's files are stored. It needs the streams, and leaves the deployment ready.
func (c *candidate) storeFiles(ctx context.Context) error {
	if err := jobstore.Put(ctx, c.Store, c.job.Text, c.job.Graph); err != nil {
		return err
	}
	c.Ready = true
	_ = c.FillReserve(ctx) // nodes store what it lacks
	return nil
}
