package driver

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// auditFor is how long after a message was last deleted from within a stream a lane reads all its subjects.
const auditFor = time.Minute

// errUnaudited starts a lane again from its last commit, on all of a stream's subjects.
var errUnaudited = errors.New("messages were deleted from within a stream, and the lane looks for any that it had not read")

// feed is a lane's reader of one stream, which may drop messages from under it with no error.
//
// A reader of all subjects sees each gap. A filter skips messages too, so it is used only while the
// stream has no holes, and a skip is then innocent if the stream still reaches back to it.
type feed struct {
	log    Log
	clock  Clock
	cursor Cursor[Message]
	lane   int
	stream string
	filter []string
	cuts   []wire.Cut
	gaps   task.Gaps
	// source is nil for the job's input, and named is set if the job names its stream.
	source *wire.Source
	named  bool
	// passesHoles is set if only the loss of the stream's oldest messages stops the job.
	passesHoles bool
	// table is nil unless the stream holds one.
	table *tableFeed
	// extent is the last that was looked at.
	extent Extent

	// audits is set while the reader reads all subjects, and holesMoved is when their count last changed.
	audits     bool
	holesMoved time.Time
	// skipped is the first message that a filter has skipped since the last look at the stream, or 0.
	skipped wire.Sequence
	// passedOver is set if any message since that look was not for the lane, whether it audits or not.
	passedOver bool
	// readUntil is a time before which the lane has read all that was stored, and savedUntil is that as of its last commit.
	readUntil, savedUntil record.Instant
	// starting is set until a lane that has never read the stream has had a message.
	starting bool
	// unsaved is set if gaps has news that no commit has.
	unsaved bool
}

func (a *attempt) openInput(ctx context.Context) (*feed, error) {
	last := a.journal.Last
	f := &feed{log: a.log, clock: a.clock, lane: a.task.Index, stream: a.job.InputStream(), filter: a.job.LaneFilter(a.task.Index), cuts: a.job.Cuts,
		gaps: task.Gaps{Cursor: last.Lane.Input}}
	return f, f.open(ctx, last.Position)
}

// openSource also returns the lane's position, which lies earlier if it has gone on in another history.
func (a *attempt) openSource(ctx context.Context) (*feed, wire.Sequence, error) {
	source, last := &a.job.Sources[a.task.Index-a.job.Lanes], a.journal.Last.Lane
	position, live := last.Source, &a.job.Graph.Inputs[source.Input].Live
	f := &feed{log: a.log, clock: a.clock, lane: a.task.Index, stream: source.Stream, filter: []string{source.Subject}, cuts: source.Cuts, source: source, named: live.Stream != "",
		gaps:      task.Gaps{Cursor: source.CursorAt(last), Deployed: source.Last, Tolerant: live.SkipsGaps},
		readUntil: max(last.ReadUntil, last.Stream.Mark.Stored, last.Stream.Mark.Created), starting: position == source.After}
	f.unsaved = f.gaps.Cursor != last.Stream
	waived := a.job.LossesAccepted > f.gaps.LossesAccepted
	if waived || f.gaps.Tolerant {
		fork, forked, err := f.log.Rejoin(ctx, f.stream, position, f.gaps.Mark, last.ReadUntil)
		if err == nil {
			f.extent, err = f.log.Extent(ctx, f.stream)
		}
		if err != nil {
			return nil, 0, f.explain(err)
		}
		if forked {
			f.gaps.Rejoin(fork, f.extent.Mark)
			position, f.unsaved = fork, true
		}
		if waived {
			f.gaps.LossesAccepted, f.gaps.Waived, f.unsaved = a.job.LossesAccepted, f.extent.Last, true
		}
	}
	if err := f.open(ctx, position); err != nil {
		return nil, 0, err
	}
	if source.Cursor.Mark.Created == 0 {
		// The job was stored with no cursor. It may read a stream that a deploy refuses, where any overwrite would stop it.
		f.passesHoles = f.extent.Retention.DropsWithin() != "" && !f.extent.Retention.Only(f.filter...)
		if f.extent.First > position+1 && !f.starting {
			f.gaps.Holes = 0
		}
	}
	return f, position, nil
}

func (f *feed) open(ctx context.Context, position wire.Sequence) (err error) {
	if f.extent, err = f.log.Extent(ctx, f.stream); err != nil {
		return f.explain(err)
	}
	if f.extent.Holes > 0 {
		f.holesMoved = f.clock.Now()
	}
	if err := f.follow(ctx, position, f.gaps.Mark); err != nil {
		return err
	}
	f.unsaved = f.unsaved || f.gaps.Mark.Created == 0 && position > 0
	return nil
}

func (f *feed) mustAudit() bool {
	retention := f.extent.Retention
	return !retention.Sparse() && (retention.Only(f.filter...) || retention.DropsWithin() != "" || f.clock.Now().Sub(f.holesMoved) < auditFor)
}

// follow puts a new cursor in the place of any that the feed has.
func (f *feed) follow(ctx context.Context, position wire.Sequence, mark wire.Mark) error {
	f.audits = f.mustAudit()
	cursor, err := f.log.FollowInput(ctx, Input{Lane: f.lane, Stream: f.stream, Filter: f.filter, After: position, Mark: mark, Cuts: f.cuts,
		Foreign: f.source != nil, Audit: f.audits})
	if err != nil {
		return f.explain(err)
	}
	if f.cursor != nil {
		f.cursor.Close()
	}
	f.cursor = cursor
	return nil
}

// close closes the cursor that the feed has by now.
func (f *feed) close() { f.cursor.Close() }

// save returns what the lane's next commit is to say of the stream. A nil feed leaves it as it was.
func (f *feed) save(ctx context.Context, was wire.Cursor) (wire.Cursor, error) {
	if f == nil {
		return was, nil
	}
	err := f.verify(ctx)
	f.gaps.Mark, f.savedUntil, f.unsaved = f.cursor.Mark(), f.readUntil, false
	return f.gaps.Cursor, err
}

func (f *feed) explain(err error) error {
	switch kind := f.log.Classify(err); {
	case f.source != nil && kind == NoStream:
		return fmt.Errorf("the stream %s, which the job reads, has been deleted; the job goes on if it is restored", f.stream)
	case kind != Diverged:
		return err
	case f.gaps.Tolerant || f.table != nil:
		return fmt.Errorf("%s; the lane goes on from what is left", err.Error())
	case f.source != nil && wire.HoldsResults(f.stream):
		return f.lost(err.Error() + "; if its job has made some rows again, going on counts those twice")
	}
	return f.lost(err.Error())
}

func (f *feed) lost(cause string) error {
	if f.source == nil {
		return &task.Fault{Cause: &task.LostInput{Where: wire.InputLoss, Cause: cause + "; `riffle deploy --replace` with the same file goes on from what is left"}}
	}
	return &task.Fault{Cause: &task.LostInput{Where: wire.SourceLoss,
		Cause: cause + "; `riffle deploy` with the same file goes on from what is left, and `on_gap: continue` always does"}}
}

// poll returns the cursor's next message, if one has arrived, and whether it is for the lane to read.
func (f *feed) poll(ctx context.Context) (m *Message, wanted bool, err error) {
	position := f.cursor.Position()
	if m, err = f.cursor.Poll(); m == nil {
		return nil, false, f.explain(err)
	}
	if m.Missing > 0 {
		return m, false, f.miss(ctx, task.Gap{First: m.Sequence - wire.Sequence(m.Missing) + 1, Last: m.Sequence})
	}
	f.skip(position, m.Sequence-1)
	f.starting = f.starting && f.skipped != 0
	return m, f.gaps.Forked && m.Sequence > f.gaps.Fork || !m.BeforeCut, nil
}

func (f *feed) skip(from, to wire.Sequence) {
	if to <= from {
		return
	}
	f.passedOver = true
	if !f.audits && f.skipped == 0 {
		f.skipped = from + 1
	}
}

func (f *feed) miss(ctx context.Context, gap task.Gap) error {
	if aborted, err := f.log.DeletedByAbort(ctx, f.stream, gap); aborted || err != nil {
		return f.explain(err)
	}
	if f.table != nil {
		return f.table.missed(ctx, f, gap)
	}
	retention := f.extent.Retention
	switch {
	case f.starting && retention.IsMirror() && f.gaps.Deployed == 0 && !retention.MayHaveDropped(f.readUntil):
		// A mirror begins where its origin does.
		return nil
	case f.starting && retention.DropsOldest() && gap.Last <= f.gaps.Deployed:
		// A job that starts at the beginning of a stream which is at its limit would never get going.
		f.gaps.Waived = max(f.gaps.Waived, gap.Last)
	case f.passesHoles && gap.First > f.extent.First:
		f.gaps.Waived = max(f.gaps.Waived, gap.Last)
	}
	lost, stops := f.gaps.Pass(gap)
	if !stops {
		f.unsaved = true
		return nil
	}
	cause := fmt.Sprintf("%s of the stream %s (%d to %d) went before the job had read that far",
		english.Plural(int(lost.Messages()), "message", ""), f.stream, lost.First, lost.Last)
	if f.source != nil && (retention.Sparse() || !retention.Only(f.filter...)) {
		cause += ", and may have been on " + strings.Join(f.filter, ", ")
	}
	return f.lost(cause)
}

// check is the cursor's Check.
func (f *feed) check(ctx context.Context) (extent Extent, drained bool, err error) {
	position := f.cursor.Position()
	if extent, drained, err = f.cursor.Check(ctx); err != nil || !drained {
		return extent, false, f.explain(err)
	}
	f.skip(position, f.cursor.Position())
	if f.skipped != 0 {
		// A message may have gone between the extent and the search.
		err = f.verify(ctx)
	} else {
		err = f.look(ctx, extent)
	}
	if err != nil {
		return extent, false, err
	}
	f.caughtUp(&extent)
	if f.audits != f.mustAudit() {
		err = f.follow(ctx, f.cursor.Position(), f.cursor.Mark())
	}
	return extent, true, err
}

// caughtUp notes that the lane has read all of an extent. The next owner of a lane on a filtered mirror
// goes by that time to tell what has aged out, so it is committed well within the mirror's limit.
func (f *feed) caughtUp(extent *Extent) {
	f.readUntil = extent.Now
	if age := extent.Retention.MaxAge(); extent.Retention.Sparse() && age > 0 && time.Duration(f.readUntil-f.savedUntil) > age/4 {
		f.unsaved = true
	}
}

// verify makes sure that nothing of the job's was among what the lane has passed over, lost or under another subject.
func (f *feed) verify(ctx context.Context) error {
	if f.skipped == 0 && (f.source == nil || !f.passedOver) {
		return nil
	}
	extent, err := f.log.Extent(ctx, f.stream)
	if err != nil {
		return f.explain(err)
	}
	return f.look(ctx, extent)
}

// look judges what was skipped by an extent from after that.
func (f *feed) look(ctx context.Context, extent Extent) error {
	skipped, holed, sparse := f.skipped, extent.Holes > f.extent.Holes, extent.Retention.Sparse()
	f.extent, f.skipped, f.passedOver = extent, 0, false
	if holed {
		f.holesMoved = f.clock.Now()
	}
	if !f.isServedBy(&extent) {
		return &task.Fault{Cause: &task.LostInput{Where: wire.Renamed, Cause: fmt.Sprintf("the stream %s does not store what comes on %s as %s; "+
			"mend the stream and deploy the job again, or run `riffle deploy --replace` with the same file", f.stream, f.source.AsAsked(), f.source.Subject)}}
	}
	if skipped == 0 {
		return nil
	}
	if holed && !sparse {
		return errUnaudited
	}
	var err error
	if extent.First > skipped && (!sparse || extent.Retention.MayHaveDropped(f.readUntil)) {
		err = f.miss(ctx, task.Gap{First: skipped, Last: extent.First - 1})
	}
	f.starting = false
	return err
}

// isServedBy reports whether the stream still stores the job's subjects as the lane reads them.
func (f *feed) isServedBy(extent *Extent) bool {
	return f.source == nil || extent.Retention.Serves(f.source, f.named)
}

// maySleep reports whether the stream keeps a message that the filter skips for long enough to show that.
func (f *feed) maySleep() bool { return f.audits || !f.extent.Retention.DropsSoon() }
