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
	// keepsTimes is set for a reduce step whose rows come by their own times, and not by their windows.
	keepsTimes bool
	// by has the key of a reduce step that can follow a session window.
	by columns
	// pairing is set for a join of joins_test.go.
	pairing *pairing
	// right is set for a join whose left side is the rows so far.
	right *branch
	// reduceUpTo is set for a reduce step that has more rows the further the watermark has come.
	reduceUpTo func(rows []row, watermark time.Time) []row
	// lag is how far the watermark at that step may be behind the lanes'.
	lag time.Duration
}

func (s step) kind() string {
	kind, _, _ := strings.Cut(s.yaml, ":")
	return kind
}

func hasKind(steps []step, kinds ...string) bool {
	return slices.ContainsFunc(steps, func(s step) bool { return slices.Contains(kinds, s.kind()) })
}

// branch is an input on its way to the step at which it meets the others.
type branch struct {
	input int
	steps []step
}

// entrance returns steps whose last takes rows in, and leaves it to another to reduce them.
func entrance(steps ...step) []step {
	steps = slices.Clone(steps)
	if len(steps) > 0 {
		steps[len(steps)-1].reduce = nil
	}
	return steps
}

// branches returns those that lead to the first reduce step of the job's steps, and those that later joins take.
func (j *job) branches() (first, later []*branch) {
	head, _ := untilReduce(j.steps)
	for i, in := range j.inputs {
		if !in.joinedLater {
			first = append(first, &branch{i, slices.Concat(in.steps, entrance(head...))})
		}
	}
	for _, s := range j.steps {
		if s.right != nil {
			later = append(later, s.right)
		}
	}
	return first, later
}

// outcome is what a job gives.
type outcome struct {
	rows []string
	// rejects has the kind of each and, for a record, its place and bytes.
	rejects []string
	summary summary
	// undecided, if it is set, names a case on which the manual is silent. The rest then says nothing.
	undecided string
	// tooLarge is set if the model has given up.
	tooLarge bool
	// movedBack is set if a `time` step has moved a row so far back that the watermark may have passed it.
	movedBack bool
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
	switch {
	case kind == "row":
		return kind
	case kind == "late" && strings.HasPrefix(source, "reduce "):
		return lateRow
	}
	return fmt.Sprintf("%s %s:%d %q", kind, source, line, record)
}

// arrival is a record as it reaches a job.
type arrival struct {
	written
	input  int
	source string
	// lane and stored are set on live traffic.
	lane   int
	stored time.Time
}

// loop is the model at work.
type loop struct {
	outcome
	*job
	counted []field
	// waiting has the rows that each branch has brought to its first reduce step.
	waiting map[*branch][]row
	// lanes is nil in a batch.
	lanes lanes
	// advances has the live records that have taken their lane's event time further.
	advances map[string]bool
}

// passage is what becomes of one record in some map steps.
type passage struct {
	rows    []row
	counted []field
	// times has those that `time` steps have given.
	times []time.Time
}

// pass takes one record through steps, wholly or not at all.
func pass(r row, steps []step) (p passage, err error) {
	p.rows = []row{r}
	for _, s := range steps {
		var next []row
		for _, r := range p.rows {
			made, err := s.apply(r)
			if err != nil {
				return passage{times: p.times}, err
			}
			next = append(next, made...)
			if s.counter != nil {
				p.counted = append(p.counted, field{s.counter.name, s.counter.of(r).asKey()})
			}
			if s.kind() == "time" {
				p.times = append(p.times, made[0].time.at)
			}
		}
		p.rows = next
	}
	for i := range p.rows {
		p.rows[i].origin.path = append(slices.Clip(r.origin.path), i)
	}
	return p, nil
}

// untilReduce cuts steps after the first reduce step.
func untilReduce(steps []step) (head, rest []step) {
	if i := slices.IndexFunc(steps, func(s step) bool { return s.reduce != nil }); i >= 0 {
		return steps[:i+1], steps[i+1:]
	}
	return steps, nil
}

// passBranches takes a record through the first map steps of each branch of its input, or of none.
func passBranches(r row, branches []*branch) (map[*branch]passage, error) {
	passages := map[*branch]passage{}
	for _, b := range branches {
		if b.input == r.input {
			head, _ := untilReduce(b.steps)
			p, err := pass(r, head)
			if err != nil {
				return nil, err
			}
			passages[b] = p
		}
	}
	return passages, nil
}

func (l *loop) read(a arrival, branches []*branch) {
	l.summary.Read++
	r := row{fields: a.fields, time: a.time, input: a.input, stored: a.stored}
	if !l.timed {
		r.time = intOf(0)
	}
	if l.keyIsText && r.shown().get("k").kind != null {
		r = r.with("k", a.keyAsText)
	}
	r.origin = origin{time: r.time, path: []int{l.summary.Read}}
	passages, err := map[*branch]passage(nil), errRejected
	if !a.bad && (r.time.kind == moment || !l.timed || !l.needsTime) && (r.time.kind != text || !l.inputs[a.input].ordersByTime) {
		passages, err = passBranches(r, branches)
	}
	switch {
	case err != nil:
		l.rejects = append(l.rejects, describeReject("invalid", a.source, a.line, a.text))
	case l.lanes != nil && !l.admit(a, r, branches, passages):
		l.summary.Late++
		l.rejects = append(l.rejects, describeReject("late", a.source, a.line, a.text))
	default:
		for b, p := range passages {
			l.waiting[b], l.counted = append(l.waiting[b], p.rows...), append(l.counted, p.counted...)
		}
	}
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

// reduce returns the rows of a reduce step.
func (l *loop) reduce(s step, rows []row) []row {
	if s.right != nil {
		rows = slices.Concat(onSide(0, rows), onSide(1, l.follow(l.waiting[s.right], s.right.steps)))
	}
	if l.exceeds(len(rows)) {
		return nil
	}
	if s.warnings != nil {
		l.summary.warnings = append(l.summary.warnings, s.warnings(rows)...)
	}
	if s.reduceUpTo != nil && l.lanes != nil {
		return l.reduceAtWatermark(s, rows)
	}
	return s.reduce(rows)
}

// exceeds reports whether the job has had more rows at some step than are worth the model's time.
func (l *loop) exceeds(rows int) bool {
	l.tooLarge = l.tooLarge || l.maxRows > 0 && rows > l.maxRows
	return l.tooLarge
}

func onSide(side int, rows []row) []row {
	for i := range rows {
		rows[i].input = side
	}
	return rows
}

// follow takes rows that have reached the first reduce step of some steps to the end of those.
func (l *loop) follow(rows []row, steps []step) []row {
	head, rest := untilReduce(steps)
	for len(head) > 0 && head[len(head)-1].reduce != nil {
		s := head[len(head)-1]
		reduced := l.reduce(s, rows)
		if l.exceeds(len(reduced)) {
			return nil
		}
		head, rest = untilReduce(rest)
		rows = nil
		for i, r := range reduced {
			if !s.keepsTimes && !r.window.end.IsZero() {
				r.time = timeOf(r.window.end.Add(-time.Nanosecond))
			}
			// Rows that get a new time tie in the order that the step gave them.
			if !s.keepsOrigins || retimes(head) {
				r.origin = origin{intOf(0), []int{i}, true}
				if !r.window.end.IsZero() {
					r.origin.time = r.time
				}
			}
			rows = append(rows, l.passOn(r, head)...)
		}
		if !s.keepsTimes {
			slices.SortStableFunc(rows, func(a, b row) int { return cmp.Or(a.ended.compare(b.ended), comparePlaces(a, b)) })
		}
	}
	return rows
}

// passOn takes a row of a reduce step through the map steps that follow.
func (l *loop) passOn(r row, steps []step) []row {
	if r.undecided != "" {
		l.undecided = r.undecided
		return nil
	}
	p, err := passage{}, errRejected
	if !r.failed {
		p, err = pass(r, steps)
	}
	l.movedBack = l.movedBack || movesBack(r, p.times)
	if err != nil {
		l.rejects = append(l.rejects, "row")
	}
	l.counted = append(l.counted, p.counted...)
	return p.rows
}

// run returns the rows of one batch or epoch, and adds them to the outcome.
func (l *loop) run(arrivals []arrival) (rows []row) {
	first, later := l.branches()
	l.waiting = map[*branch][]row{}
	for _, a := range arrivals {
		l.read(a, slices.Concat(first, later))
	}
	for _, b := range first {
		rows = append(rows, onSide(b.input, l.follow(l.waiting[b], b.steps))...)
	}
	rows = l.follow(rows, l.steps)
	for _, r := range rows {
		output := "all"
		if r.output != nil {
			output = r.output[0].spelling
		}
		l.rows = append(l.rows, describeRow(output, r.shown().json()))
	}
	l.count()
	l.summary.Rejected, l.summary.Results = len(l.rejects)-l.summary.Late, len(l.rows)
	return rows
}

// model returns what the job's files give as a batch.
func (j *job) model() outcome {
	var arrivals []arrival
	for i, in := range j.inputs {
		for _, f := range in.files {
			for _, record := range f.records {
				arrivals = append(arrivals, arrival{written: record, input: i, source: f.name})
			}
		}
	}
	l := loop{job: j}
	l.run(arrivals)
	return l.outcome
}

func flowList(items []string) string { return "[" + strings.Join(items, ", ") + "]" }
func flowMap(items []string) string  { return "{" + strings.Join(items, ", ") + "}" }
