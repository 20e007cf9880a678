package ops

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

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
	join := d.newJoinConverter()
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
		if join != nil {
			value = join.tableValue(d.To.(*TimedJoin), group, key, value)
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
