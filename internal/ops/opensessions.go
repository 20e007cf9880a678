package ops

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/riffle/riffle/internal/agg"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// openSessions keeps the sessions of an aggregate in a keyed table, until a watermark ends them.
//
// A pane's entries wait in timers until the watermark has passed its first record, so they are taken in order of time, and
// a group has one open session at most. That has the group's key, and a timer at its end. The members of its series are in numbered chunks.
type openSessions struct {
	table        *state.Keyed
	aggregate    *Aggregate
	host         Host
	accumulators []agg.Accumulator
	// noPartials are those of no records.
	noPartials                []byte
	state, key, timer, buffer []byte
	// closed has entries for the store of the operator.
	closed SortBuffer
}

// A timer's key has one of these, and then the group. A pane that is due with a session's end still belongs to it.
const (
	paneTimer byte = iota
	endTimer
)

// sessionPart is some of a session. In a timer it has members, and under its group's key it has the counts of their chunks.
type sessionPart struct {
	first, last record.Instant
	// chunkBytes is the size of all chunks, and foldedBytes what that was when they last had no repeats.
	chunks, chunkBytes, foldedBytes int64
	partials                        []byte
	// members has the rest of each one's key after its group's, and its value.
	members []byte
}

func (p *sessionPart) append(dst []byte) []byte {
	dst = binary.AppendUvarint(record.AppendInstant(dst, p.first), uint64(p.last-p.first))
	dst = binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(dst, uint64(p.chunks)), uint64(p.chunkBytes)), uint64(p.foldedBytes))
	return append(state.AppendSized(dst, p.partials), p.members...)
}

func readSessionPart(src []byte) (p sessionPart) {
	length, rest := state.CutCount(src[record.InstantBytes:])
	p.first = record.ReadInstant(src)
	p.last = p.first + record.Instant(length)
	p.chunks, rest = state.CutCount(rest)
	p.chunkBytes, rest = state.CutCount(rest)
	p.foldedBytes, rest = state.CutCount(rest)
	p.partials, p.members = state.CutSized(rest)
	return p
}

func newOpenSessions(a *Aggregate, host Host) *openSessions {
	return &openSessions{table: state.NewKeyed(host.Memory, host.BlockBytes), aggregate: a, host: host, accumulators: a.newAccumulators(),
		noPartials: a.emptyPartials(), closed: SortBuffer{Group: NoGroup}}
}

// eachChunk takes the members of r's group, and calls take at least once.
func (s *openSessions) eachChunk(r *groupReader, take func(members []byte)) {
	var members []byte
	for r.in.Under(r.group) {
		if len(members) >= s.host.BlockBytes {
			take(members)
			members = members[:0]
		}
		members = state.AppendSized(members, r.in.Key()[len(r.group):])
		if r.atPack() {
			members = state.AppendSized(members, r.in.Value())
			r.in.Next()
		} else {
			var count [binary.MaxVarintLen64]byte
			members = state.AppendSized(members, binary.AppendUvarint(count[:0], uint64(r.nextMember())))
		}
	}
	take(members)
}

// schedule takes the entries of some panes.
func (s *openSessions) schedule(in *state.Merge) error {
	for r := (groupReader{in: in, accumulators: s.accumulators}); r.nextGroup(); {
		s.state = appendPartials(s.state[:0], r.accumulators)
		part := sessionPart{first: r.time(SessionStart), last: r.time(SessionEnd), partials: s.state}
		s.key = append(append(s.key[:0], paneTimer), r.group[:len(r.group)-paneSuffixBytes]...)
		s.eachChunk(&r, func(members []byte) {
			part.members = members
			s.timer = part.append(s.timer[:0])
			s.table.SetTimer(part.first+1, s.key, s.timer)
			part.partials = s.noPartials
		})
	}
	return in.Err()
}

// close moves the sessions that end by a watermark into a store. At record.Latest it moves all that the table has.
func (s *openSessions) close(watermark record.Instant, into *state.Store) error {
	for s.table.TimerIsDue(watermark) {
		var err error
		if due, key, value := s.table.NextTimer(); key[0] == paneTimer {
			err = s.extend(key[1:], readSessionPart(value))
		} else {
			err = s.end(due, key[1:], into)
		}
		if err != nil {
			return err
		}
	}
	if watermark != record.Latest {
		s.table.FinishTimers(watermark)
	}
	return s.flush(into)
}

func (s *openSessions) chunkKey(group []byte, number int64) []byte {
	s.key = appendCount(append(append(s.key[:0], group...), recordEntry), number)
	return s.key
}

func (s *openSessions) awaitEnd(group []byte, last record.Instant) {
	s.key = append(append(s.key[:0], endTimer), group...)
	s.table.SetTimer(last+s.aggregate.Prefix.Scheme.Gap(), s.key, nil)
}

// extend adds a part to its group's open session, or opens one.
func (s *openSessions) extend(group []byte, part sessionPart) (err error) {
	whole, members := part, part.members
	var found bool
	if s.state, found = s.table.Get(s.state[:0], group); found {
		whole = readSessionPart(s.state)
		own, other := whole.partials, part.partials
		for _, a := range s.accumulators {
			a.Reset()
			a.Grow()
			own, other = a.Merge(0, own), a.Merge(0, other)
		}
		whole.first, whole.last, whole.partials = min(whole.first, part.first), max(whole.last, part.last), appendPartials(nil, s.accumulators)
	} else {
		s.table.Counts.Keys++
		s.countStart(part.first, 1)
		s.awaitEnd(group, part.last)
	}
	whole.members = nil
	s.addChunk(group, &whole, members)
	const leastBytes = 256
	if whole.chunks > 1 && whole.chunkBytes > 2*whole.foldedBytes+leastBytes {
		err = s.fold(group, &whole)
	}
	s.timer = whole.append(s.timer[:0])
	s.table.Put(group, s.timer, found)
	return err
}

func (s *openSessions) addChunk(group []byte, whole *sessionPart, members []byte) {
	if len(members) > 0 {
		s.table.Put(s.chunkKey(group, whole.chunks), members, false)
		whole.chunks, whole.chunkBytes = whole.chunks+1, whole.chunkBytes+int64(len(members))
	}
}

// fold merges the members that a session's chunks repeat. It is done whenever those have doubled.
func (s *openSessions) fold(group []byte, whole *sessionPart) error {
	all, entries := s.host.newStore(s.aggregate), &SortBuffer{Group: NoGroup}
	defer all.Close()
	err := s.takeChunks(group, whole, group, entries, all)
	if err = cmp.Or(err, s.flushBuffer(entries, all)); err != nil {
		return err
	}
	r := groupReader{in: all.Drain(nil), accumulators: s.accumulators}
	whole.chunks, whole.chunkBytes = 0, 0
	if r.nextGroup() {
		s.eachChunk(&r, func(members []byte) { s.addChunk(group, whole, members) })
	}
	whole.foldedBytes = whole.chunkBytes
	return r.in.Err()
}

// takeChunks moves a session's members out of the table, as those of a group with the given key.
func (s *openSessions) takeChunks(group []byte, whole *sessionPart, key []byte, entries *SortBuffer, into *state.Store) error {
	member := slices.Clone(key)
	for number := range whole.chunks {
		s.buffer, _ = s.table.Get(s.buffer[:0], s.chunkKey(group, number))
		s.table.Delete(s.key)
		// In any run, a series comes after its group.
		entries.Entries.Add(key, s.noPartials)
		for rest := s.buffer; len(rest) > 0; {
			var own, value []byte
			own, rest = state.CutSized(rest)
			value, rest = state.CutSized(rest)
			member = append(member[:len(key)], own...)
			entries.Entries.Add(member, value)
		}
		if err := s.flushIfLarge(entries, into); err != nil {
			return err
		}
	}
	return nil
}

// end takes a session's timer, which is set again if the session has gone on.
func (s *openSessions) end(due record.Instant, group []byte, into *state.Store) error {
	s.state, _ = s.table.Get(s.state[:0], group)
	whole, scheme := readSessionPart(s.state), s.aggregate.Prefix.Scheme
	if whole.last+scheme.Gap() > due {
		s.awaitEnd(group, whole.last)
		return nil
	}
	s.table.Delete(group)
	s.table.Counts.Keys--
	s.countStart(whole.first, -1)
	s.timer = record.AppendInstant(append(s.timer[:0], group...), scheme.Pane(whole.first).End)
	s.closed.Entries.Add(s.timer, whole.partials)
	if err := s.takeChunks(group, &whole, s.timer, &s.closed, into); err != nil {
		return err
	}
	return s.flushIfLarge(&s.closed, into)
}

func (s *openSessions) flush(into *state.Store) error { return s.flushBuffer(&s.closed, into) }

func (s *openSessions) flushIfLarge(entries *SortBuffer, into *state.Store) error {
	const mostBlocks = 8
	if entries.Entries.Bytes() < mostBlocks*s.host.BlockBytes {
		return nil
	}
	return s.flushBuffer(entries, into)
}

func (s *openSessions) flushBuffer(entries *SortBuffer, into *state.Store) error {
	if entries.Entries.Len() == 0 {
		return nil
	}
	route := NewRouter(1, s.host.BlockBytes)
	entries.Flush(route)
	return into.Add(fromItself, route.Runs()[0])
}
