package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
)

const (
	// longWait is one that is worth advice on how to cut it short.
	longWait = time.Minute
	// pause is a silence after which more records are not taken for granted.
	pause = 3 * time.Second
)

const nextRow, nextWindow = "the next row is due", "the next window closes"

// eventTime is where the lanes' clocks stand.
type eventTime struct {
	// watermark is the lowest of the lanes'. holder is the lane that is not idle and has the lowest, or nil.
	watermark record.Instant
	holder    *Task
	// newest is the latest time of a record that is not ahead, or record.Earliest. It is only a guess if guessed is set.
	newest  record.Instant
	guessed bool
	// ahead has the times of records that lie beyond event time, in order.
	ahead []record.Instant
	// behind is how far event time is behind the server's clock, and heard when the last record came.
	behind time.Duration
	heard  record.Instant
}

func (j *Job) eventTime() eventTime {
	e := eventTime{watermark: record.Latest, newest: record.Earliest, behind: windows.Never}
	lanes := j.Stage(0)
	var unconfirmed []record.Instant
	for i, t := range lanes {
		e.watermark = min(e.watermark, t.last.Watermark)
		if !t.Idle && t.Watermark != nil && (e.holder == nil || t.Watermark.Before(*e.holder.Watermark)) {
			e.holder = &lanes[i]
		}
		clock := &t.last.Lane.Clock
		if behind, known := clock.Behind(); known {
			e.behind = min(e.behind, behind)
		}
		if clock.Fed {
			e.newest, e.heard = max(e.newest, clock.High), max(e.heard, clock.Heard)
			unconfirmed = slices.Concat(unconfirmed, clock.Strays, clock.Leaps, []record.Instant{clock.Newest})
			e.guessed = e.guessed || clock.Newest > clock.High
		} else if clock.Past != 0 {
			e.newest = max(e.newest, clock.Past)
		}
	}
	if e.holder != nil {
		if behind, known := e.holder.last.Lane.Clock.Behind(); known {
			e.behind = behind
		}
	}
	if e.behind == windows.Never {
		e.behind = 0
	}
	for _, t := range unconfirmed {
		if t.UTC().After(j.now.UTC().Add(-e.behind)) {
			e.ahead = append(e.ahead, t)
		} else {
			e.newest = max(e.newest, t)
		}
	}
	slices.Sort(e.ahead)
	return e
}

func firstEnd(scheme *windows.Scheme, t record.Instant) record.Instant {
	if scheme.Kind == windows.Sessions {
		return scheme.LastEnd(t)
	}
	return scheme.Closes(t, scheme.Pane(t))
}

// whenDue says when the next live row comes, of a job whose rows wait for a watermark.
func (j *Job) whenDue() string {
	e, routes := j.eventTime(), j.routes()
	var parts []string
	if e.holder != nil {
		parts = append(parts, fmt.Sprintf("%s holds the watermark at %s", e.holder.Task, e.holder.Watermark.Format(time.RFC3339)))
	}
	what, next := j.nextClosing(&e, routes)
	var wait time.Duration
	if what != "" {
		var when string
		when, wait = j.when(&e, next)
		parts = append(parts, what+" "+when)
	}
	if i := slices.IndexFunc(e.ahead, func(t record.Instant) bool { return what == "" || j.firstClosing(routes, t) > next }); i >= 0 && len(routes) > 0 {
		when, longer := j.when(&e, j.firstClosing(routes, e.ahead[i]))
		parts, wait = append(parts, fmt.Sprintf("a record is dated ahead, at %s, and its row is due %s", spell(e.ahead[i]), when)), max(wait, longer)
	}
	switch {
	case wait > 0:
	case e.heard != 0:
		return strings.Join(append(parts, "no row is due until more records come; the last came at "+spell(e.heard)), "; ")
	default:
		return "no row is due until more records come"
	}
	if wait >= longWait || j.hasLongWindow() {
		parts = append(parts, fmt.Sprintf("to get the rows now, publish an empty message to %s", j.Deployment.EndSubject()))
	}
	if what != "" && j.hasLongWindow() {
		parts = append(parts, "for rows while a window is open, "+j.earlierRows())
	}
	return strings.Join(parts, "; ")
}

// nextClosing returns what is due next of the records that are not ahead, if anything, and at which watermark.
func (j *Job) nextClosing(e *eventTime, routes []route) (what string, at record.Instant) {
	if e.newest == record.Earliest || j.Outline.schedule.LastDue(e.newest) <= e.watermark {
		return "", 0
	}
	var someAreDone bool
	for _, r := range routes {
		if its, then := j.nextOn(e, &r); its == "" {
			someAreDone = true
		} else if what == "" || then < at {
			what, at = its, then
		}
	}
	if what == nextRow && someAreDone {
		// The newest record may have gone another way.
		what = nextWindow
	}
	return what, at
}

// nextOn is nextClosing for one route.
func (j *Job) nextOn(e *eventTime, r *route) (what string, at record.Instant) {
	first, last := j.closing(r, e.newest, firstEnd), j.closing(r, e.newest, (*windows.Scheme).LastEnd)
	sessions := slices.ContainsFunc(r.windows, isSessions)
	switch next := j.closing(r, ops.Shifted(e.watermark, -r.lag), firstEnd); {
	case last <= e.watermark && (sessions || len(r.windows) == 0 || !j.Outline.fillsWindows):
		return "", 0
	case sessions && r.lag == 0 && isSessions(r.windows[len(r.windows)-1]):
		return "the last open session closes", last
	case sessions, len(r.windows) == 0, r.lag > 0 && first > next:
		return "the last row that waits is due", last
	case e.watermark == record.Earliest:
		return nextRow, first
	case first <= next && last > e.watermark && (!e.guessed || len(e.ahead) == 0 || j.closing(r, e.ahead[0], firstEnd) == next):
		return nextRow, next
	default:
		// Nothing says that it has records.
		return nextWindow, next
	}
}

func isSessions(s *windows.Scheme) bool { return s.Kind == windows.Sessions }

// patience returns the `delay` and `idle` that the watermark goes by: the holder's, or else the longest of the lanes that have had records.
func (j *Job) patience(e *eventTime) (delay, idle time.Duration) {
	for _, lane := range j.Stage(0) {
		if e.holder != nil && lane.ID != e.holder.ID || e.holder == nil && e.heard != 0 && !lane.last.Lane.Clock.Fed {
			continue
		}
		for i, in := range j.Outline.inputs {
			// The job's own subjects carry all inputs.
			if source := lane.ID.Index - j.Deployment.Lanes; source < 0 || j.Deployment.Sources[source].Input == i {
				delay, idle = max(delay, in.delay), max(idle, in.idle)
			}
		}
	}
	return delay, idle
}

// when says when the watermark gets somewhere. The wait is at least a second.
func (j *Job) when(e *eventTime, watermark record.Instant) (string, time.Duration) {
	delay, idle := j.patience(e)
	at := watermark.UTC().Add(delay).Add(e.behind)
	wait := max(at.Sub(j.now.UTC()), time.Second)
	passes := "when the watermark reaches " + spell(watermark)
	switch quiet := e.heard.UTC().Add(idle); {
	case idle == windows.Never && (e.holder != nil || e.watermark == record.Earliest):
		return passes + ", which only newer records bring about, as `idle` is never", max(wait, longWait)
	case e.holder == nil || !quiet.After(at):
	case at.Before(j.now.UTC()):
		// Event time should have got there, but goes on by the clock only once the lanes are idle.
		wait = max(quiet.Sub(j.now.UTC()), time.Second)
		return fmt.Sprintf("%s, with a newer record or else in about %s", passes, roughly(wait)), wait
	case j.now.UTC().Sub(e.heard.UTC()) >= pause:
		longer := max(quiet.Sub(j.now.UTC()), time.Second)
		return fmt.Sprintf("in about %s if more records come and else in about %s, %s", roughly(wait), roughly(longer), passes), longer
	}
	return fmt.Sprintf("in about %s, %s", roughly(wait), passes), wait
}

// hasLongWindow reports whether some window emits less often than a user would wait.
func (j *Job) hasLongWindow() bool {
	return slices.ContainsFunc(j.Outline.schedule.Windows, func(s *windows.Scheme) bool {
		pane := s.Pane(0)
		return time.Duration(pane.End-pane.Start) > 5*longWait
	})
}

func (j *Job) earlierRows() string {
	if slices.ContainsFunc(j.Outline.schedule.Windows, func(s *windows.Scheme) bool { return s.Kind == windows.Tumbling }) {
		return "give it `grow`, or set `output.update`"
	}
	return "set `output.update`"
}

func spell(t record.Instant) string { return t.UTC().Format(time.RFC3339) }

// roughly spells a length of time in its two largest units.
func roughly(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = max(d, 0).Round(time.Second); {
	case d >= 2*day:
		return fmt.Sprintf("%dd%dh", d/day, d%day/time.Hour)
	case d >= time.Hour:
		return fmt.Sprintf("%dh%dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	return d.String()
}
