package ops

import (
	"bytes"
	"slices"

	"github.com/riffle/riffle/internal/state"
)

// seenFields has the names of each side's fields so far, with their first positions. It is kept under notesKey.
type seenFields struct {
	// notes have the side, the position and the name. They are in order unless changed is set.
	notes           [][]byte
	byName          map[string]int
	loaded, changed bool
	stored          bool
	current         naming
}

func (f *seenFields) load(table *state.Keyed) {
	var all []byte
	all, f.stored = table.Get(nil, []byte(notesKey))
	f.loaded, f.changed, f.byName = true, true, map[string]int{}
	for len(all) > 0 {
		var note []byte
		note, all = state.CutSized(all)
		f.add(table, note)
	}
}

func (f *seenFields) add(table *state.Keyed, note []byte) {
	if !f.loaded {
		f.load(table)
	}
	name := string(note[:1]) + string(note[fieldHeadBytes-1:])
	switch i, known := f.byName[name]; {
	case known && bytes.Compare(note, f.notes[i]) < 0:
		f.notes[i], f.changed = slices.Clone(note), true
	case !known && len(f.notes) <= 2*maxJoinFields:
		f.byName[name], f.notes, f.changed = len(f.notes), append(f.notes, slices.Clone(note)), true
	}
}

// update brings the current naming and the table up to the notes, and reports whether there was any need to.
func (f *seenFields) update(table *state.Keyed, known *JoinFields) bool {
	if !f.loaded {
		f.load(table)
	}
	if !f.changed {
		return false
	}
	var all []byte
	names := [2][]string{slices.Clone(known.Known[0]), slices.Clone(known.Known[1])}
	for _, note := range slices.SortedFunc(slices.Values(f.notes), bytes.Compare) {
		all, names[note[0]] = state.AppendSized(all, note), append(names[note[0]], string(note[fieldHeadBytes-1:]))
	}
	if len(all) > 0 {
		table.Put([]byte(notesKey), all, f.stored)
		f.stored = true
	}
	f.current.set(known, names)
	f.changed = false
	return true
}
