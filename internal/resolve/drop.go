package resolve

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
)

// Drop removes fields, which the rows must have. For those inside objects it adds nodes of the step's
// kind, which write "value" without the "paths" to the slot "to".
func (rows *Rows) Drop(s *Step, fields []plan.Expr) {
	var paths [][]string
	for _, field := range fields {
		path := pathOf(&field)
		if rows.label != "" && strings.Join(path, ".") == rows.label {
			s.Fail(field.At, "the field %q holds the row's output, so it cannot be dropped", rows.label)
		} else if field.Source != "" && s.Check(field.At, rows.Ask(Request{Path: path, Needed: true})) && rows.resolver.pathPartsLeft >= 0 {
			paths = append(paths, readingsOf(path)...)
		}
	}
	dropped := newPathSet(paths)
	rows.dropFromHeader(dropped)
	rows.Leading, rows.Trailing = rows.columnsWithout(s.Kind, rows.Leading, dropped), rows.columnsWithout(s.Kind, rows.Trailing, dropped)
	if rows.Open != nil {
		rows.Open = &trimmedRecord{source: rows.Open, dropped: dropped, kind: s.Kind, slot: rows.NewSlot()}
		return
	}
	rows.dropped = append(slices.Clip(rows.dropped), dropped)
	showsWindow := rows.showWindow && rows.prefix.Windowed()
	if paths != nil && len(rows.Leading)+len(rows.Trailing) == 0 && !rows.Broken && !showsWindow {
		s.Fail(s.At, "%s leaves the rows no field", s.Kind)
	}
}

// pathOf takes all of what is no path for a name, such as user-agent.
func pathOf(field *plan.Expr) []string {
	switch {
	case field.Tree == nil:
	case field.Tree.Op == expr.OpField:
		return field.Tree.Path
	case field.Tree.Value.Kind() == record.Text:
		return []string{field.Tree.Value.Str()}
	}
	return []string{field.Source}
}

// readingsOf returns what a path may mean where names have dots.
func readingsOf(path []string) (readings [][]string) {
	for n := len(path); n > 0; n-- {
		readings = append(readings, append([]string{strings.Join(path[:n], ".")}, path[n:]...))
	}
	return readings
}

// pathSet has paths under their first names.
type pathSet struct {
	all    [][]string
	byName map[string][][]string
}

func newPathSet(paths [][]string) *pathSet {
	s := &pathSet{all: paths, byName: map[string][][]string{}}
	for _, path := range paths {
		s.byName[path[0]] = append(s.byName[path[0]], path)
	}
	return s
}

func leadsTo(prefix, path []string) bool {
	return len(prefix) <= len(path) && slices.Equal(prefix, path[:len(prefix)])
}

// covers reports whether a path is one of the set's, or lies inside one.
func (s *pathSet) covers(path ...string) bool {
	return slices.ContainsFunc(s.byName[path[0]], func(own []string) bool { return leadsTo(own, path) })
}

// inside returns the set's paths that go on from another, as they do from there.
func (s *pathSet) inside(path ...string) (rests [][]string) {
	for _, own := range s.byName[path[0]] {
		if len(own) > len(path) && leadsTo(path, own) {
			rests = append(rests, own[len(path):])
		}
	}
	return rests
}

// dropFromHeader makes the window's fields columns, if one of them is to go.
func (rows *Rows) dropFromHeader(dropped *pathSet) {
	if !rows.prefix.Windowed() || !rows.showWindow || !dropped.covers(windowStart) && !dropped.covers(windowEnd) {
		return
	}
	rows.windowToColumns()
	rows.HideWindow()
}

func (rows *Rows) columnsWithout(kind string, columns []record.Column, dropped *pathSet) (kept []record.Column) {
	for _, column := range columns {
		if dropped.covers(column.Name) {
			continue
		}
		if inner := dropped.inside(column.Name); inner != nil {
			whole := column.Slot
			column.Slot = rows.NewSlot()
			rows.addWithout(kind, whole, inner, column.Slot)
			rows.trimmed = append(slices.Clip(rows.trimmed), trimmedColumn{column.Slot, newPathSet(slices.Concat(inner, rows.lostBy(whole).all))})
		}
		kept = append(kept, column)
	}
	return kept
}

func (rows *Rows) addWithout(kind string, object record.Slot, paths [][]string, to record.Slot) {
	var groups []plan.Args
	for _, path := range paths {
		groups = append(groups, plan.Args{"names": {Texts: path}})
	}
	rows.Add(kind, plan.Args{"value": plan.Values(expr.Slot(object)), "paths": {Groups: groups}, "to": plan.Writes(to)})
}

func errDropped(name string) error {
	return fmt.Errorf("the field %q is gone: an earlier `drop` removes it", name)
}

// wasDropped reports whether rows whose fields are known have lost one to a drop.
func (rows *Rows) wasDropped(name string) bool {
	first, _, _ := strings.Cut(name, ".")
	return slices.ContainsFunc(rows.dropped, func(s *pathSet) bool { return s.covers(name) || s.covers(first) })
}

// trimmedColumn is the slot of a column, with the paths that have been dropped from inside it.
type trimmedColumn struct {
	slot record.Slot
	lost *pathSet
}

func (rows *Rows) lostBy(slot record.Slot) *pathSet {
	if i := slices.IndexFunc(rows.trimmed, func(c trimmedColumn) bool { return c.slot == slot }); i >= 0 {
		return rows.trimmed[i].lost
	}
	return &pathSet{}
}

// trimmedRecord is an open record that has lost some fields. It is copied without them only if it is asked for whole.
type trimmedRecord struct {
	source  OpenRecord
	dropped *pathSet
	kind    string
	slot    record.Slot
}

func (d *trimmedRecord) Read(rows *Rows, r Request, readings [][]string) ([]*expr.Node, error) {
	if r.Unless != "" && d.dropped.covers(r.Unless) {
		return nil, errDropped(r.Unless)
	}
	changed := false
	for _, path := range readings {
		if d.dropped.covers(path...) {
			return nil, errDropped(strings.Join(r.Path, "."))
		}
		changed = changed || d.dropped.inside(path...) != nil
	}
	values, err := d.source.Read(rows, r, readings)
	if err != nil || !changed {
		return values, err
	}
	return Object(d.Whole(rows)).Read(rows, r, readings)
}

func (d *trimmedRecord) Whole(rows *Rows) record.Slot {
	return rows.Fill(d.slot, func() { rows.addWithout(d.kind, d.source.Whole(rows), d.dropped.all, d.slot) })
}
