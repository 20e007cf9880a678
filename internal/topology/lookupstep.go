package topology

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/reducers"
	"github.com/riffle/riffle/internal/steps"
)

func lookupStep() Step {
	return Step{Name: "lookup", Example: "{file: countries.csv, key: code, value: country}", ownInput: true,
		Doc: "Adds the other fields of the table's row whose key equals the value, or nulls if there is none. " +
			"A field whose name the record has already becomes `lookup_name`. " +
			"The table is read once, when the job is deployed, and reaches the nodes through NATS; each holds it in memory.\n\n" +
			"Keys match as in `join`, and a key that the table has twice is an error. Keys spelled differently, such as `1.1` and `1.10`, " +
			"are two: a value takes the one spelled like it, and is rejected if it equals both and is spelled like neither.",
		Keys: []Key{
			{Name: "file", Required: true, Doc: "The table, relative to the job file. Its extension gives its format."},
			{Name: "key", Required: true, Doc: "The name of the table's field that holds the keys."},
			{Name: "value", Required: true, Doc: "The record's value to look for."},
		},
		transform: func(l *loader, s stepValue, rows *layout) {
			value := l.expression(s.keys["value"], &scope{rows: rows})
			table := l.table(s)
			if table == nil {
				rows.broken = true
				return
			}
			columns, slots := make([]record.Column, len(table.Columns)), make([]record.Slot, len(table.Columns))
			for i, name := range table.Columns {
				slots[i] = rows.chain.slot()
				columns[i] = record.Column{Name: name, Slot: slots[i]}
			}
			rows.chain.add(steps.Lookup(value, table, slots))
			rows.extend(columns)
		}}
}

// table returns nil after a mistake.
func (l *loader) table(s stepValue) *steps.Table {
	key, ok := l.scalar(s.keys["key"])
	if !ok {
		return nil
	}
	stored, ok := l.asset(s.keys["file"], func(file io.Reader, path string) ([]byte, error) { return buildTable(file, path, key) })
	if !ok {
		return nil
	}
	table, err := steps.OpenTable(stored)
	l.check(s.keys["file"], err)
	return table
}

func buildTable(file io.Reader, path, key string) ([]byte, error) {
	name, known := formats.ByExtension(path)
	if !known || name == format.Text {
		return nil, fmt.Errorf("the name %s does not say what format the table has; end it in .csv, .tsv, .json, .jsonl or .xml", path)
	}
	options := &format.Options{Projection: &record.Projection{Fields: []record.Field{{Path: []string{key}, Slot: 1}}, Needs: []record.Need{{0}}}}
	table, row := steps.NewTableBuilder(key), make([]record.Value, 2)
	err := eachRecord(file, path, name, options, row, func(d *format.Decoder) error { return table.Add(row[0], d.Line()) })
	columns := table.Columns()
	if mismatch, ok := errors.AsType[*format.MismatchError](err); ok {
		columns = mismatch.Columns
	} else if err != nil || table.Len() > 0 {
		return table.Stored(), err
	}
	if len(columns) == 0 {
		return nil, fmt.Errorf("%s has no rows", path)
	}
	const maxListed = 40
	advice := hint.DidYouMean(key, columns)
	if advice == "" {
		advice = "; its fields are " + strings.Join(columns[:min(len(columns), maxListed)], ", ")
	}
	return nil, fmt.Errorf("no row of %s has the key field %q%s", path, key, advice)
}

// extend gives the rows a lookup's columns.
func (rows *layout) extend(columns []record.Column) {
	names := steps.NewNamer(columns).Append(nil, func(name string) bool {
		return rows.column(name) != nil || slices.ContainsFunc(rows.header(), func(c record.Column) bool { return c.Name == name })
	})
	for i := range columns {
		columns[i].Name = names[i]
		if rows.source == nil {
			rows.put(names[i], columns[i].Slot)
		}
	}
	if rows.source != nil {
		own := &layout{chain: rows.chain, trailing: rows.trailing, source: rows.source, within: reducers.Nowhere()}
		rows.trailing, rows.source = nil, &extendedSource{own: own, columns: columns, slot: record.NoSlot}
	}
}

// extendedSource is a record with a lookup's columns, whose names depend on the fields that the record has.
type extendedSource struct {
	own     *layout
	columns []record.Column
	// slot has the two as one object, once that has been asked for.
	slot record.Slot
}

func (s *extendedSource) index(name string) int {
	return slices.IndexFunc(s.columns, func(c record.Column) bool { return c.Name == name })
}

func (s *extendedSource) read(r request, readings [][]string) ([]expr.Eval, error) {
	var added []expr.Eval
	for _, path := range readings {
		if i := s.index(path[0]); i >= 0 {
			added = append(added, s.unlessTaken(s.columns[i], path[1:]))
		}
		for name, prefixed := strings.CutPrefix(path[0], steps.LookupPrefix); prefixed; name, prefixed = strings.CutPrefix(name, steps.LookupPrefix) {
			// The column has this name only where the record has the plain one.
			if s.index(name) >= 0 && s.own.ask(request{path: []string{name}, needed: r.needed && r.shared == nil, unless: path[0]}) == nil {
				added = append(added, readSlot(s.whole(), path))
			}
		}
	}
	r.needed = r.needed && added == nil && s.index(r.unless) < 0
	own, err := s.own.resolve(r)
	switch {
	case err == nil:
		return append([]expr.Eval{own}, added...), nil
	case added == nil:
		return nil, err
	}
	return added, nil
}

// unlessTaken reads a path in a column, for records that have no field of the column's name.
func (s *extendedSource) unlessTaken(column record.Column, path []string) expr.Eval {
	own, _ := s.own.resolve(request{path: []string{column.Name}})
	value := readSlot(column.Slot, path)
	return func(env *expr.Env) record.Value {
		if own != nil && !own(env).Missing() {
			return record.Value{}
		}
		return value(env)
	}
}

func (s *extendedSource) whole() record.Slot {
	if s.slot == record.NoSlot {
		shape := s.own.shape()
		s.slot = s.own.chain.slot()
		s.own.chain.add(steps.Extend(s.slot, shape, s.columns))
	}
	return s.slot
}
