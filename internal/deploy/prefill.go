package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/natslog"
	"github.com/riffle/riffle/internal/prefill"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// A rebuild and a backfill make the new job's state on this machine, and hand that over in place of the old job's.

// Backfill is some files for a job's live state to begin with.
type Backfill struct {
	// Digest sums up their content, whatever their order. It is not 0.
	Digest uint64
	Next   prefill.Files
}

// backfill deploys a job whose lanes read nothing, unless it is deployed, and replaces that.
func backfill(ctx context.Context, conn *broker.Conn, job Job, o Options) (*Result, error) {
	result, err := install(ctx, conn, job, true)
	switch {
	case err == nil && result.Backfill == o.Backfill.Digest && !o.Rebuild:
		result.Notes = append(result.Notes, alreadyBackfilled)
		return result, nil
	case err == nil, errors.Is(err, ErrBackfilling):
	case !o.Replace || !errors.Is(err, ErrChanged) && !errors.Is(err, ErrEnding):
		return nil, err
	}
	replaced, failure := replace(ctx, conn, job, o)
	if failure == nil && !o.Replace {
		replaced.Outcome = Created
	}
	if failure == nil && result != nil {
		replaced.Notes = slices.Compact(slices.Sorted(slices.Values(append(replaced.Notes, result.Notes...))))
	}
	return replaced, failure
}

const alreadyBackfilled = "its live state has these files already, and they are not counted twice"

// startPrefill begins to read the files. For a rebuild the streams follow, as far as allowRebuild lets them.
func (r *replacer) startPrefill(ctx context.Context) error {
	d := *r.next.Deployment
	d.Sources = nil
	for i := 0; r.plan.Rebuilds && i < len(r.next.Sources); i++ {
		source, err := r.fromStart(ctx, r.next.Sources[i])
		if err != nil {
			return err
		}
		d.Sources = append(d.Sources, source)
	}
	input, err := r.old.Extent(ctx, r.old.InputStream())
	if err != nil {
		return err
	}
	job := r.workspace.job(&d, r.next.job.Graph)
	o := prefill.Options{Job: *job, Streams: natslog.New(r.old.Conn, job), Buckets: r.workspace.buckets, Now: input.Now, Stored: input.Now,
		KeepsResults: !r.plan.Rebuilds, MemoryBytes: memoryBytes}
	if r.plan.Backfills {
		o.Files = r.options.Backfill.Next
	}
	// Where records go by when they were stored, those of the files come first.
	if input.Messages > 0 && input.FirstStored != 0 {
		o.Stored = input.FirstStored - 1
	}
	for _, source := range r.next.Sources {
		extent, err := r.old.Extent(ctx, source.Stream)
		if err != nil {
			return err
		}
		if extent.Last > source.After && extent.FirstStored != 0 && source.After < extent.First {
			o.Stored = min(o.Stored, extent.FirstStored-1)
		}
	}
	r.prefill = prefill.Start(ctx, o)
	return nil
}

// fromStart returns a lane at its job's `start`. If that is `new`, it is where the lanes that it goes on from began.
func (r *replacer) fromStart(ctx context.Context, source wire.Source) (wire.Source, error) {
	began := source.After
	for _, i := range r.ancestors(r.oldGraph, &source) {
		began = min(began, r.old.Sources[i].Start())
	}
	live := &r.next.job.Graph.Inputs[source.Input].Live
	extent, err := r.old.Extent(ctx, source.Stream)
	if live.StartNew {
		source.After = max(began, max(extent.First, 1)-1)
	}
	dropped := max(extent.First, 1) - 1
	if err != nil || dropped <= began || source.Table || live.StartAt != 0 || extent.Settings.Sparse() {
		return source, err
	}
	loss := fmt.Sprintf("the stream %s no longer has its messages %d to %d", source.Stream, began+1, dropped)
	if !r.options.Force && r.next.job.Graph.DependsOnAllRecords() {
		return source, fmt.Errorf("%s, which the old job has read, and %w", loss, ErrIncomplete)
	}
	r.notes = append(r.notes, loss+", so the rebuilt state lacks those")
	return source, nil
}

// whyRebuilding lets the rebuild follow the old job, and returns "" once it has come as far as that had at the last call.
func (r *replacer) whyRebuilding(ctx context.Context, old *driver.Driver) (string, error) {
	var lanes []*wire.Commit
	for index := range r.old.Width(0) {
		last, err := old.LastCommit(ctx, wire.Task{Index: index})
		if err != nil {
			return "", err
		}
		lanes = append(lanes, last.Commit)
	}
	before := r.allowed
	r.allowed = &prefill.Bounds{Watermark: r.publishedUntil(lanes)}
	for i := range r.next.Sources {
		source := &r.next.Sources[i]
		bound := prefill.Bound{Through: source.Last}
		for n, ancestor := range r.ancestors(r.oldGraph, source) {
			if position := lanes[r.old.Lanes+ancestor].Lane.Source; n == 0 || position < bound.Through {
				bound.Through = position
			}
		}
		r.allowed.Sources = append(r.allowed.Sources, bound)
	}
	r.prefill.Allow(*r.allowed)
	if before != nil {
		if reached, err := r.prefill.HasReached(*before); reached || err != nil {
			return "", explainPrefill(err)
		}
	}
	return "the new job is reading its streams again, and the old one goes on meanwhile", nil
}

// publishedUntil returns the watermark up to which the old job has given rows, so that the new one gives those that follow.
func (r *replacer) publishedUntil(lanes []*wire.Commit) record.Instant {
	if !r.plan.KeepsClocks || r.plan.Next.Output.Updates() {
		return record.Latest
	}
	watermark := record.Latest
	for _, lane := range lanes {
		watermark = min(watermark, lane.Watermark)
	}
	return r.oldGraph.LastClosed(watermark)
}

// PrefillError is why the new job could not read the files or its streams.
type PrefillError struct{ error }

func (e PrefillError) Unwrap() error { return e.error }

func explainPrefill(err error) error {
	if err == nil {
		return nil
	}
	return PrefillError{err}
}

// finishPrefill has the handover take the state that has been made here, if any is to be. It returns whose that is.
func (r *replacer) finishPrefill(ctx context.Context, h *task.Handover, old task.Predecessor, sealed []*wire.Commit) (_ task.Predecessor, err error) {
	if r.plan.Backfills && !r.plan.Rebuilds && !r.options.Force && hasReadLive(r.old.Deployment, h.Commits) {
		r.tooLate, r.next.Backfill = true, r.old.Backfill
		return old, nil
	}
	if !r.plan.Backfills && !r.plan.Rebuilds {
		return old, nil
	}
	if r.prefill == nil {
		if err := r.startPrefill(ctx); err != nil {
			return nil, err
		}
	}
	last := prefill.Bounds{Watermark: record.Earliest, Last: true}
	if r.plan.Rebuilds {
		last.Watermark = r.publishedUntil(sealed)
	}
	for i := range r.prefill.Job.Sources {
		source := &r.next.Sources[i]
		if h.Continues[i] == nil && !source.Table {
			source.Began, source.After = new(source.After), max(source.After, source.Last)
		}
		last.Sources, h.Continues[i] = append(last.Sources, prefill.Bound{Through: source.After, Cuts: source.Cuts}), []int{i}
	}
	if !r.plan.Rebuilds {
		h.Continues = make([][]int, len(r.next.Sources))
	}
	r.prefill.Allow(last)
	if h.Commits, err = r.prefill.Wait(ctx); err != nil {
		return nil, explainPrefill(err)
	}
	if h.Next.Updates() {
		if h.Published, err = old.Publisher(); err != nil {
			return nil, err
		}
	}
	h.Old, h.Succession, h.Muted = r.prefill.Job, dataflow.Succeed(h.Next.Graph, h.Next.Graph, 0), true
	r.notePrefill(h.Commits)
	return r.prefill, nil
}

func (r *replacer) notePrefill(commits *task.LastCommits) {
	var all wire.Totals
	for _, t := range r.prefill.Job.Tasks() {
		totals := commits.Last(t).Totals
		if t.Stage > 0 {
			totals.Read = 0
		}
		all.Add(totals)
	}
	r.prefilled = &all
	if unused := all.Rejected + all.Late; r.plan.Rebuilds && unused > 0 {
		r.notes = append(r.notes, fmt.Sprintf("the rebuild has left out %s as rejected or late, and stores no rejects for those", hint.Plural(unused, "record")))
	}
}
