package ops

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// CarriedValue says where a record of an earlier job has one of the values that come through a step.
type CarriedValue struct {
	// From is its place among the values that the record has, or negative if it lacks it.
	From int
	// Field, unless it is empty, names it within the object in that place.
	Field string
}

// tableLayout says how the keys of a step's table start: with a group, of a prefix and so many values.
type tableLayout struct {
	prefix KeyPrefix
	values int
	// byValue is set if groups that differ only in spellings meet.
	byValue bool
	// timerAt is where a timer's key has the group.
	timerAt int
	scratch []byte
}

func tableLayoutOf(step Reducer) (*tableLayout, error) {
	switch step := step.(type) {
	case *Aggregate:
		prefix := NoPrefix()
		prefix.Output = step.Prefix.Output
		return &tableLayout{prefix: prefix, values: len(step.By), byValue: true, timerAt: 1}, nil
	case *Dedupe:
		return &tableLayout{prefix: step.Prefix, values: len(step.By), byValue: true}, nil
	case *Running:
		return &tableLayout{prefix: step.Prefix, values: len(step.Aggregate.By), byValue: true}, nil
	case *SessionRecords:
		return &tableLayout{prefix: step.Prefix, values: len(step.By), byValue: true}, nil
	case *EmptyWindows:
		return &tableLayout{prefix: step.Prefix, values: len(step.Aggregate.Keys)}, nil
	case *TimedJoin:
		return &tableLayout{prefix: step.Prefix, values: len(step.Join.Key)}, nil
	}
	return nil, fmt.Errorf("the table of a %T cannot be dealt out", step)
}

// cut returns the group that a key starts with, and what picks its partition, which is valid until the next call.
func (l *tableLayout) cut(key []byte) (group, route []byte) {
	group = key[:l.prefix.length(key, l.values)]
	if l.byValue {
		return group, l.prefix.valueGroup(group, &l.scratch)
	}
	return group, group
}

// tablesFor returns those of Into, which are about to get the keys of another.
func (d *Dealer) tablesFor(from *state.Keyed) (tables []*state.Keyed) {
	for _, operator := range d.Into {
		table := operator.(TableOperator).Table()
		// That count only spares work while it is 0.
		table.Counts.Respelled += from.Counts.Respelled
		tables = append(tables, table)
	}
	return tables
}

func (d *Dealer) dealTable(from *state.Keyed) error {
	layout, err := tableLayoutOf(d.To)
	if err != nil {
		return err
	}
	tables := d.tablesFor(from)
	sessions, _ := d.To.(*Aggregate)
	from.Deal(tables, func(key, value []byte) (int, []byte) {
		if bytes.HasPrefix(key, []byte(notesKey)) {
			if sessions != nil || d.hasTableNotes {
				return state.NoTable, nil
			}
			d.hasTableNotes = true
			return state.AllTables, value
		}
		group, route := layout.cut(key)
		to := PartitionOf(route, len(tables))
		if len(group) == len(key) {
			tables[to].Counts.Keys++
			if sessions != nil && sessions.HoldsStarts {
				d.countStart(to, sessions.Prefix.Scheme.Pane(readSessionPart(value).first).Start)
			}
		}
		return to, value
	}, func(key []byte) int {
		_, route := layout.cut(key[layout.timerAt:])
		return PartitionOf(route, len(tables))
	})
	return nil
}

// sessionStarts counts open sessions by the pane in which they began.
type sessionStarts map[record.Instant]uint64

func (d *Dealer) countStart(partition int, pane record.Instant) {
	for len(d.starts) <= partition {
		d.starts = append(d.starts, sessionStarts{})
	}
	d.starts[partition][pane]++
}

func (s sessionStarts) store(table *state.Keyed) {
	for i, pane := range slices.Sorted(maps.Keys(s)) {
		if i == 0 {
			table.Counts.OpenSince = pane
		}
		table.Put(record.AppendInstant([]byte(notesKey), pane), binary.AppendUvarint(nil, s[pane]), false)
	}
}

// dealRecords takes the entries of a Sequence: the records that wait.
func (d *Dealer) dealRecords(in *state.Merge, route *Router) error {
	layout, err := tableLayoutOf(d.To)
	if err != nil {
		return err
	}
	converter := d.newConverter()
	for repeated := d.hasNotes; in.Valid(); in.Next() {
		var parts entryParts
		key, value := in.Key(), in.Value()
		if !parts.read(key, value) {
			if !repeated {
				d.broadcast(key, route)
			}
			continue
		}
		_, group := layout.cut(key[parts.groupAt:])
		out := route.To(group)
		if !converter.changesNothing {
			key, value = converter.entry(key, parts)
		}
		out.Add(key, value)
	}
	return nil
}

// recordConverter gives the records that one job's step has kept the layout of another's.
type recordConverter struct {
	from, to *Sequence
	carried  []CarriedValue
	// had and has are the arguments of a Running.
	had, has       []argument
	changesNothing bool

	old, next        []record.Value
	slots            []record.Slot
	key, value, list []byte
}

func (d *Dealer) newConverter() *recordConverter {
	c := &recordConverter{from: d.From.(Sequencer).Sequenced(), to: d.To.(Sequencer).Sequenced(), carried: d.Carried}
	switch step := d.To.(type) {
	case *Running:
		c.had, c.has = d.From.(*Running).arguments(), step.arguments()
	case *TimedJoin, *EmptyWindows, *SessionRecords:
		c.changesNothing = true
	}
	c.old, c.next = make([]record.Value, len(c.from.To)+len(c.had)), make([]record.Value, len(c.carried)+len(c.has))
	for i := range c.old {
		c.slots = append(c.slots, record.Slot(i))
	}
	return c
}

// entry returns a record's key and value, which are valid until the next. Entries keep their order, as no two have one head.
func (c *recordConverter) entry(key []byte, parts entryParts) (_, _ []byte) {
	var r sequenced
	c.from.cut(key, &parts, &r)
	c.key = append(c.key[:0], key[:max(parts.groupEnd+1, parts.headEnd)]...)
	if (c.from.Origin == nil) != (c.to.Origin == nil) {
		c.key = c.appendTie(c.key[:parts.groupEnd+1], &r)
		parts.headEnd = int64(len(c.key))
	}
	if c.to.Pace != windows.ByTime && c.to.Time.Eval != nil {
		c.key = record.AppendInstant(c.key, r.time)
	}
	c.key = append(c.key, c.values(r.values)...)
	c.value = binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(c.value[:0], uint64(parts.groupAt)), uint64(parts.groupEnd)), uint64(parts.headEnd))
	return c.key, c.value
}

// appendTie writes a tie of the other kind. It orders as r's among the old records, and before those of the new job.
func (c *recordConverter) appendTie(dst []byte, r *sequenced) []byte {
	first := make([]byte, messagePlaceBytes)
	if c.to.Origin == nil {
		return append(append(dst, first...), r.tie...)
	}
	dst = record.AppendName(record.Append(dst, record.TimeOf(r.time)), string(append(first, r.tie...)))
	return append(record.Append(dst, record.Int(1)), record.End)
}

// values returns a list of values that is valid until the next.
func (c *recordConverter) values(list []byte) []byte {
	clear(c.old)
	record.DecodeCompact(record.Borrow(list), c.slots, c.old)
	for i, value := range c.carried {
		switch {
		case value.From < 0:
			c.next[i] = record.Value{}
		case value.Field != "":
			c.next[i] = c.old[value.From].Field(value.Field)
		default:
			c.next[i] = c.old[value.From]
		}
	}
	for i, had := range c.had {
		v := c.old[len(c.from.To)+i]
		if v.Missing() && had.carriedTo != record.NoSlot {
			v = c.old[slices.Index(c.from.To, had.carriedTo)]
		}
		if c.has[i].carriedTo != record.NoSlot {
			v = cmp.Or(v, record.NullValue())
		}
		c.next[len(c.carried)+i] = v
	}
	c.list = record.AppendCompact(c.list[:0], c.next)
	return c.list
}

// Drainer is an Operator whose records wait for their turn.
type Drainer interface {
	// DrainRecords is Advance for the records alone. No key expires, so it may be given earlier ones afterwards.
	DrainRecords(to Frontier, env *expr.Env, emit Emit) error
}

// DrainRecords implements Drainer.
func (o *keyedOperator) DrainRecords(to Frontier, env *expr.Env, emit Emit) error {
	if o.Pace != windows.ByTime {
		return nil
	}
	o.begin(to, env, emit)
	err := state.Guard(func() error { return o.readAll(o.Drain(windows.ClosedBelow(to.Watermark)), false, o.step.take) })
	o.rows.finish(o.going && err == nil)
	return err
}

// EmitsUnmatched reports whether the row that an operator is emitting, and not in bulk, is that of a record with no match in time.
func EmitsUnmatched(operator Operator) bool {
	o, ok := operator.(*keyedOperator)
	return ok && o.unmatched
}
