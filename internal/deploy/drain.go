package deploy

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/node"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// await runs the old job's tasks that have no node, until why returns "".
func (r *replacer) await(ctx context.Context, why func(context.Context, *driver.Driver) (string, error)) error {
	const every = 50 * time.Millisecond
	if err := r.refresh(ctx); err != nil {
		return err
	}
	standIn := node.NewStandIn(ctx, r.old, r.oldGraph)
	defer func() { standIn.Close() }()
	for {
		// The lanes of a job that has failed are to give up a message that they have begun.
		if standIn.Deployment().Failure != r.old.Failure {
			standIn.Close()
			standIn = node.NewStandIn(ctx, r.old, r.oldGraph)
		}
		cause, err := why(ctx, standIn.Driver())
		if cause == "" || err != nil {
			return err
		}
		if lacking := r.oldGraph.Lacking; lacking != nil {
			cause += "; the old job needs nodes with " + strings.Join(lacking, ", ")
		} else {
			err = standIn.Cover()
		}
		r.options.Observer.Waiting(cause)
		if err := errors.Join(err, broker.Sleep(ctx, every)); err != nil {
			return err
		}
		if err := r.refresh(ctx); err != nil {
			return err
		}
	}
}

// catchUp waits until the old job has read what was stored before now and has no open batch, or has stopped, and a rebuild has come as far.
func (r *replacer) catchUp(ctx context.Context) error {
	ends := streamEnds{}
	return r.await(ctx, func(ctx context.Context, old *driver.Driver) (cause string, err error) {
		if r.prefill != nil {
			cause, err = r.whyRebuilding(ctx, old)
		}
		waits := !r.options.Force && !r.old.Ending && !r.old.Backfilling && r.old.Failure == ""
		for index := 0; waits && cause == "" && err == nil && index < r.old.Width(0); index++ {
			var failure error
			// The log may have been trimmed under the look. What is really wrong stops the job.
			if cause, failure = r.whyBehind(ctx, old, index, ends); failure != nil {
				cause = failure.Error()
			}
		}
		return cause, err
	})
}

// awaitFollowers gives the quiet lanes a moment to follow the others' watermark. A window that only they hold open would count as split.
func (r *replacer) awaitFollowers(ctx context.Context) error {
	const atMost = time.Second
	if r.seal().Ends == 0 || r.options.Force || r.old.Ending || r.old.Failure != "" {
		return nil
	}
	deadline, target := time.Now().Add(atMost), record.Latest
	return r.await(ctx, func(ctx context.Context, old *driver.Driver) (string, error) {
		commits, err := old.LastCommits(ctx)
		if err != nil {
			return "", err
		}
		lowest := record.Latest
		for _, t := range r.old.Tasks()[:r.old.Width(0)] {
			last := commits.Last(t)
			lowest = min(lowest, last.Watermark)
			if last.Lane.Clock.Fed && !last.Lane.Clock.Idle && last.Watermark != record.Earliest {
				target = min(target, last.Watermark)
			}
		}
		if target == record.Latest || !r.oldGraph.Matters(lowest, target) || time.Now().After(deadline) {
			return "", nil
		}
		return "the old job is closing its windows", nil
	})
}

// whyBehind returns what an old lane has yet to do, or "".
func (r *replacer) whyBehind(ctx context.Context, old *driver.Driver, index int, ends streamEnds) (string, error) {
	lane, _, err := old.RecallLane(ctx, index)
	if err != nil {
		return "", err
	}
	input, source := lane.Position()
	behind, err := ends.hasUnread(ctx, r.old.Conn, r.old.InputStream(), input, r.old.LaneFilter(index)...)
	if err == nil && !behind && index >= r.old.Lanes {
		s := &r.old.Sources[index-r.old.Lanes]
		behind, err = ends.hasUnread(ctx, r.old.Conn, s.Stream, source, s.Subject)
		if errors.Is(err, broker.ErrNoStream) {
			return fmt.Sprintf("the stream %s, which the old job reads, has been deleted; --force goes ahead without waiting for it to be restored", s.Stream), nil
		}
	}
	switch {
	case err != nil:
		return "", err
	// The files of a backfill come before what the old job has yet to read.
	case behind && (!r.plan.Backfills || r.plan.Rebuilds):
		return "the old job has input to read; --force leaves that to the new one", nil
	case lane.OpenBatch() != "":
		return fmt.Sprintf("the batch %s has not ended; --force fails it", lane.OpenBatch()), nil
	}
	return "", nil
}

// streamEnds has where each stream ended when it was first looked at.
type streamEnds map[string]wire.Sequence

func (e streamEnds) hasUnread(ctx context.Context, conn *broker.Conn, stream string, position wire.Sequence, filter ...string) (bool, error) {
	if _, known := e[stream]; !known {
		extent, err := conn.Extent(ctx, stream)
		if err != nil {
			return false, err
		}
		e[stream] = extent.Last
	}
	if position >= e[stream] {
		return false, nil
	}
	return conn.Holds(ctx, stream, position, filter...)
}

// whyUnfinished returns what an old job that is ending has yet to do, or "".
func (r *replacer) whyUnfinished(ctx context.Context, old *driver.Driver) (string, error) {
	awaited := []wire.Task{r.old.Publisher()}
	if r.old.Failure != "" {
		if !r.options.Force {
			return "", fmt.Errorf("%w: %s", ErrCannotFinish, r.old.Failure)
		}
		awaited = r.old.Tasks()[:r.old.Width(0)]
	}
	for _, t := range awaited {
		last, err := old.LastCommit(ctx, t)
		if err != nil {
			return "", err
		}
		// Where results update, a seal asks for nothing but a last update.
		if last.Seal == nil || !last.Seal.Covers(r.old.WantedSeal()) && !r.oldGraph.Output.Updates() {
			if trouble := r.old.Trouble(ctx); trouble != "" {
				return trouble, nil
			}
			return "the old job is finishing what it has read", nil
		}
	}
	if r.old.Failure != "" {
		r.noteDropped(r.old.Failure)
	}
	return "", nil
}
