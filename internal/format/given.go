package format

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/record"
)

// givenFields are those that all records of a chunk get from outside its data. They come first, and replace any of their names.
type givenFields struct {
	// announced are the names that ResetGiven has had, and names those of the fields so far.
	announced, names []string
	// encoded has the fields as in an object, and slots has those that the job reads.
	encoded []byte
	slots   []givenSlot
	// err is why one has no value, which makes every record bad.
	err error
	// wholes holds the whole records that are in use.
	wholes []byte
}

type givenSlot struct {
	slot  record.Slot
	value record.Value
}

func (g *givenFields) reset() {
	g.names, g.encoded, g.slots, g.err = g.names[:0], g.encoded[:0], g.slots[:0], nil
}

var errGivenNoText = errors.New("it is not text in the UTF-8 encoding")

// Give adds a field to each record of the chunk, between ResetGiven and the first of those. Its text is read as a cell is.
func (d *Decoder) Give(name, cell string) {
	g, cells := &d.given, NewCellReader(d.options)
	v, err := cells.Value(cell, d.options.Types[name])
	if !utf8.ValidString(cell) {
		err = errGivenNoText
	}
	if err != nil {
		g.err = cmp.Or(g.err, FieldError(name, err))
		return
	}
	g.names = append(g.names, name)
	if d.projection.Whole != record.NoSlot {
		g.encoded = record.AppendField(g.encoded, name, v)
	}
	for _, f := range d.projection.Fields {
		if f.Path[0] == name {
			g.slots = append(g.slots, givenSlot{f.Slot, v.At(f.Path[1:])})
		}
	}
}

func (g *givenFields) fill(row []record.Value) {
	for _, s := range g.slots {
		row[s.slot] = s.value
	}
}

// giveToWhole adds the given fields to the whole record, if row has that.
func (d *Decoder) giveToWhole(row []record.Value) {
	if whole := d.projection.Whole; whole != record.NoSlot && len(d.given.names) > 0 {
		row[whole] = d.given.addTo(row[whole])
	}
}

func (g *givenFields) addTo(whole record.Value) record.Value {
	start := len(g.wholes)
	g.wholes = append(g.wholes, g.encoded...)
	for rest := whole.Str(); rest != ""; {
		name, value := record.Decode(rest)
		after := record.Skip(value)
		if !slices.Contains(g.names, name.Str()) {
			g.wholes = append(g.wholes, rest[:len(rest)-len(after)]...)
		}
		rest = after
	}
	return record.ObjectOf(record.Borrow(g.wholes[start:]))
}

// Given returns the options for a source whose records will be given some fields, so that it need not have those, or of their types.
func (o *Options) Given(names []string) *Options {
	less, projection := *o, *o.Projected()
	isMet := func(need record.Need) bool {
		return slices.ContainsFunc(need, func(field int) bool { return slices.Contains(names, projection.Fields[field].Path[0]) })
	}
	projection.Needs = slices.DeleteFunc(slices.Clone(projection.Needs), isMet)
	projection.Shared = slices.DeleteFunc(slices.Clone(projection.Shared), isMet)
	less.Projection, less.Types = &projection, maps.Clone(o.Types)
	maps.DeleteFunc(less.Types, func(name string, _ record.Kind) bool { return slices.Contains(names, name) })
	return &less
}
