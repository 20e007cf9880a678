package results

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/changelog"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// The oldest groups go once there are more than maxGroups, or they take more than groupsBytes.
const (
	maxGroups   = 2000
	groupsBytes = 24 << 20
)

// groups divides a job's rows as its schema says, and holds the latest.
type groups struct {
	schema *schema
	fields *changelog.Fields
	// whole has the groups that have ended, oldest first. bytes is their size.
	whole []*group
	bytes int
	// open is the group that may get more rows. marked is set if its first row says so, and then its last will too.
	// The rows that earlier releases stored do not, so for those settled is set once none has come for a while.
	open            *group
	marked, settled bool
	// earlier is set if there are rows before those of whole, and headless if the open group may have had some of them.
	earlier, headless bool
	// skipped is set if some rows are in no group, as nothing says which marker they are of.
	skipped bool
	// numeric says which measures have had a number. The plan does not say whether such as max(x) is one.
	// textual says which have had text, which may be a price or only a postcode.
	numeric, textual []bool
	// update is the last that a table has had.
	update uint64
}

func newGroups(s *schema, earlier bool) *groups {
	return &groups{schema: s, earlier: earlier, headless: earlier && s.grouping != ByRow,
		numeric: make([]bool, len(s.measures)), textual: make([]bool, len(s.measures)),
		fields: changelog.NewFields(slices.Concat([]string{s.start, s.end}, s.keys, s.measures))}
}

func (gs *groups) add(r *wire.Result, stored record.Instant) {
	if r.Kind == wire.ResultRows {
		gs.addRow(r, stored)
	}
}

// addRow takes no sequence and no time for a table's row.
func (gs *groups) addRow(result *wire.Result, stored record.Instant) {
	s, values := gs.schema, gs.fields.Values(result.Data)
	start, end, keys, measures := spell(s.start, values[0]), spell(s.end, values[1]), values[2:][:len(s.keys)], values[2+len(s.keys):]
	r := &row{json: shorten(result.Data), label: labelOf(keys), measures: make([]record.Value, len(measures))}
	for i, v := range measures {
		gs.textual[i] = gs.textual[i] || v.Kind() == record.Text
		if number, err := record.ToNumber(v); err == nil {
			r.measures[i], gs.numeric[i] = number.Clone(), true
		}
	}

	begins := gs.open == nil || s.grouping == ByRow || result.Starts
	if s.grouping == ByWindow || s.grouping == BySession {
		begins = begins || start != gs.open.start || end != gs.open.end
	}
	if begins {
		gs.begin(result.Starts)
		gs.open = &group{id: fmt.Sprint(result.Sequence), start: start, end: end}
		if s.Updates() {
			gs.open.id = start + "/" + end
		}
	}
	gs.open.add(r)
	gs.open.last, gs.open.stored, gs.settled = result.Sequence, stored, s.grouping == ByRow || s.isSingle() || result.Ends
	if result.Ends && !gs.marked && s.grouping != ByRow && !gs.earlier {
		// Its first rows have expired.
		gs.headless, gs.skipped = true, true
	}
}

// begin closes the open group for another, whose first row may say that it is that.
func (gs *groups) begin(marked bool) {
	gs.closeGroup()
	gs.marked, gs.headless = marked, gs.headless && !marked
	if !marked && gs.schema.grouping == ByRelease {
		gs.headless, gs.skipped = true, true
	}
}

func (gs *groups) closeGroup() {
	if gs.open == nil {
		return
	}
	if !gs.headless {
		gs.whole, gs.bytes = append(gs.whole, gs.open), gs.bytes+gs.open.bytes
	}
	gs.open, gs.headless = nil, false
	for len(gs.whole) >= maxGroups || gs.bytes > groupsBytes && len(gs.whole) > 1 {
		gs.bytes, gs.earlier = gs.bytes-gs.whole[0].bytes, true
		gs.whole[0] = nil
		gs.whole = gs.whole[1:]
	}
}

func (gs *groups) settle() { gs.settled = gs.settled || !gs.marked }

func (gs *groups) lacksStart() bool {
	return gs.earlier && len(gs.whole) == 0 && (gs.headless || gs.open == nil)
}

// all returns the groups that have all their rows, oldest first.
func (gs *groups) all() []*group {
	if gs.open == nil || gs.headless || !gs.settled {
		return gs.whole
	}
	return append(slices.Clip(gs.whole), gs.open)
}

func spell(name string, v record.Value) string {
	if name == "" {
		return ""
	}
	return clip(textOf(v))
}

func labelOf(keys []record.Value) string {
	texts := make([]string, len(keys))
	for i, v := range keys {
		texts[i] = clip(textOf(v))
	}
	return strings.Join(texts, " · ")
}
