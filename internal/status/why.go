package status

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
)

// behindAfter is well above the two seconds for which a lane may put off a commit.
const behindAfter = 10 * time.Second

func (j *Job) explain() (State, string) {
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
		why := j.whyUnowned(&j.Tasks[unowned]) + j.whoLeft(&j.Tasks[unowned])
		if j.WaitingRows > 0 && j.publisher().Node == "" {
			why += fmt.Sprintf("; the publisher has %s to publish", Count(j.WaitingRows, "live row"))
		}
		return Stuck, why
	}
	// A slow stage holds back those before it, so the last is the one to name.
	for stage := j.Deployment.Publisher().Stage; stage >= 0; stage-- {
		if stateOf(j.slowest(stage).LagSeconds) == Behind {
			return Behind, j.describeBacklog(stage)
		}
	}
	if output := j.laggingOutput(); output != nil {
		return Behind, output.Describe()
	}
	return Running, j.whyNoLiveResult()
}

// publisherIsBusy reports whether more rows wait for it than are ever on their way in a job that keeps up.
func (j *Job) publisherIsBusy() bool {
	const manyRows, longSeconds = 5000, 2
	return j.WaitingRows >= manyRows || j.WaitingRows > 0 && j.publisher().LagSeconds >= longSeconds
}

func (j *Job) whyNoLiveResult() string {
	fed := j.Live.Read > 0 || slices.ContainsFunc(j.Stage(0), func(t Task) bool { return t.last.Lane.Clock.Fed || t.last.Live != nil })
	switch {
	case j.publisherIsBusy():
		return j.describeBacklog(j.Deployment.Publisher().Stage)
	case !fed && len(j.OpenBatches) > 0:
		return DescribeBatch(&j.OpenBatches[0])
	case !fed && j.slowest(0).Backlog > 0:
		return "the job is reading its input"
	case !fed && j.Totals.Read > 0:
		return "no live record has come, and no batch is open" + j.whyBatchesGaveNothing()
	case !fed:
		return "no record has come"
	}
	stop, final := j.whyRowsStop()
	switch wait := j.whatRowsWaitFor(); {
	case stop == "":
		return cmp.Or(wait, "live results go out as records come")
	case final || wait == "":
		return stop
	default:
		return stop + "; " + wait
	}
}

// whatRowsWaitFor returns "" if live rows wait for nothing.
func (j *Job) whatRowsWaitFor() string {
	lanes := j.Stage(0)
	switch {
	case j.Outline.stages == nil:
		return "this program cannot load the job, and so cannot tell what its rows wait for"
	case j.Outline.Update > 0:
		return fmt.Sprintf("the results are a table that follows the input, whose changes go out at most every %s", j.Outline.Update)
	case j.Outline.waitsForMarker:
		return fmt.Sprintf("a reduce step has no window, so live results wait for a marker on %s; with `output.update` they would follow the input", j.Deployment.EndSubject())
	case j.Deployment.Stages == 0, j.Outline.emitsAtOnce && !j.Outline.followsTime && len(j.Outline.schedule.Windows) == 0:
		return j.whyNoneEmitted()
	}
	if busy := j.busyPartition(); busy != nil {
		return busy.Task + " is still working on a window that the lanes have closed"
	}
	if i := slices.IndexFunc(j.Senders, func(s Sender) bool { return s.WaitedFor }); i >= 0 {
		return DescribeSender(&j.Senders[i])
	}
	// Silence confirms no date that has yet to come.
	if i := slices.IndexFunc(lanes, func(t Task) bool {
		return !t.Idle && len(t.last.Lane.Clock.Leaps) > 0 && t.last.Lane.Clock.Leaps[0] <= j.now && !j.hasLongWindow()
	}); i >= 0 {
		return fmt.Sprintf("%s has had a record of %s, which moves its watermark once more records or silence confirm that time",
			lanes[i].Task, spell(lanes[i].last.Lane.Clock.Leaps[0]))
	}
	return j.whenDue()
}

// whyNoneEmitted names a step that has had live records and has never emitted a row, in a job that has no live result.
func (j *Job) whyNoneEmitted() string {
	for stage := 1; stage <= j.Deployment.Stages && j.Live.Results == 0; stage++ {
		if j.intakeOf(0).sent && j.intakeOf(stage).isEmpty() {
			return fmt.Sprintf("reduce %d (%s) has emitted no row for its live records yet", stage, j.Outline.stages[stage].kind)
		}
	}
	return ""
}

// busyPartition returns a task of the first reduce step that owes a commit for a window's end, if there is one.
func (j *Job) busyPartition() *Task {
	if j.Outline.stages[1].holdsBack {
		// Its commits do not say how far it has read.
		return nil
	}
	lanes, partitions, low := j.Stage(0), j.Stage(1), record.Latest
	for _, t := range lanes {
		low = min(low, t.last.Watermark)
		if t.last.Epoch != lanes[0].last.Epoch {
			return nil
		}
	}
	for i, t := range partitions {
		if t.last.Epoch == lanes[0].last.Epoch && t.last.Watermark < low && slices.ContainsFunc(j.Outline.schedule.Windows, func(s *windows.Scheme) bool {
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
