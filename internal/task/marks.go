package task

import (
	"bytes"
	"slices"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
	"github.com/riffle/riffle/internal/wire"
)

// A row is partial if a replace has kept some of its records from it. The stage that makes it knows that from what it
// was handed, or from its seal. It tells later stages in its commit, and the rows that they make of it are partial too.

// partialField is the last field of such a result.
const partialField = "partial"

// marks is what a partition knows of partial rows.
type marks struct {
	// splits has one for each open epoch that has any. sent has what the next commit tells.
	splits, sent []wire.Split
	// cutting is set while the partition emits what a seal has cut short.
	cutting bool

	// These hold for one release. split is nil if none of its rows is partial.
	split    *wire.Split
	operator ops.Operator
	// regrouped is set if the stage's windows are not those of the stages before.
	regrouped bool
	// told is where the row at hand is told of, if it is partial.
	told *wire.Split
}

func splitOf(splits []wire.Split, epoch wire.Epoch) *wire.Split {
	if i := slices.IndexFunc(splits, func(s wire.Split) bool { return s.Epoch == epoch }); i >= 0 {
		return &splits[i]
	}
	return nil
}

// ensureSplit returns an epoch's, which is valid until the list grows.
func ensureSplit(splits *[]wire.Split, epoch wire.Epoch) *wire.Split {
	if splitOf(*splits, epoch) == nil {
		*splits = append(*splits, *wire.NewSplit(epoch))
	}
	return splitOf(*splits, epoch)
}

func (p *Partition) noteSplits(e *Entry) {
	m := &p.marks
	m.splits = slices.DeleteFunc(m.splits, func(s wire.Split) bool { return s.Epoch < p.epoch })
	for _, told := range e.Splits {
		if own := splitOf(m.splits, told.Epoch); own == nil || !own.Untimed {
			told.Missed = record.Earliest
		}
		if told.Tainted || told.Missed != record.Earliest {
			ensureSplit(&m.splits, told.Epoch).Add(&told)
		}
	}
}

// flush returns what a commit tells.
func (m *marks) flush() []wire.Split {
	sent := m.sent
	for _, own := range m.splits {
		if own.Untimed {
			ensureSplit(&sent, own.Epoch).Missed = own.Missed
		}
	}
	m.sent, m.told = nil, nil
	return sent
}

// beginMarks reports whether any row of a release may be partial. held is the watermark that the stage has passed on.
func (p *Partition) beginMarks(out *outbox, operator ops.Operator, held record.Instant) bool {
	m := &p.marks
	m.split, m.operator, m.told = nil, operator, nil
	if !out.batch.Live() {
		return false
	}
	epoch := out.batch.Epoch()
	out.context.EncodeRow, m.split = nil, splitOf(m.splits, epoch)
	switch {
	case m.cutting && m.split == nil:
		m.split = wire.NewSplit(epoch)
	case m.split == nil:
		return false
	case !m.cutting && epoch == p.epoch && p.isPast(m.split, held):
		m.split = nil
		return false
	}
	m.regrouped = false
	for _, sender := range p.job.Graph.Senders(p.reader.Stage) {
		m.regrouped = m.regrouped || sender.NewWindows
	}
	return true
}

// isPast reports whether the rows that follow a watermark are too late to be split.
func (p *Partition) isPast(s *wire.Split, held record.Instant) bool {
	switch window := p.stage.Window(); {
	case window.Windowed():
		return window.Scheme.Kind != windows.Sessions && window.Scheme.OpenSince(held) > slices.Max(append([]record.Instant{s.Missed, s.Time, s.Start}, s.Strays...))
	case p.stage.Streams():
		return held > max(s.Time, p.unmatchedThrough(s)) || p.stage.ByArrival()
	}
	return false
}

// unmatchedThrough returns the time up to which a record of a join may have had its match before the cut.
func (p *Partition) unmatchedThrough(s *wire.Split) record.Instant {
	join, joins := p.stage.Reducer.(*ops.TimedJoin)
	if !joins || s.Missed == record.Earliest || join.From == -ops.Forever {
		return record.Earliest
	}
	if join.AsOf {
		return ops.Shifted(s.Missed, -join.From)
	}
	return ops.Shifted(s.Missed, max(-join.From, join.To))
}

// mark takes the row that an operator has emitted with a key, before the steps that follow it.
func (p *Partition) mark(out *outbox, row []record.Value, key []byte) {
	m := &p.marks
	if m.split == nil {
		return
	}
	start, time, partial := p.judge(row, key)
	out.context.EncodeRow, m.told = nil, nil
	if partial {
		out.context.EncodeRow, m.told = appendPartial, ensureSplit(&m.sent, m.split.Epoch)
		m.told.Tainted, m.told.Start, m.told.Time = true, max(m.told.Start, start), max(m.told.Time, time)
	}
}

// noteTime takes one that a `time` step has given the row at hand.
func (m *marks) noteTime(t record.Instant) {
	if m.told != nil {
		m.told.Time = max(m.told.Time, t)
	}
}

// judge reports whether a row is partial, with the start of its window and its time, as far as it has those.
func (p *Partition) judge(row []record.Value, key []byte) (start, time record.Instant, partial bool) {
	m, prefix, streams := &p.marks, p.stage.Window(), p.stage.Streams()
	start, time = record.Earliest, record.Earliest
	if prefix.Windowed() {
		w := windows.Window{Start: row[prefix.Start].Instant(), End: row[prefix.End].Instant()}
		start, time, partial = w.Start, w.End-1, m.splitsWindow(w, prefix.Scheme)
	} else if !streams {
		partial = true
	}
	if !streams {
		return start, time, partial || m.cutting
	}
	unmatched := ops.EmitsUnmatched(m.operator)
	if p.stage.Sequence.Pace == windows.ByTime {
		time = record.ReadInstant(key) - 1
		partial = partial || !prefix.Windowed() && (time <= m.split.Time || unmatched && time <= p.unmatchedThrough(m.split))
	}
	return start, time, partial || unmatched && m.cutting
}

func (m *marks) splitsWindow(w windows.Window, scheme *windows.Scheme) bool {
	s, from := m.split, w.Start
	if scheme.Kind == windows.Sessions {
		// A record less than a gap before it would have been in it.
		from -= scheme.Gap() - 1
	}
	if m.regrouped && w.Start <= s.Time || !m.regrouped && w.Start <= s.Start {
		return true
	}
	return from <= s.Missed || slices.ContainsFunc(s.Strays, func(t record.Instant) bool { return from <= t && t < w.End })
}

// appendPartial is the record.RowEncoder of a partial result. Its mark takes the place of a field of that name.
func appendPartial(dst []byte, shape *record.Shape, row []record.Value) []byte {
	start := len(dst)
	dst = shape.AppendJSON(dst, row)
	if bytes.Contains(dst[start:], []byte(`"`+partialField+`":`)) {
		whole, _ := record.Decode(record.Borrow(shape.AppendObject(nil, row)))
		var others []byte
		for name, v := range whole.Fields() {
			if name != partialField {
				others = record.Append(record.AppendName(others, name), v)
			}
		}
		dst = record.AppendJSON(dst[:start], record.ObjectOf(record.Borrow(others)))
	}
	if dst = dst[:len(dst)-1]; len(dst) > start+1 {
		dst = append(dst, ',')
	}
	return append(dst, `"`+partialField+`":true}`+"\n"...)
}
