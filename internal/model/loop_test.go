package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

type window struct{ start, end time.Time }

func (w window) compare(other window) int {
	return cmp.Or(w.end.Compare(other.end), w.start.Compare(other.start))
}

func (w window) fields() []field {
	return []field{{"window_start", timeOf(w.start)}, {"window_end", timeOf(w.end)}}
}

// origin is what `first` and `last` order a row by.
type origin struct {
	// time is null for a record that they pass over.
	time value
	// path is the place of its record, or of the row that a reduce step made, and then its own among the rows that each step made of that.
	path []int
}

// row is a record on its way through a job. Steps copy it, and never change what it points to.
type row struct {
	// output has the field `partition` or `bin`, if there is one.
	output []field
	// window is zero if there is none. A `select` hides its fields.
	window window
	hidden bool
	// ended is the window that `window: none` took away, which still orders the results.
	ended  window
	fields []field
	// time is null if the record has none.
	time   value
	origin origin
	input  int
	// failed is set on a row that a reduce step could not make.
	failed bool
}

func (r row) shown() value {
	if r.window.end.IsZero() || r.hidden {
		return objectOf(slices.Concat(r.output, r.fields))
	}
	return objectOf(slices.Concat(r.output, r.window.fields(), r.fields))
}

func (r row) with(name string, v value) row {
	r.fields = slices.Clone(r.fields)
	if i := slices.IndexFunc(r.fields, func(f field) bool { return f.name == name }); i >= 0 {
		r.fields[i].value = v
	} else {
		r.fields = append(r.fields, field{name, v})
	}
	return r
}

// comparePlaces orders rows by window and then by output.
func comparePlaces(a, b row) int {
	return cmp.Or(a.window.compare(b.window), compare(objectOf(a.output), objectOf(b.output)))
}

// groups sorts rows, and cuts them where they differ.
func groups(rows []row, order func(a, b row) int) (all [][]row) {
	for i, r := range slices.SortedStableFunc(slices.Values(rows), order) {
		if i == 0 || order(all[len(all)-1][0], r) != 0 {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], r)
	}
	return all
}

// step is one step of a job, as text and as what it does.
type step struct {
	yaml string
	// apply makes rows of a row. In a reduce step it only says whether the row is fit for it.
	apply func(r row) ([]row, error)
	// counter is set for `counters`, and counts under the name in yaml.
	counter *named
	// reduce is set for a reduce step.
	reduce func(rows []row) []row
	// warnings, if it is set, returns those that a reduce step has for its rows.
	warnings func(rows []row) []string
	// keepsOrigins is set for a reduce step whose rows do not go by the order that it gives them.
	keepsOrigins bool
}

// outcome is what a job gives.
type outcome struct {
	rows []string
	// rejects has the kind of each and, for a record, its place and bytes.
	rejects []string
	summary summary
}

type summary struct {
	Read, Rejected, Late, Results int
	// counts has an entry for each condition, and for each value of another counter.
	counts map[string]int
	// warnings has the gist of those that the model knows.
	warnings []string
}

func (s summary) lines() []string {
	lines := []string{fmt.Sprintf("read %d, rejected %d, late %d, results %d", s.Read, s.Rejected, s.Late, s.Results)}
	for _, name := range slices.Sorted(maps.Keys(s.counts)) {
		if s.counts[name] > 0 {
			lines = append(lines, name+" "+strconv.Itoa(s.counts[name]))
		}
	}
	return append(lines, slices.Compact(slices.Sorted(slices.Values(s.warnings)))...)
}

func describeRow(output, json string) string { return output + " " + json }

func describeReject(kind, source string, line int, record string) string {
	if kind == "row" {
		return kind
	}
	return fmt.Sprintf("%s %s:%d %q", kind, source, line, record)
}

// loop is the model at work.
type loop struct {
	outcome
	counted []field
}

// pass takes one record through steps, wholly or not at all.
func (l *loop) pass(r row, steps []step) (rows []row, ok bool) {
	rows = []row{r}
	var counted []field
	for _, s := range steps {
		var next []row
		for _, r := range rows {
			made, err := s.apply(r)
			if err != nil {
				return nil, false
			}
			next = append(next, made...)
			if s.counter != nil {
				counted = append(counted, field{s.counter.name, s.counter.of(r).asKey()})
			}
		}
		rows = next
	}
	for i := range rows {
		rows[i].origin.path = append(slices.Clip(r.origin.path), i)
	}
	l.counted = append(l.counted, counted...)
	return rows, true
}

// untilReduce cuts steps after the first reduce step.
func untilReduce(steps []step) (head, rest []step) {
	if i := slices.IndexFunc(steps, func(s step) bool { return s.reduce != nil }); i >= 0 {
		return steps[:i+1], steps[i+1:]
	}
	return steps, nil
}

func (l *loop) read(j *job, steps []step) (rows []row) {
	for i, in := range j.inputs {
		for _, f := range in.files {
			for _, record := range f.records {
				l.summary.Read++
				r := row{fields: record.fields, time: record.time, input: i}
				if !j.timed {
					r.time = intOf(0)
				}
				if j.keyIsText && r.shown().get("k").kind != null {
					r = r.with("k", record.keyAsText)
				}
				r.origin = origin{r.time, []int{l.summary.Read}}
				var made []row
				ok := !record.bad && (r.time.kind == moment || !j.hasWindow) && (r.time.kind != text || !in.ordersByTime)
				if ok {
					made, ok = l.pass(r, slices.Concat(in.steps, steps))
				}
				rows = append(rows, made...)
				if !ok {
					l.rejects = append(l.rejects, describeReject("invalid", f.name, record.line, record.text))
				}
			}
		}
	}
	return rows
}

func (l *loop) count() {
	byValue := map[string]bool{}
	for _, c := range l.counted {
		byValue[c.name] = byValue[c.name] || c.kind > boolean
	}
	l.summary.counts = map[string]int{}
	for _, c := range l.counted {
		if byValue[c.name] && c.kind != null {
			l.summary.counts[c.name+"."+c.text()]++
		} else if c.isTrue() {
			l.summary.counts[c.name]++
		}
	}
}

func (j *job) model() outcome {
	var l loop
	head, rest := untilReduce(j.steps)
	rows := l.read(j, head)
	for len(head) > 0 && head[len(head)-1].reduce != nil {
		s := head[len(head)-1]
		if s.warnings != nil {
			l.summary.warnings = append(l.summary.warnings, s.warnings(rows)...)
		}
		reduced := s.reduce(rows)
		head, rest = untilReduce(rest)
		rows = nil
		for i, r := range reduced {
			if !s.keepsOrigins {
				r.origin = origin{intOf(0), []int{i}}
			}
			var made []row
			if ok := !r.failed; ok {
				made, ok = l.pass(r, head)
				r.failed = !ok
			}
			rows = append(rows, made...)
			if r.failed {
				l.rejects = append(l.rejects, "row")
			}
		}
		slices.SortStableFunc(rows, func(a, b row) int { return cmp.Or(a.ended.compare(b.ended), comparePlaces(a, b)) })
	}
	for _, r := range rows {
		output := "all"
		if r.output != nil {
			output = r.output[0].spelling
		}
		l.rows = append(l.rows, describeRow(output, r.shown().json()))
	}
	l.count()
	l.summary.Rejected, l.summary.Results = len(l.rejects), len(l.rows)
	return l.outcome
}

func flowList(items []string) string { return "[" + strings.Join(items, ", ") + "]" }
func flowMap(items []string) string  { return "{" + strings.Join(items, ", ") + "}" }
