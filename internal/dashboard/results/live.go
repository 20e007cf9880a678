package results

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

const (
	livePageRows = 15
	// groupedMessages is how many rows the page starts with where they come in groups, and more if the last group has more.
	groupedMessages = 50_000
)

// These stand for a group's ID.
const (
	AllGroups   = "all"
	LatestGroup = "latest"
)

// Query says which live rows to show. Each part may be left out, and one that does not fit the job is.
type Query struct {
	// Group is an ID that a Live has given, AllGroups or LatestGroup.
	Group string
	// Measure is the one to chart. Order is "job" or "measure".
	Measure, Order string
	// Until, with AllGroups, keeps later rows from moving the pages.
	Until  wire.Sequence
	Offset int
}

// Live is a page of a job's live rows, or of its table.
type Live struct {
	Grouping Grouping `json:"grouping"`
	// Updates is set for a table, which is then as it was after Update.
	Updates bool   `json:"updates"`
	Update  uint64 `json:"update"`
	// Ranked is set if the job's own order is that of a `top` or a `sort`.
	Ranked   bool     `json:"ranked"`
	Measures []string `json:"measures"`
	Measure  string   `json:"measure"`
	Order    string   `json:"order"`
	// Group is nil if Grid has the rows of all groups, the newest first. Until then is where those end.
	Group *Group        `json:"group"`
	Until wire.Sequence `json:"until"`
	// Divisible is set if a group may have several rows, and is worth a look of its own.
	Divisible bool `json:"divisible"`
	// Earlier is set if there are older rows than those that are held, and Replaced if some are of an earlier deployment.
	Earlier  bool `json:"earlier"`
	Replaced bool `json:"replaced"`
	// Gone is set if the group that was asked for is no longer held.
	Gone  bool   `json:"gone"`
	Grid  *Grid  `json:"grid"`
	Trend *Trend `json:"trend"`
	// Greatest is the measure's greatest value in Group, or 0.
	Greatest float64 `json:"greatest"`
}

// Group is a window, the rows of a marker, or a table.
type Group struct {
	ID    string `json:"id"`
	Start string `json:"start"`
	End   string `json:"end"`
	// Stored is when its last row was, unless it is a table's.
	Stored time.Time `json:"stored,omitzero"`
	// Older and Newer are the IDs of its neighbours, if they are held.
	Older string `json:"older"`
	Newer string `json:"newer"`
}

// Live returns a page of the job's live rows, or of its table.
func (j *Job) Live(ctx context.Context, q Query) (*Live, error) {
	s := j.schema
	divisible := s.grouping != ByRow && s.grouping != BySession && !s.isSingle()
	if s.grouping == ByTable {
		q.Group, divisible = "", false
	} else if !divisible || s.events && q.Group == "" {
		q.Group = AllGroups
	}
	if q.Group != AllGroups || s.Updates() {
		q.Until = 0
	}
	read := j.followTable
	if !s.Updates() {
		// Rows from before a replace may have other fields.
		t := tail{store: j.store, tokens: "results.>", floor: j.store.Published, until: q.Until, messages: maxGroups}
		if divisible {
			t.messages = groupedMessages
		}
		read = follow(t, func(earlier bool) *groups { return newGroups(s, earlier) })
	}
	return show(ctx, open(j.feeds, j.key("live", uint64(q.Until)), read), func(gs *groups) *Live {
		live := gs.view(q)
		live.Divisible, live.Replaced = divisible, j.store.Published > 0 && !s.Updates()
		return live
	})
}

func (gs *groups) view(q Query) *Live {
	s, all := gs.schema, gs.all()
	live := &Live{Grouping: s.grouping, Updates: s.Updates(), Update: gs.update, Ranked: s.ranked, Measures: []string{}, Earlier: gs.earlier || gs.skipped}
	if len(all) == 0 {
		live.Grid = newGrid(s, nil, Paging{})
		return live
	}
	at := slices.IndexFunc(all, func(g *group) bool { return g.id == q.Group })
	if at < 0 {
		at, live.Gone = len(all)-1, !slices.Contains([]string{"", AllGroups, LatestGroup}, q.Group)
	}
	measure, order := live.choose(gs, q)
	if q.Group == AllGroups {
		live.Grid, live.Until = gridOfAll(s, all, order, q.Offset), all[at].last
	} else {
		live.showGroup(s, all, at, order, q.Offset)
	}
	if measure == jobOrder {
		return live
	}
	if greatest := floatOf(all[at].ordered(measure)[0].measures[measure]); greatest != nil && live.Group != nil {
		live.Greatest = *greatest
	}
	if s.grouping == ByWindow {
		live.Trend = trendOf(s, all, all[at], measure, order)
	}
	return live
}

// choose returns the measure and the order to show, either of which may be jobOrder.
func (live *Live) choose(gs *groups, q Query) (measure, order int) {
	s := gs.schema
	live.Order, measure = "job", jobOrder
	if s.grouping == ByRow || s.grouping == BySession {
		return jobOrder, jobOrder
	}
	for i, name := range s.measures {
		if !gs.numeric[i] {
			continue
		}
		live.Measures = append(live.Measures, clip(name))
		if measure == jobOrder || gs.preference(i, q) > gs.preference(measure, q) {
			measure, live.Measure = i, clip(name)
		}
	}
	if measure == jobOrder {
		return jobOrder, jobOrder
	}
	if q.Order == "job" || (s.ranked || s.events) && q.Order != "measure" {
		return measure, jobOrder
	}
	live.Order = "measure"
	return measure, measure
}

// preference is greatest for the measure that is to be shown.
func (gs *groups) preference(measure int, q Query) int {
	switch name := gs.schema.measures[measure]; {
	case clip(name) == q.Measure:
		return 3
	case name == gs.schema.order:
		return 2
	case !gs.textual[measure]:
		return 1
	}
	return 0
}

func (live *Live) showGroup(s *schema, all []*group, at, order, offset int) {
	g := all[at]
	live.Group = &Group{ID: g.id}
	var hidden []string
	if s.grouping == ByWindow {
		live.Group.Start, live.Group.End = g.start, g.end
		hidden = slices.DeleteFunc([]string{s.start, s.end}, func(name string) bool { return name == "" })
	}
	if g.stored != 0 {
		live.Group.Stored = g.stored.UTC()
	}
	if at > 0 {
		live.Group.Older = all[at-1].id
	}
	if at+1 < len(all) {
		live.Group.Newer = all[at+1].id
	}
	rows := g.first(order)
	paging := newPaging(offset, livePageRows, len(rows), g.total)
	live.Grid = newGrid(s, jsonOf(pageOf(rows, paging)), paging, hidden...)
}

// gridOfAll ends with a group that lacks some rows, so that those are not passed over.
func gridOfAll(s *schema, all []*group, order, offset int) *Grid {
	var rows []*row
	var total int
	for _, g := range slices.Backward(all) {
		if len(rows) == total {
			rows = append(rows, g.first(order)...)
		}
		total += g.total
	}
	paging := newPaging(offset, livePageRows, len(rows), total)
	return newGrid(s, jsonOf(pageOf(rows, paging)), paging)
}

func jsonOf(rows []*row) (json [][]byte) {
	for _, r := range rows {
		json = append(json, r.json)
	}
	return json
}

func floatOf(v record.Value) *float64 {
	if !v.IsNumber() || math.IsInf(v.Float64(), 0) {
		return nil
	}
	return new(v.Float64())
}
