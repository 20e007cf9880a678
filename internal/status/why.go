package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/windows"
	"github.com/riffle/riffle/internal/wire"
)

// behindAfter is well above the two seconds for which a lane may put off a commit.
const behindAfter = 10 * time.Second

func (j *Job) explain() (State, string) {
	slowest := j.slowestLane()
	switch unowned := slices.IndexFunc(j.Tasks, func(t Task) bool { return t.Node == "" }); {
	case j.Failure != "":
		return Failed, "the job has stopped: " + j.Failure
	case j.Trouble != "":
		return Stuck, j.Trouble
	case j.Deployment.Backfilling:
		return Stuck, "the job reads no input until its files are read; if `riffle deploy --backfill` was cut off, run it again"
	case j.Deployment.Ending:
		return Stuck, "the job is being replaced, and reads no input; if `riffle deploy --replace` was cut off, run it again"
	case unowned >= 0:
		return Stuck, j.whyUnowned(&j.Tasks[unowned])
	case slowest.LagSeconds >= behindAfter.Seconds():
		return Behind, fmt.Sprintf("%s is %s behind, with %s to read", slowest.Task, Lag(slowest.LagSeconds), english.Plural(int(slowest.Backlog), "message", ""))
	case j.laggingOutput() != nil:
		return Behind, j.laggingOutput().Describe()
	}
	return Running, j.whyNoLiveResult()
}

// Lag spells a lane's lag.
func Lag(seconds float64) string {
	lag := time.Duration(seconds * float64(time.Second))
	if lag >= behindAfter {
		return lag.Round(time.Second).String()
	}
	return fmt.Sprintf("%.1fs", seconds)
}

func (j *Job) slowestLane() Task {
	return slices.MaxFunc(j.Stage(0), func(a, b Task) int {
		return cmp.Or(cmp.Compare(a.LagSeconds, b.LagSeconds), cmp.Compare(a.Backlog, b.Backlog))
	})
}

func (j *Job) whyUnowned(t *Task) string {
	kind, able := "reducenode", func(n Node) bool { return n.Reduces }
	if t.IsLane() {
		kind, able = "mapnode", func(n Node) bool { return n.Maps }
	}
	switch {
	case len(j.Nodes) == 0:
		return "no mapnode and no reducenode is running"
	case slices.ContainsFunc(j.Nodes, func(n Node) bool { return n.awaits }) && !slices.ContainsFunc(j.Nodes, func(n Node) bool { return able(n) && n.loaded }):
		return "the job is in an older format, and is migrated once a mapnode and a reducenode of this release can run it"
	case !slices.ContainsFunc(j.Nodes, able):
		return fmt.Sprintf("no %s is running", kind)
	case slices.ContainsFunc(j.Nodes, func(n Node) bool { return able(n) && n.loaded }):
		return fmt.Sprintf("no %s has taken up %s yet", kind, t.Task)
	}
	if i := slices.IndexFunc(j.Nodes, func(n Node) bool { return able(n) && n.lacks != "" }); i >= 0 {
		return fmt.Sprintf("no %s can run the job: %s lacks %s", kind, j.Nodes[i].Name, j.Nodes[i].lacks)
	}
	return fmt.Sprintf("no %s has loaded the job yet; if that lasts, their logs say why", kind)
}

func (j *Job) whyNoLiveResult() string {
	lanes := j.Stage(0)
	fed := j.Live.Read > 0 || slices.ContainsFunc(lanes, func(t Task) bool { return t.last.Lane.Clock.Fed })
	switch {
	case !fed && len(j.OpenBatches) > 0:
		return DescribeBatch(&j.OpenBatches[0])
	case !fed && j.slowestLane().Backlog > 0:
		return "the job is reading its input"
	case !fed && j.Totals.Read > 0:
		return "no live record has come, and no batch is open"
	case !fed:
		return "no record has come"
	case j.Outline.Update > 0:
		return fmt.Sprintf("the results are a table that follows the input, whose changes go out at most every %s", j.Outline.Update)
	case j.Outline.waitsForMarker:
		return "a reduce step has no window, so live results wait for a marker on " + j.Deployment.EndSubject()
	case j.Deployment.Stages == 0, j.Outline.emitsAtOnce && !j.Outline.followsTime && len(j.Outline.windows) == 0:
		return "live results go out as records come"
	}
	if busy := j.busyPartition(); busy != nil {
		return busy.Task + " is still working on a window that the lanes have closed"
	}
	if i := slices.IndexFunc(j.Senders, func(s Sender) bool { return s.WaitedFor }); i >= 0 {
		return DescribeSender(&j.Senders[i])
	}
	if i := slices.IndexFunc(lanes, func(t Task) bool { return !t.Idle && len(t.last.Lane.Clock.Leaps) > 0 }); i >= 0 {
		return fmt.Sprintf("%s has had a record of %s, which moves its watermark once more records or silence confirm that time",
			lanes[i].Task, lanes[i].last.Lane.Clock.Leaps[0].UTC().Format(time.RFC3339))
	}
	var holder *Task
	for i, t := range lanes {
		if !t.Idle && t.Watermark != nil && (holder == nil || t.Watermark.Before(*holder.Watermark)) {
			holder = &lanes[i]
		}
	}
	switch {
	case holder == nil && len(j.Outline.windows) == 0 && j.Outline.followsTime:
		return "all lanes are idle, so the rows that wait come by the clock"
	case holder == nil:
		return "all lanes are idle, so open windows close by the clock"
	case len(j.Outline.windows) == 0 && j.Outline.followsTime:
		return fmt.Sprintf("%s holds the watermark at %s; a row comes when that passes its time", holder.Task, holder.Watermark.Format(time.RFC3339))
	}
	return fmt.Sprintf("%s holds the watermark at %s; a window closes when that passes its end", holder.Task, holder.Watermark.Format(time.RFC3339))
}

// busyPartition returns a task of the first reduce step that owes a commit for a window's end, if there is one.
func (j *Job) busyPartition() *Task {
	lanes, partitions, low := j.Stage(0), j.Stage(1), record.Latest
	for _, t := range lanes {
		low = min(low, t.last.Watermark)
		if t.last.Epoch != lanes[0].last.Epoch {
			return nil
		}
	}
	for i, t := range partitions {
		if t.last.Epoch == lanes[0].last.Epoch && t.last.Watermark < low && slices.ContainsFunc(j.Outline.windows, func(s *windows.Scheme) bool {
			return s.Kind != windows.Sessions && s.Crosses(t.last.Watermark, low)
		}) {
			return &partitions[i]
		}
	}
	return nil
}

// DescribeSender says how long windows stay open for a sender.
func DescribeSender(s *Sender) string {
	hold := time.Duration(s.HoldSeconds * float64(time.Second))
	if s.WaitedFor {
		return fmt.Sprintf("lane %d waits for the sender %s, which has been silent for %s with no goodbye; the limit is %s", s.Lane, s.Name, Lag(s.SilentSeconds), hold)
	}
	return fmt.Sprintf("%s is on lane %d, which waits for up to %s if it is cut off", s.Name, s.Lane, hold)
}

// DescribeBatch says what an open batch waits for.
func DescribeBatch(p *wire.Progress) string {
	if p.Failure != "" {
		return fmt.Sprintf("the batch %s is failing: %s", p.Batch, p.Failure)
	}
	for part := 1; part <= max(p.Of, 1); part++ {
		switch {
		case slices.Contains(p.Marked, part):
		case p.Of > 1:
			return fmt.Sprintf("part %d/%d of the batch %s has not ended", part, p.Of, p.Batch)
		default:
			return fmt.Sprintf("the batch %s has had no marker yet", p.Batch)
		}
	}
	return fmt.Sprintf("the batch %s has its markers, and is being reduced or lacks a numbered message", p.Batch)
}

// WhyNoBatch says why a job has not ended a batch, or returns "" if it has.
func (o *Observer) WhyNoBatch(ctx context.Context, name string, batch wire.BatchID) (string, error) {
	// A batch moves from the input to the lanes' commits, to the publisher's and to the results.
	// Each is asked after the one before, so the batch cannot slip between two of them.
	before, err := o.Job(ctx, name)
	if err != nil {
		return "", err
	}
	j, err := o.Job(ctx, name)
	if err != nil {
		return "", err
	}
	store := broker.Store{Conn: o.conn, Deployment: j.Deployment}
	open := slices.IndexFunc(j.OpenBatches, func(p wire.Progress) bool { return p.Batch == batch })
	why := j.Why
	switch {
	case j.State != Running:
	case open >= 0:
		why = DescribeBatch(&j.OpenBatches[open])
	default:
		if why, err = j.whyUnlisted(ctx, store, batch, before.slowestLane().Backlog+j.slowestLane().Backlog > 0); err != nil {
			return "", err
		}
	}
	if done, err := store.Summary(ctx, batch); done != nil || err != nil {
		return "", err
	}
	return why, nil
}

// whyUnlisted looks for a batch in the lanes' commits that the publisher's last does not cover.
func (j *Job) whyUnlisted(ctx context.Context, store broker.Store, batch wire.BatchID, hasInput bool) (string, error) {
	const maxCommits = 1000
	job, position := &task.Job{Deployment: j.Deployment}, j.Tasks[len(j.Tasks)-1].last.Position
	for range maxCommits {
		m, err := store.NextLaneCommit(ctx, position)
		switch {
		case err != nil:
			return "", err
		case m != nil:
		case len(j.OpenBatches) >= wire.MaxListedBatches:
			return fmt.Sprintf("the job has many open batches, and %s is not among the first %d", batch, len(j.OpenBatches)), nil
		case hasInput:
			return fmt.Sprintf("the batch %s is not in the input that the job has read so far", batch), nil
		default:
			return fmt.Sprintf("the job has not heard of the batch %s, or has forgotten it with its results", batch), nil
		}
		commit, err := job.DecodeCommit(m.Data)
		if err != nil {
			return "", err
		}
		if slices.ContainsFunc(commit.Lane.Batches, func(a wire.Admission) bool { return a.Batch == batch }) {
			return fmt.Sprintf("the lanes have read the batch %s, and the publisher is still working towards it", batch), nil
		}
		position = m.Sequence
	}
	return "the publisher is far behind the lanes", nil
}
