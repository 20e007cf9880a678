package task

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

const (
	// MaxOpenBatches is how many named batches a job takes at once.
	MaxOpenBatches = 1000
	// MaxSilence is how long a batch may hear nothing, and how long a live producer is remembered.
	MaxSilence = 24 * time.Hour
	// maxSpans bounds the gaps in the numbers of one part on one lane.
	maxSpans = 1000
)

// producerPrefix keeps live producers' names apart from batches'.
const producerPrefix = "@"

// admissions is what one lane knows of named batches. It remembers one after its last marker for as
// long as results are kept, to tell repeats from strays.
type admissions struct {
	lane, lanes int
	keep        time.Duration
	// waived is the last message that was stored when a replace went past lost input.
	waived wire.Sequence
	all    map[wire.BatchID]*wire.Admission
	open   int
	// waiting are those that have all their markers and lack numbered messages.
	waiting map[wire.BatchID]*wire.Admission
	// changed has the numbers of the parts that changed since the last commit.
	changed map[wire.BatchID][]int
	// changes is about how many spans the next commit has to carry.
	changes int
}

func newAdmissions(job *Job, lane int) admissions {
	return admissions{lane: lane, lanes: job.Lanes, keep: job.Graph.Output.Keep, waived: job.Cursor.Waived,
		all: map[wire.BatchID]*wire.Admission{}, waiting: map[wire.BatchID]*wire.Admission{}, changed: map[wire.BatchID][]int{}}
}

func isProducer(a *wire.Admission) bool { return strings.HasPrefix(string(a.Batch), producerPrefix) }

// settled reports whether the lane has said its last word on a batch.
func settled(a *wire.Admission) bool { return a.Ended && a.Expires != 0 }

func expired(a *wire.Admission, now record.Instant) bool { return settled(a) && now > a.Expires }

// find returns a batch as a message stored at the given time finds it, and opens it if need be.
func (as *admissions) find(batch wire.BatchID, stored record.Instant) *wire.Admission {
	a := as.all[batch]
	if a == nil || expired(a, stored) {
		a = &wire.Admission{Batch: batch, Heard: stored}
		as.all[batch] = a
		as.open++
		delete(as.changed, batch)
	}
	return a
}

func findPart(a *wire.Admission, number int) (int, bool) {
	return slices.BinarySearchFunc(a.Parts, number, func(p wire.Part, n int) int { return cmp.Compare(p.Number, n) })
}

func ensurePart(a *wire.Admission, number int) *wire.Part {
	i, found := findPart(a, number)
	if !found {
		a.Parts = slices.Insert(a.Parts, i, wire.Part{Number: number})
	}
	return &a.Parts[i]
}

// touch returns a part that is about to change.
func (as *admissions) touch(a *wire.Admission, number int, stored record.Instant) *wire.Part {
	part := ensurePart(a, number)
	a.Heard = max(a.Heard, stored)
	if !slices.Contains(as.changed[a.Batch], number) {
		as.changed[a.Batch] = append(as.changed[a.Batch], number)
		as.changes += 1 + len(part.Seen)
	}
	return part
}

// check returns why an open batch cannot go on after a message that says it has so many parts, if it cannot.
func (as *admissions) check(a *wire.Admission, of int) string {
	switch {
	case as.open > MaxOpenBatches && len(a.Parts) == 0:
		return "the job has 1,000 open batches, which is the limit"
	case of > 0 && a.Of > 0 && of != a.Of:
		return fmt.Sprintf("its senders disagree on whether it has %d parts or %d", min(of, a.Of), max(of, a.Of))
	}
	a.Of = max(a.Of, of)
	return ""
}

// mark notes a marker. What it makes of Expires depends on markers alone, even after a failure.
func (as *admissions) mark(a *wire.Admission, h *wire.Header, stored record.Instant) {
	if part := as.touch(a, max(h.Part.Number, 1), stored); !part.Marked && h.Abort == "" {
		part.Marked, part.Count, part.Signed = true, h.Count, h.Signed
		if as.lane == 0 {
			part.Balance -= h.Digest
		}
	}
	of := max(h.Part.Of, 1)
	allMarked := len(a.Parts) >= of && a.Parts[of-1].Number == of && !slices.ContainsFunc(a.Parts[:of], func(p wire.Part) bool { return !p.Marked })
	if a.Expires == 0 && (allMarked || h.Abort != "") {
		a.Expires = stored + record.Instant(as.keep)
	}
	as.track(a)
}

func (as *admissions) track(a *wire.Admission) {
	delete(as.waiting, a.Batch)
	if a.Expires != 0 && !a.Ended {
		as.waiting[a.Batch] = a
	}
}

// overdue returns the batches that still wait, though their IDs are free by now.
func (as *admissions) overdue(now record.Instant) (overdue []*wire.Admission) {
	for _, a := range as.waiting {
		if now > a.Expires {
			overdue = append(overdue, a)
		}
	}
	slices.SortFunc(overdue, func(a, b *wire.Admission) int { return cmp.Compare(a.Batch, b.Batch) })
	return overdue
}

// complete reports whether every part has its marker, and all that this lane is to get of it.
func (as *admissions) complete(a *wire.Admission) bool {
	return len(a.Parts) == a.Of && !slices.ContainsFunc(a.Parts, func(p wire.Part) bool {
		due := (p.Count + uint64(as.lanes-1-as.lane)) / uint64(as.lanes)
		return !p.Marked || due > 0 && (len(p.Seen) == 0 || p.Seen[0].From > 0 || p.Seen[0].To < due)
	})
}

func (as *admissions) end(a *wire.Admission, failure string, stored record.Instant) {
	as.touch(a, 1, stored)
	a.Ended, a.Failure = true, failure
	as.open--
	as.track(a)
}

func hasSeen(a *wire.Admission, part int, n uint64) bool {
	i, found := findPart(a, part)
	return found && slices.ContainsFunc(a.Parts[i].Seen, func(s wire.Span) bool { return s.From <= n && n < s.To })
}

// see adds a number that p has not seen, and reports whether its gaps are within the limit.
func see(p *wire.Part, n uint64) bool {
	i, _ := slices.BinarySearchFunc(p.Seen, n, func(s wire.Span, n uint64) int { return cmp.Compare(s.To, n) })
	switch {
	case i == len(p.Seen) || p.Seen[i].From > n+1:
		p.Seen = slices.Insert(p.Seen, i, wire.Span{From: n, To: n + 1})
	case p.Seen[i].From == n+1:
		p.Seen[i].From = n
	case i+1 < len(p.Seen) && p.Seen[i+1].From == n+1:
		p.Seen[i].To = p.Seen[i+1].To
		p.Seen = slices.Delete(p.Seen, i+1, i+2)
	default:
		p.Seen[i].To++
	}
	return len(p.Seen) <= maxSpans
}

// repeats notes a live producer's message, and reports whether it came before.
// Such a producer sends in order, so one span is all that is kept.
func (as *admissions) repeats(m *Message) bool {
	h, stored, prefix := &m.Header, m.Stored, producerPrefix
	if h.Producer == "" || !h.Numbered {
		return false
	}
	// Every lane must judge a marker alike, and only one of them sees the producer's records.
	if m.Marker {
		prefix += producerPrefix
	}
	a, part := as.find(wire.BatchID(prefix+h.Producer), stored), wire.InletOf(m.Subject)+1
	if !a.Ended {
		as.end(a, "", stored)
	}
	next := h.Seq + max(h.Records, 1)
	if hasSeen(a, part, next-1) {
		return true
	}
	p := as.touch(a, part, stored)
	p.Seen, p.Followed = []wire.Span{{To: next}}, m.Sequence > as.waived
	a.Expires = a.Heard + record.Instant(MaxSilence)
	if h.Records > 0 {
		// A file can be resumed for as long as its receipt is kept.
		a.Expires = max(a.Expires, after(a.Heard, as.keep))
	}
	return false
}

// recordsKnown returns how many records from a message's first on came before, where records are numbered.
func (as *admissions) recordsKnown(m *Message) uint64 {
	h := &m.Header
	if h.Records == 0 || !h.Numbered {
		return 0
	}
	p := as.partOf(h.Producer, m)
	if p == nil {
		return 0
	}
	return max(nextNumber(p), h.Seq) - h.Seq
}

// lacks reports whether records that a message's sender had stored before it have certainly not come.
func (as *admissions) lacks(m *Message) bool {
	acked := m.Header.After
	if m.Header.Sender == "" || acked.Producer == "" {
		return false
	}
	p := as.partOf(acked.Producer, m)
	return p != nil && p.Followed && nextNumber(p) < acked.Next
}

// partOf returns what the lane remembers of a live producer on a message's subject, or nil.
func (as *admissions) partOf(producer string, m *Message) *wire.Part {
	a := as.all[wire.BatchID(producerPrefix+producer)]
	if a == nil || expired(a, m.Stored) {
		return nil
	}
	i, found := findPart(a, wire.InletOf(m.Subject)+1)
	if !found {
		return nil
	}
	return &a.Parts[i]
}

// flush returns what changed since it was last called.
func (as *admissions) flush() (changed []wire.Admission) {
	for _, batch := range slices.Sorted(maps.Keys(as.changed)) {
		a := *as.all[batch]
		a.Parts = nil
		for _, number := range as.changed[batch] {
			part := *ensurePart(as.all[batch], number)
			part.Seen = slices.Clone(part.Seen)
			a.Parts = append(a.Parts, part)
		}
		changed = append(changed, a)
	}
	clear(as.changed)
	as.changes = 0
	return changed
}

// restore applies what flush or save returned.
func (as *admissions) restore(changed []wire.Admission) {
	for _, change := range changed {
		a := as.find(change.Batch, change.Heard)
		if change.Ended && !a.Ended {
			as.open--
		}
		a.Of, a.Heard, a.Ended, a.Expires, a.Failure = change.Of, change.Heard, change.Ended, change.Expires, change.Failure
		a.Inherited = change.Inherited
		as.track(a)
		for _, part := range change.Parts {
			part.Seen = slices.Clone(part.Seen)
			*ensurePart(a, part.Number) = part
		}
	}
}

// save forgets what has expired by now, and returns the rest.
func (as *admissions) save(now record.Instant) (all []wire.Admission) {
	maps.DeleteFunc(as.all, func(_ wire.BatchID, a *wire.Admission) bool { return expired(a, now) })
	for _, batch := range slices.Sorted(maps.Keys(as.all)) {
		all = append(all, *as.all[batch])
	}
	return all
}
