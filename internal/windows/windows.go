// Package windows assigns event times to windows.
//
// A window holds its start and not its end. Assignment is a pure function of the time.
package windows

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/record"
)

// MaxPerRecord is how many windows may hold one record.
const MaxPerRecord = 10_000

// Window is a span of event time.
type Window struct{ Start, End record.Instant }

// KeyBytes is the size of what AppendKey writes.
const KeyBytes = 2 * record.InstantBytes

// AppendKey writes w so that windows sort by end, then start.
func (w Window) AppendKey(dst []byte) []byte {
	return record.AppendInstant(record.AppendInstant(dst, w.End), w.Start)
}

// FromKey reads the window that key starts with.
func FromKey(key []byte) Window {
	return Window{End: record.ReadInstant(key), Start: record.ReadInstant(key[record.InstantBytes:])}
}

// ClosedBelow returns the key below which lie all windows that a watermark has closed.
func ClosedBelow(watermark record.Instant) []byte { return record.AppendInstant(nil, watermark+1) }

// Kind tells the ways of windowing apart.
type Kind uint8

// The kinds of window.
const (
	// Tumbling windows follow one another.
	Tumbling Kind = iota
	// Hopping windows start at every step and overlap.
	Hopping
	// Growing windows share a start and end at every step, until they reach their size.
	Growing
	// Sessions last until their key has been quiet for a gap.
	Sessions
)

// Scheme is one way to divide time into windows. It is immutable.
//
// Windows that overlap are made of panes, which do not. A record is added to its pane alone, so
// its cost does not grow with the overlap.
type Scheme struct {
	Kind Kind
	size Length
	// outer has the windows' starts, and inner the panes of growing windows.
	outer, inner grid
	// hops is how many cells of outer a hopping window spans, where cells differ in length.
	hops int
	// zone is that in which rows show the bounds, or nil for UTC. The grids may do without it.
	zone *time.Location
}

// NewTumbling returns windows of one size, on the clock of zone or, if that is nil, of UTC.
func NewTumbling(size Length, zone *time.Location) (*Scheme, error) {
	if size.IsZero() {
		return nil, errors.New("a window must be longer than zero")
	}
	return new(tumbling(size, zone)), nil
}

func tumbling(size Length, zone *time.Location) Scheme {
	if zone == time.UTC {
		zone = nil
	}
	outer := grid{step: size, zone: zone}
	if size.Weeks {
		outer.origin = firstMonday
	}
	return Scheme{size: size, outer: outer, zone: zone}
}

// Truncate returns the start of the tumbling window that holds t, as rows show it, and whether that
// window fits. size must not be zero.
func Truncate(t record.Instant, size Length, zone *time.Location) (record.Value, bool) {
	s := tumbling(size, zone)
	if !s.Fits(t) {
		return record.Value{}, false
	}
	return s.Value(s.outer.cell(t).Start), true
}

// NewHopping returns windows of one size that start at every step.
func NewHopping(size, every Length, zone *time.Location) (*Scheme, error) {
	s, err := NewTumbling(every, zone)
	if err != nil || size == every {
		return s, err
	}
	s.Kind, s.size = Hopping, size
	if err := checkStep("every", size, every); err != nil {
		return nil, err
	}
	if s.outer.zone == nil && size.Months == 0 {
		return s, nil
	}
	if s.hops = timesInto(size, every); s.hops > 0 {
		return s, nil
	}
	if size.Months > 0 || every.Months > 0 {
		return nil, fmt.Errorf("with months, size must be a multiple of every, and %s is none of %s", size, every)
	}
	// Steps such as 7m fall on other readings each day, so they have no clock to follow.
	if every.Duration < day && day%every.Duration != 0 {
		s.outer.zone = nil
		return s, nil
	}
	even, ok := s.outer.even()
	if !ok {
		return nil, fmt.Errorf("the clocks of %s change, so size must be a multiple of every, and %s is none of %s; or give the window `zone: UTC`", zone, size, every)
	}
	s.outer = even
	return s, nil
}

// NewGrowing returns windows that grow step by step to a size.
func NewGrowing(size, grow Length, zone *time.Location) (*Scheme, error) {
	s, err := NewTumbling(size, zone)
	if err != nil || size == grow {
		return s, err
	}
	if err := checkStep("grow", size, grow); err != nil {
		return nil, err
	}
	if timesInto(size, grow) == 0 && (size.Months == 0 || timesInto(Length{Duration: day}, grow) == 0) {
		return nil, fmt.Errorf("size must be a multiple of grow, and %s is none of %s", size, grow)
	}
	s.Kind, s.inner = Growing, grid{step: grow, origin: s.outer.origin, zone: s.outer.zone}
	return s, nil
}

// NewSessions returns sessions of records less than gap apart. Their panes are a gap long, so
// all of a key's records in one pane belong to one session. Only their bounds are shown in zone.
func NewSessions(gap Length, zone *time.Location) (*Scheme, error) {
	if gap.Duration == 0 {
		return nil, errors.New("a gap must be longer than zero, and cannot be in months")
	}
	s := tumbling(gap, zone)
	s.Kind, s.outer = Sessions, grid{step: gap}
	return &s, nil
}

// Moved returns windows that start so much later on the clock.
func (s *Scheme) Moved(offset time.Duration) (*Scheme, error) {
	switch {
	case offset == 0:
		return s, nil
	case s.Kind == Sessions:
		return nil, errors.New("a session starts with its first record, so it can have no offset")
	case record.Instant(offset.Abs()) >= s.size.Longest():
		return nil, errors.New("offset must be shorter than size")
	}
	moved := *s
	moved.outer.offset, moved.inner.offset = record.Instant(offset), record.Instant(offset)
	return &moved, nil
}

func checkStep(key string, size, step Length) error {
	switch {
	case step.IsZero() || step.Longest() > size.Longest():
		return fmt.Errorf("%s must be longer than zero and no longer than size", key)
	case (size.Longest()-1)/step.Longest() >= MaxPerRecord:
		return fmt.Errorf("a record would be in more windows than the limit of 10,000; make %s longer or size shorter", key)
	}
	return nil
}

// timesInto returns how many steps make exactly size, or 0.
func timesInto(size, step Length) int {
	if (size.Months == 0) != (step.Months == 0) || size.Longest()%step.Longest() != 0 {
		return 0
	}
	return int(size.Longest() / step.Longest())
}

// Longest returns the most time that the length can take, on a clock that never changes.
func (l Length) Longest() record.Instant {
	return record.Instant(l.Duration + time.Duration(l.Months)*31*day)
}

// Overlaps reports whether a record can be in several windows.
func (k Kind) Overlaps() bool { return k == Hopping || k == Growing }

// Size returns the most time that a window takes, on a clock that never changes.
func (s *Scheme) Size() record.Instant { return s.size.Longest() }

// Gap returns the silence that ends a session.
func (s *Scheme) Gap() record.Instant { return s.size.Longest() }

// Fits reports whether t's windows lie within the times that Riffle can hold.
func (s *Scheme) Fits(t record.Instant) bool {
	margin := 2*s.size.Longest() + max(s.outer.offset, -s.outer.offset) + record.Instant(week)
	return record.Earliest+margin < t && t < record.Latest-margin
}

// Pane returns the span around t in which no window starts or ends.
func (s *Scheme) Pane(t record.Instant) Window {
	switch {
	case s.Kind == Growing:
		return s.inner.cell(t)
	case s.Kind == Hopping && s.hops == 0:
		starts := s.outer.cell(t)
		end := s.First(t).End
		return Window{max(starts.Start, end-s.outer.step.Longest()), min(starts.End, end)}
	}
	return s.outer.cell(t)
}

// Closes returns the watermark from which on a record at t, in the given pane, is late.
func (s *Scheme) Closes(t record.Instant, pane Window) record.Instant {
	switch {
	case s.Kind == Sessions:
		return t + 1
	case s.Kind == Hopping && s.hops == 0:
		return s.First(t).End
	}
	return pane.End
}

// First returns the window that ends first among those that hold t. Sessions have none.
func (s *Scheme) First(t record.Instant) Window {
	switch {
	case s.Kind == Growing:
		return Window{s.outer.cell(t).Start, s.inner.cell(t).End}
	case s.Kind == Hopping && s.hops == 0:
		start := s.outer.cell(t - s.size.Longest()).End
		return Window{start, start + s.size.Longest()}
	}
	w := s.outer.cell(t)
	for range s.hops - 1 {
		w.Start = s.outer.cell(w.Start - 1).Start
	}
	return w
}

// OpenSince returns the earliest time in any window that a watermark has not closed. Of sessions it knows only the open pane.
func (s *Scheme) OpenSince(watermark record.Instant) record.Instant {
	switch {
	case !s.Fits(watermark):
		return watermark
	case s.Kind == Sessions:
		return s.Pane(watermark).Start
	}
	return s.First(watermark).Start
}

// Covers reports whether some length has passed from the end of one window to that of another. Days and months go by the clock, as the windows do.
func (s *Scheme) Covers(from, to record.Instant, length Length) bool {
	if length.Months == 0 && length.Duration%day != 0 {
		return to.UTC().Sub(from.UTC()) >= length.Duration
	}
	// An offset may have moved the ends to a day that not every month has.
	reading := func(t record.Instant) time.Time {
		_, seconds := t.UTC().In(cmp.Or(s.zone, time.UTC)).Zone()
		return t.UTC().Add(time.Duration(seconds)*time.Second - time.Duration(s.outer.offset))
	}
	// A clock that has jumped at that end shows more than it was due at.
	start := slices.MinFunc([]time.Time{reading(from), reading(from - 1).Add(1)}, time.Time.Compare)
	due := start.AddDate(0, length.Months, 0)
	if due.Day() != start.Day() {
		due = due.AddDate(0, 0, -due.Day())
	}
	return !reading(to).Before(due.Add(length.Duration))
}

// After returns the window that ends next after w.
func (s *Scheme) After(w Window) Window {
	if s.hops > 0 {
		return Window{s.outer.cell(w.Start).End, s.outer.cell(w.End).End}
	}
	return s.First(w.End)
}

// All ranges over the windows that hold t.
func (s *Scheme) All(t record.Instant) iter.Seq[Window] {
	return func(yield func(Window) bool) {
		for w := s.First(t); w.Start <= t && yield(w); {
			w = s.After(w)
		}
	}
}

// LastEnd returns a time by which every window that holds t, or an earlier time, has ended.
func (s *Scheme) LastEnd(t record.Instant) record.Instant {
	switch {
	case !s.Fits(t):
		return t
	case s.Kind == Sessions:
		return t + s.Gap()
	case s.Kind == Hopping && s.hops == 0:
		return s.outer.cell(t).Start + s.size.Longest()
	}
	end := s.outer.cell(t).End
	for range s.hops - 1 {
		end = s.outer.cell(end).End
	}
	return end
}

// Crosses reports whether a window ends as the watermark moves from one time to a later one.
// For sessions it says no, since any time may end one.
func (s *Scheme) Crosses(from, to record.Instant) bool {
	if s.Kind == Sessions || to <= from {
		return false
	}
	return !s.Fits(from) || s.Closes(from, s.Pane(from)) <= to
}

// MayClose is Crosses, but says yes for sessions whenever the watermark moves.
func (s *Scheme) MayClose(from, to record.Instant) bool {
	return s.Kind == Sessions && to > from || s.Crosses(from, to)
}

// Value returns a window's start or end as rows show it: in the window's zone.
func (s *Scheme) Value(t record.Instant) record.Value {
	if s.zone == nil {
		return record.TimeOf(t)
	}
	return record.TimeIn(t, s.zone)
}

func (s *Scheme) String() string {
	text := s.size.String()
	switch s.Kind {
	case Hopping:
		text += " every " + s.outer.step.String()
	case Growing:
		text += " growing by " + s.inner.step.String()
	case Sessions:
		text = "sessions with a gap of " + text
	}
	if s.outer.offset != 0 {
		text += " moved by " + time.Duration(s.outer.offset).String()
	}
	if s.zone != nil {
		text += " in " + s.zone.String()
	}
	return text
}
