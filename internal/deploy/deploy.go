// Package deploy stores jobs in NATS, and repairs, replaces and removes them.
//
// Each step is noted in the jobs bucket before it has effects, so a command that was cut off can be
// run again, and of two at once one wins. A job that the server refuses leaves nothing behind, and
// leaves the one that it was to replace as it was. Nothing here prints.
package deploy

import (
	"context"
	"errors"
	"fmt"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/migrate"
	"github.com/riffle/riffle/internal/wire"
)

// Errors about a job that only a replace gets past.
var (
	ErrChanged = errors.New("is deployed, and differs from this one")
	ErrEnding  = errors.New("is being replaced, or its replace was cut off")
	// ErrBackfilling is one that the same backfill gets past too.
	ErrBackfilling = errors.New("is being backfilled, or its backfill was cut off")
)

// Job is a job that has been checked, with its file's text.
type Job struct {
	Graph *dataflow.Graph
	Text  []byte
}

// Options say what becomes of a job that is deployed already.
type Options struct {
	// Replace finishes one that differs, and goes on from there.
	Replace bool
	// Force replaces without waiting, gives up an old job that cannot finish, and accepts the loss of state.
	Force bool
	// Rebuild replaces one, even if it is the same, with state that is made of the new job's streams. It needs Replace.
	Rebuild bool
	// Backfill may be nil.
	Backfill *Backfill
	// Unattended is set if there may be nobody to decide that a loss of input is fine.
	Unattended bool
	// Extensions let a replace run those of the old job's tasks that have no node.
	Extensions extension.Set
	// Observer may be nil.
	Observer Observer
}

// Observer hears what cannot wait for the end of a deploy.
type Observer interface {
	// Replacing comes before a replace changes the job, unless the old one no longer loads.
	Replacing(old, next Job)
	// Planned follows Replacing, and comes before the replace may be refused for what it would lose.
	Planned(Plan)
	// Waiting says what a replace waits for, each time that it looks.
	Waiting(cause string)
	// SkippingLoss says why the job had stopped, before it is told to go on past the input that it has lost.
	SkippingLoss(cause string)
}

type nobody struct{}

func (nobody) Replacing(_, _ Job)  {}
func (nobody) Planned(Plan)        {}
func (nobody) Waiting(string)      {}
func (nobody) SkippingLoss(string) {}

// Outcome is what a deploy has done.
type Outcome int

// The outcomes.
const (
	Created Outcome = iota
	Unchanged
	// Resumed is for a job that had stopped, and now tries again.
	Resumed
	Replaced
)

// Result is the deployment that runs now.
type Result struct {
	*wire.Deployment
	Outcome Outcome
	Notes   []string
	// Prefilled counts the records that a rebuild or a backfill has read, if there was one.
	Prefilled *wire.Totals

	// broken is set if it has a defect that only a replace gets past.
	broken bool
}

// Deploy stores a job and creates its streams. It finishes a deploy that was cut off, and lets a
// job that has stopped try again.
func Deploy(ctx context.Context, conn *broker.Conn, job Job, o Options) (*Result, error) {
	if o.Observer == nil {
		o.Observer = nobody{}
	}
	result, err := installOrReplace(ctx, conn, job, o)
	if err == nil {
		result.Notes = append(result.Notes, missingBuckets(ctx, conn, job)...)
	}
	return result, err
}

// missingBuckets returns a note on each bucket of the job's lookups that does not exist. That is no
// reason to refuse the job: nobody can make a bucket before `riffle serve` has started its server.
func missingBuckets(ctx context.Context, conn *broker.Conn, job Job) (notes []string) {
	for _, name := range job.Graph.Buckets() {
		if err := conn.CheckBucket(ctx, name); errors.Is(err, broker.ErrNoBucket) {
			notes = append(notes, fmt.Sprintf("%s, and the job is held up until it does", err))
		}
	}
	return notes
}

func installOrReplace(ctx context.Context, conn *broker.Conn, job Job, o Options) (*Result, error) {
	if o.Backfill != nil {
		return backfill(ctx, conn, job, o)
	}
	switch mustReplace, err := skipLoss(ctx, conn, job, o); {
	case err != nil:
		return nil, err
	case mustReplace:
		return replace(ctx, conn, job, o)
	}
	result, err := install(ctx, conn, job, false)
	differs := errors.Is(err, ErrChanged) || errors.Is(err, ErrEnding) || errors.Is(err, ErrBackfilling)
	outdated := err == nil && isOutdated(ctx, broker.Store{Conn: conn, Deployment: result.Deployment}, job)
	if o.Replace && (differs || outdated || err == nil && (result.broken && o.Force || o.Rebuild && result.Outcome != Created)) {
		return replace(ctx, conn, job, o)
	}
	if outdated {
		result.Notes = append(result.Notes, "the job runs as an earlier release planned it, and this one plans it another way; --replace takes that up")
	}
	return result, err
}

// isOutdated reports whether a job runs another program than its file now gives. It goes on as it was compiled, and a
// later release may read the file another way.
func isOutdated(ctx context.Context, deployed broker.Store, job Job) bool {
	if migrate.Begun(deployed.Deployment) {
		return deployed.Digest != job.Graph.Program.Digest()
	}
	graph, err := migrate.Load(ctx, deployed)
	return err == nil && graph.Program.Digest() != job.Graph.Program.Digest()
}

// finish does what a deployment can run without, and returns notes on what is amiss.
func finish(ctx context.Context, s broker.Store) (notes []string) {
	if err := s.ReplicateBuckets(ctx, s.Replicas); err != nil {
		notes = append(notes, fmt.Sprintf("the job has %d replicas, and depends on a bucket that has fewer: %s", s.Replicas, err))
	}
	if warning := s.Captured(ctx); warning != "" {
		notes = append(notes, warning)
	}
	return notes
}
