package deploy

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// streamCut gathers how far some old lanes have read one stream.
type streamCut struct {
	*replacement
	stream string
	// after is the earliest of their positions.
	after  wire.Sequence
	cuts   []wire.Cut
	forked bool
	// awaited is the latest of their marks that the stream lacks and is to get again, if there is any.
	awaited wire.Mark
}

func (r *replacement) cutOf(stream string) *streamCut {
	return &streamCut{replacement: r, stream: stream, after: math.MaxUint64}
}

// add takes a lane, with the cuts that it was itself passing over.
func (h *streamCut) add(ctx context.Context, position wire.Sequence, cursor wire.Cursor, readUntil record.Instant, subjects []string, cuts []wire.Cut) error {
	position, forked, err := h.next.Rejoin(ctx, h.stream, position, cursor.Mark, readUntil)
	if broker.IsRefilling(err) {
		err = nil
		if cursor.Mark.Sequence > h.awaited.Sequence {
			h.awaited = cursor.Mark
		}
	}
	for _, cut := range cuts {
		if cursor.Forked {
			cut.Through = min(cut.Through, cursor.Fork)
		}
		if forked {
			cut.Through = min(cut.Through, position)
		}
		h.cuts = append(h.cuts, cut)
	}
	for _, subject := range subjects {
		h.cuts = append(h.cuts, wire.Cut{Subject: subject, Through: position})
	}
	h.after, h.forked = min(h.after, position), h.forked || forked
	return err
}

// finish moves the start past what the stream no longer has, and returns the new lanes' cursor.
func (h *streamCut) finish(ctx context.Context) (wire.Cursor, error) {
	extent, err := h.next.Extent(ctx, h.stream)
	if err != nil {
		return wire.Cursor{}, err
	}
	if h.forked {
		h.note("the stream %s %s; the new job reads what it has stored since", h.stream, broker.ErrDiverged)
	}
	if extent.First > h.after+1 && !extent.Settings.Sparse() {
		h.note("messages %d to %d of the stream %s were dropped before the job had read that far", h.after+1, extent.First-1, h.stream)
		h.after = extent.First - 1
	}
	h.cuts = slices.DeleteFunc(h.cuts, func(c wire.Cut) bool { return c.Through <= h.after })
	cursor := wire.Cursor{Mark: cmp.Or(h.awaited, extent.Mark())}
	if h.old.Loss != wire.NoLoss {
		cursor.Waived = extent.Last
	}
	return cursor, nil
}

// noteUnread tells of messages on a subject that the stream now stores as another.
func (h *streamCut) noteUnread(ctx context.Context, subject string, position wire.Sequence) error {
	unread, err := h.next.Holds(ctx, h.stream, position, subject)
	if unread {
		h.note("the stream %s has unread messages on %s after its message %d, which the new job does not read", h.stream, subject, position)
	}
	return err
}

func (h *streamCut) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(h.notes, note) {
		h.notes = append(h.notes, note)
	}
}

// cutInput starts all lanes at the earliest of the old ones, so that they read the same markers.
func (r *replacement) cutInput(ctx context.Context, sealed []*wire.Commit) (err error) {
	h := r.cutOf(r.old.InputStream())
	for lane, last := range sealed {
		subjects := r.old.LaneFilter(lane)[1:]
		cuts := slices.DeleteFunc(slices.Clone(r.old.Cuts), func(c wire.Cut) bool { return !slices.Contains(subjects, c.Subject) })
		if err := h.add(ctx, last.Position, last.Lane.Input, last.Lane.ReadUntil, subjects, cuts); err != nil {
			return err
		}
	}
	r.next.Cursor, err = h.finish(ctx)
	r.next.After, r.next.Cuts = h.after, h.cuts
	return err
}

// ancestors returns the old lanes on users' streams whose subjects overlap those of a new one. Of those it prefers the ones of the same input.
// A lane that reads a table has none, and renews it.
func (r *replacement) ancestors(oldGraph *dataflow.Graph, source *wire.Source) (indexes []int) {
	overlaps := func(old wire.Source) bool {
		return !source.Table && old.Stream == source.Stream && (broker.Overlap(old.Subject, source.Subject) || broker.Overlap(old.AsAsked(), source.AsAsked()))
	}
	sameInput := func(old wire.Source) bool {
		return oldGraph.Inputs[old.Input].Name == r.next.job.Graph.Inputs[source.Input].Name
	}
	for i, old := range r.old.Sources {
		if overlaps(old) && (sameInput(old) || !slices.ContainsFunc(r.old.Sources, func(other wire.Source) bool {
			return other.Subject == old.Subject && overlaps(other) && sameInput(other)
		})) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// cut starts the new lanes where the old ones were sealed. It returns the ancestors of each that reads a user's stream.
func (r *replacement) cut(ctx context.Context, oldGraph *dataflow.Graph, sealed []*wire.Commit) (ancestors [][]int, err error) {
	err = r.cutInput(ctx, sealed)
	for i := 0; i < len(r.next.Sources) && err == nil; i++ {
		ancestors = append(ancestors, r.ancestors(oldGraph, &r.next.Sources[i]))
		err = r.cutSource(ctx, &r.next.Sources[i], ancestors[i], sealed)
	}
	return ancestors, err
}

// cutSource makes a lane go on from some old ones, if there are any.
func (r *replacement) cutSource(ctx context.Context, source *wire.Source, ancestors []int, sealed []*wire.Commit) (err error) {
	h, began := r.cutOf(source.Stream), wire.Sequence(math.MaxUint64)
	var deployed wire.Sequence
	var holes uint64
	for _, i := range ancestors {
		old, lane := &r.old.Sources[i], sealed[r.old.Lanes+i].Lane
		cursor := old.CursorAt(lane)
		if err := h.add(ctx, lane.Source, cursor, lane.ReadUntil, []string{old.Subject}, old.Cuts); err != nil {
			return err
		}
		if old.AsAsked() == source.AsAsked() && !broker.Covers(source.Subject, old.Subject) {
			if err := h.noteUnread(ctx, old.Subject, lane.Source); err != nil {
				return err
			}
		}
		deployed, holes, began = max(deployed, old.Last), max(holes, cursor.Holes), min(began, old.Start())
	}
	if h.cuts == nil {
		return nil
	}
	source.Cursor, err = h.finish(ctx)
	source.Began = &began
	source.After, source.Last, source.Cuts, source.Cursor.Holes = h.after, max(h.after, deployed), h.cuts, holes
	return err
}
