package results

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/windows"
)

// Grouping says which of a job's live rows belong together.
type Grouping string

// The groupings.
const (
	// ByRow is for rows that each stand alone.
	ByRow Grouping = "row"
	// ByWindow and BySession are for rows that show their window's start or end.
	ByWindow  Grouping = "window"
	BySession Grouping = "session"
	// ByRelease is for the rows of one marker, or of a window that they do not show.
	ByRelease Grouping = "release"
	// ByTable is for all rows of a table that updates, and has no windows.
	ByTable Grouping = "table"
)

// schema is what a job's plan says of its results' fields, which it names as the results do.
type schema struct {
	plan.Output
	grouping Grouping
	// keys tell a group's rows apart, and start with any partition or bin. unique is set if the job sees to that.
	keys   []string
	unique bool
	// measures are made of aggregates, or ranked by. They may be numbers.
	measures []string
	// start and end are empty unless the rows show them.
	start, end string
	// step is the longest time from one window to the next.
	step time.Duration
	// events is set if the last reduce step comes after the windows have ended, as that of an alert does.
	events bool
	// ranked is set if a `top` or a `sort` has ordered the rows. order is the field that it goes by first, if they show that.
	ranked bool
	order  string
}

func schemaOf(graph *dataflow.Graph) *schema {
	var agreed *schema
	for _, results := range traceResults(graph) {
		s := newSchema(graph, results)
		if agreed != nil && !reflect.DeepEqual(s, agreed) {
			return plainSchema(graph.Output)
		}
		agreed = s
	}
	return agreed
}

func plainSchema(output plan.Output) *schema {
	if output.Updates() {
		return &schema{Output: output, grouping: ByTable}
	}
	return &schema{Output: output, grouping: ByRow}
}

func newSchema(graph *dataflow.Graph, rows exit) *schema {
	s, shape := plainSchema(graph.Output), rows.node.Args["row"].Shape
	fields := fieldsOf(rows.object(shape))
	s.start, s.end, s.order = fields.nameOf(rows.start), fields.nameOf(rows.end), fields.nameOf(rows.order)
	keys, hasKeys := fields.namesOf(rows.keys)
	if s.Labelled {
		keys = slices.Insert(keys, 0, shape.Leading[0].Name)
	}
	s.keys, s.unique, s.ranked = keys, rows.unique && hasKeys, rows.order != nil
	for _, f := range fields {
		if f.numeric && (f.aggregated || f.name == s.order) && s.roleOf(f.name) == "" {
			s.measures = append(s.measures, f.name)
		}
	}

	showsWindow := s.Windowed && s.timeField() != ""
	switch {
	case showsWindow && graph.Program.Tables.Windows[rows.window].Kind == windows.Sessions:
		s.grouping = BySession
	case showsWindow && (rows.together || graph.ResultsHaveWindows):
		window := &graph.Program.Tables.Windows[rows.window]
		s.grouping, s.events, s.step = ByWindow, !rows.windowed, time.Duration(cmp.Or(window.Slide, window.Size).Longest())
	case s.Updates() || s.isSingle():
	// Only for these does the publisher mark where a set of rows starts and ends.
	case graph.WaitsForMarker(), graph.ResultsHaveWindows && rows.windowed && graph.Program.Tables.Windows[rows.window].Kind != windows.Sessions:
		s.grouping = ByRelease
	}
	return s
}

// timeField returns the field that places a window in time, or "".
func (s *schema) timeField() string { return cmp.Or(s.end, s.start) }

// isSingle reports whether each window or marker has one row at most.
func (s *schema) isSingle() bool { return s.unique && len(s.keys) == 0 }

// field is a value with the name that the results give it.
type field struct {
	name string
	*value
}

type fieldList []field

// fieldsOf lists the members of an object that the job has named. Theirs follow them, as paths.
func fieldsOf(object *value) (fields fieldList) {
	var inner fieldList
	for _, name := range object.memberNames() {
		member := object.known(name)
		fields = append(fields, field{name, member})
		for _, f := range fieldsOf(member) {
			inner = append(inner, field{name + "." + f.name, f.value})
		}
	}
	return append(fields, inner...)
}

func (v *value) memberNames() []string {
	names := slices.Clone(v.names)
	for _, rest := range v.rest {
		names = append(names, slices.DeleteFunc(rest.memberNames(), func(name string) bool { return slices.Contains(names, name) })...)
	}
	return names
}

// nameOf returns "" for a value that the results do not show.
func (l fieldList) nameOf(v *value) string {
	if i := slices.IndexFunc(l, func(f field) bool { return f.value == v }); i >= 0 {
		return l[i].name
	}
	return ""
}

// namesOf reports whether the results show all of some keys. What they make of one that they do not show stands for it.
func (l fieldList) namesOf(keys []*value) (names []string, all bool) {
	all = true
	for _, key := range keys {
		name := l.nameOf(key)
		if name == "" {
			all = false
			if i := slices.IndexFunc(l, func(f field) bool { return !f.aggregated && f.isMadeOf(key) }); i >= 0 {
				name = l[i].name
			}
		}
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, all
}

func (v *value) isMadeOf(other *value) bool {
	seen := map[*value]bool{}
	for next := []*value{v}; len(next) > 0; next = next[1:] {
		if !seen[next[0]] {
			seen[next[0]], next = true, append(next, next[0].inputs...)
		}
	}
	return seen[other]
}
