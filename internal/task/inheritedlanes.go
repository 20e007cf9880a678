package task

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// OpenBatch returns the first named batch that the lane has not said its last word on, if there is one.
func (l *Lane) OpenBatch() (first wire.BatchID) {
	for id, a := range l.admissions.all {
		if !isProducer(a) && !settled(a) && (first == "" || id < first) {
			first = id
		}
	}
	return first
}

// HandoverCheckpoint returns that from which the lanes of the next deployment start, however many
// they are. It has all that sealed lanes know of live producers and of batches, none of which is
// open. That deployment has the given format, and keeps results for keep.
func HandoverCheckpoint(lanes []*Lane, now record.Instant, format wire.Format, keep time.Duration) []byte {
	all := map[wire.BatchID]*wire.Admission{}
	// The next lanes read again the markers that only some of these have.
	first := slices.MinFunc(lanes, func(a, b *Lane) int { return cmp.Compare(a.position, b.position) })
	for _, l := range lanes {
		for id, a := range l.admissions.all {
			if l.epoch != first.epoch && strings.HasPrefix(string(id), producerPrefix+producerPrefix) {
				continue
			}
			if all[id] == nil {
				all[id] = &wire.Admission{Batch: id, Ended: true, Inherited: !isProducer(a)}
			}
			merged, expires := all[id], a.Expires
			switch {
			case isProducer(a):
			case settled(a):
				merged.Failure, expires = cmp.Or(merged.Failure, a.Failure), expires+record.Instant(keep-l.admissions.keep)
			default:
				merged.Failure, expires = wire.Replaced, now+record.Instant(keep)
			}
			merged.Heard, merged.Expires = max(merged.Heard, a.Heard), max(merged.Expires, expires)
			for _, part := range a.Parts {
				into := ensurePart(merged, part.Number)
				into.Count = max(into.Count, part.Count)
				if isProducer(a) && nextNumber(&part) > nextNumber(into) {
					into.Seen = part.Seen
				}
			}
		}
	}
	head := &wire.Checkpoint{Number: 1}
	for _, l := range lanes {
		for _, sender := range l.clock.Senders {
			sender.Watermark = record.Earliest
			head.LiveSenders = append(head.LiveSenders, sender)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(all)) {
		head.Admissions = append(head.Admissions, *all[id])
	}
	return wire.EncodeIn(format, head)
}

func nextNumber(p *wire.Part) uint64 {
	if len(p.Seen) == 0 {
		return 0
	}
	return p.Seen[len(p.Seen)-1].To
}

// repeatsInherited reports whether a numbered message is one that an earlier deployment has
// answered for. It may be on any lane, since their number may have changed.
func repeatsInherited(a *wire.Admission, part int, n uint64) bool {
	i, found := findPart(a, part)
	return a.Inherited && (a.Failure != "" || found && n < a.Parts[i].Count)
}
