package ops

import (
	"bytes"
	"unsafe"

	"github.com/riffle/riffle/internal/agg"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// slidingSeries holds an Aggregate's window so that the next one costs only the values that enter and leave.
// The series are multisets, which cannot spill. The partials, which cannot be taken away, stay in panes.
type slidingSeries struct {
	aggregate *Aggregate
	partials  paneQueue
	// series is keyed by the group without its window, and then the series' index. None is empty.
	series   map[string]*seriesValues
	bytes    int
	reserved state.Reservation
	scratch  []byte
}

// seriesValues is one series of one group.
type seriesValues struct {
	values state.Multiset
	// watched is set if two spellings of a number are to be noted. Then respelled has the shortest spelling of
	// each distinct value that has another, and twins counts the values that would go if all had their shortest.
	watched   bool
	respelled state.Multiset
	twins     int
}

func newSlidingSeries(a *Aggregate, host Host) *slidingSeries {
	return &slidingSeries{aggregate: a, partials: newPaneQueue(a, a.Prefix.Scheme, host),
		series: map[string]*seriesValues{}, reserved: state.NewReservation(host.Memory)}
}

// add takes the next pane. If that does not fit in memory, or after an error, only close may be called.
func (s *slidingSeries) add(p *pane) (fits bool, err error) {
	err = s.partials.push(p.Window, p.read(), func(in *state.Merge, out *state.Writer) { fits = s.apply(in, 1, out.Add) })
	return fits, err
}

// remove takes away the first panes, which are those before start.
func (s *slidingSeries) remove(leaving []pane, start record.Instant) error {
	for i := range leaving {
		in := leaving[i].read()
		s.apply(in, -1, func(_, _ []byte) {})
		if in.Err() != nil {
			return in.Err()
		}
	}
	s.partials.dropBefore(start)
	return nil
}

// apply adds the values of a pane, or takes them away if sign is -1, and hands each group's own entry to partials.
// It reports whether all fit in memory, as taking away always does.
func (s *slidingSeries) apply(in *state.Merge, sign int64, partials func(key, value []byte)) bool {
	var key []byte
	for in.Valid() {
		key = append(key[:0], in.Key()...)
		partials(key, in.Value())
		in.Next()
		for group := len(key); in.Under(key[:group]); {
			key = append(key[:group], in.Key()[group])
			if !s.applySeries(in, key, sign) {
				return false
			}
		}
	}
	return true
}

// applySeries is apply for the entries under the key of one group and series.
func (s *slidingSeries) applySeries(in *state.Merge, key []byte, sign int64) bool {
	const mapEntryBytes = 48
	name := key[windows.KeyBytes:]
	emptyBytes := mapEntryBytes + len(name) + int(unsafe.Sizeof(seriesValues{}))
	series := s.series[string(name)]
	if series == nil {
		_, watched := s.aggregate.SeriesChecks[int(key[len(key)-1])]
		series = &seriesValues{watched: watched}
		s.series[string(name)] = series
		s.bytes += emptyBytes
	}
	otherBytes := s.bytes - series.bytes()
	for ; in.Under(key); in.Next() {
		series.add(in.Key()[len(key):], sign*int64(uvarint(in.Value())), &s.scratch)
		s.bytes = otherBytes + series.bytes()
		if !s.reserved.Resize(s.bytes) {
			return false
		}
	}
	if series.values.Total() == 0 {
		delete(s.series, string(name))
		s.bytes = otherBytes - emptyBytes
	}
	return true
}

func (v *seriesValues) add(value []byte, change int64, scratch *[]byte) {
	switch count := v.values.Add(value, change); {
	case !v.watched:
	case count == change:
		v.countSpelling(value, 1, scratch)
	case count == 0:
		v.countSpelling(value, -1, scratch)
	}
}

// countSpelling takes a value that has just come for the first time or, if sign is -1, gone for the last.
func (v *seriesValues) countSpelling(value []byte, sign int, scratch *[]byte) {
	shortest := byValue(value, 0, scratch)
	var hasTwin bool
	if bytes.Equal(shortest, value) {
		hasTwin = v.respelled.Count(shortest) > 0
	} else {
		others := v.respelled.Add(shortest, int64(sign)) - int64(max(sign, 0))
		hasTwin = others > 0 || v.values.Count(shortest) > 0
	}
	if hasTwin {
		v.twins += sign
	}
}

func (v *seriesValues) bytes() int { return v.values.Bytes() + v.respelled.Bytes() }

func (s *slidingSeries) emit(w windows.Window, env *expr.Env, emit Emit) error {
	in, err := s.partials.read(w)
	if err != nil {
		return err
	}
	s.aggregate.emitGroups(&groupReader{in: in, accumulators: s.aggregate.newAccumulators(), sliding: s}, env, emit)
	return in.Err()
}

// read gives a group's series to the accumulators of the aggregate's calls.
func (s *slidingSeries) read(group []byte, accumulators []agg.Accumulator, env *expr.Env) {
	for i, call := range s.aggregate.Calls {
		if call.Series == NoSeries {
			continue
		}
		s.scratch = append(append(s.scratch[:0], group[windows.KeyBytes:]...), byte(call.Series))
		series := s.series[string(s.scratch)]
		if series == nil {
			continue
		}
		accumulators[i].ReadAll(&series.values)
		if series.twins > 0 {
			env.Findings[s.aggregate.SeriesChecks[call.Series]].Seen |= expr.SawTwoSpellings
		}
	}
}

func (s *slidingSeries) close() {
	s.partials.dropBefore(record.Latest)
	s.reserved.Resize(0)
}
