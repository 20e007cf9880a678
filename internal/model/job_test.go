package model

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"pgregory.net/rapid"
)

type job struct {
	inputs []input
	steps  []step
	// timed is set if the job names the field with the event time, and needsTime if a record with none is rejected.
	timed, needsTime bool
	// delay is set for live traffic.
	delay time.Duration
	// maxRows, if it is set, bounds the rows of one step. Windows, joins and `explode` multiply them.
	maxRows int
	// keyIsText is `types: {k: text}`.
	keyIsText bool
	// table, if it is set, has the keys that make each input one. The model does not know them.
	table string
	// stops is `on_error: fail`.
	stops bool
	// The model knows neither the order of shuffled rows, nor any sketch's estimate.
	shuffled, sketched bool
}

type input struct {
	// name is empty in a job with one input.
	name  string
	steps []step
	files []file
	// ordersByTime is set if a `first` or a `last` goes by the times of its records.
	ordersByTime bool
	// joinedLater is set if it is only joined to the rows so far.
	joinedLater bool
}

var inputNames = []string{"parents", "children"}

func (j *job) yaml() string {
	var settings, inputs []string
	if j.timed {
		settings = []string{"time: {field: ts, zone: UTC}"}
	} else if j.needsTime {
		// A window's zone would otherwise hold for the others too.
		settings = []string{"time: {zone: UTC}"}
	}
	if j.keyIsText {
		settings = append(settings, "types: {k: text}")
	}
	if j.table != "" {
		settings = append(settings, j.table)
	}
	if j.delay > 0 {
		settings = append(settings, "idle: never", "delay: "+length(j.delay))
	}
	text := "input: " + flowMap(settings)
	if j.inputs[0].name != "" {
		for _, in := range j.inputs {
			var steps []string
			for _, s := range in.steps {
				steps = append(steps, "{"+s.yaml+"}")
			}
			inputs = append(inputs, in.name+": "+flowMap(append([]string{"steps: " + flowList(steps)}, settings...)))
		}
		text = "inputs: " + flowMap(inputs)
	}
	if j.stops {
		text += "\non_error: fail"
	}
	text += "\nsteps:\n"
	for _, s := range j.steps {
		text += "  - " + s.yaml + "\n"
	}
	return text
}

// drawer draws a job step by step, and keeps track of what the next step may be.
type drawer struct {
	t *rapid.T
	*job
	fields []string
	// kinds has the kind that each field most likely has.
	kinds    map[string]kind
	declared map[string]declaration
	names    int
	// withOrigins is how many of the inputs, from the first, the rows still have the origins of.
	withOrigins int
	// closed is set if each input has a `select` of its own, and inOwnSteps while its steps are drawn.
	closed, inOwnSteps bool

	// placesUnknown is set while a reduce step is drawn that follows a shuffle of rows with no origins.
	placesUnknown bool

	// fixed has the fields that no step may replace.
	fixed []string
	// known is set if all rows have the same fields: first those of unread, which no expression reads, and then fields.
	known  bool
	unread []string
	// leastKeys is how many fields the `by` of a `top` has at least.
	leastKeys int
	// boundsSketches is set if a sketch shows only whether it is near enough to the exact value.
	boundsSketches bool
	// careful is set if expressions avoid what rejects most records, so that long jobs have rows left.
	careful bool

	reduced, routed, windowShown bool
	windowing                    windowing
}

type windowing int

const (
	noWindowYet windowing = iota
	windowUnused
	windowUsed
	sessionsUsed
	windowsEnded
)

func (d *drawer) newName(likely kind) string {
	d.names++
	name := "f" + strconv.Itoa(d.names)
	d.kinds[name] = likely
	return name
}

func (d *drawer) addField(name string) {
	if !slices.Contains(d.fields, name) {
		d.fields = append(slices.Clone(d.fields), name)
	}
}

// keepOrigins notes that a reduce step passes on the whole records of so many inputs at most.
func (d *drawer) keepOrigins(inputs int) { d.withOrigins = min(d.withOrigins, inputs) }

// hasOrigins reports whether rows have the origins that they were read with, after any reduce steps too.
func (d *drawer) hasOrigins() bool { return d.timed && d.withOrigins > 0 }

// some calls draw from least to most times.
func some[T any](t *rapid.T, least, most int, draw func() T) (all []T) {
	for range rapid.IntRange(least, most).Draw(t, "how many") {
		all = append(all, draw())
	}
	return all
}

func drawJob(t *rapid.T) *job {
	d := &drawer{t: t, job: &job{timed: !oneIn(t, 5, "untimed"), stops: oneIn(t, 20, "stops")}, kinds: map[string]kind{"n": number, "tags": list}}
	d.inputs, d.declared, d.keyIsText = []input{{}}, map[string]declaration{}, oneIn(t, 6, "types")
	if d.timed {
		d.declared["ts"] = moment
	}
	if d.keyIsText {
		d.declared["k"] = text
	}
	if oneIn(t, 4, "two inputs") {
		d.twoInputs()
	}
	d.fields, d.withOrigins = inputFields, len(d.inputs)
	for range pick(t, "reduce steps", 1, 2, 0, 3, 1) {
		d.mapSteps()
		d.reduceStep()
	}
	d.mapSteps()
	if d.windowing != windowUnused && oneIn(t, 6, "last window") {
		d.window()
	}
	if d.steps == nil {
		d.steps = []step{d.filter()}
	}
	// The times lie around the epoch, or around a midnight in Berlin before a day of 23 hours.
	origin := pick(t, "origin", time.Date(2026, 3, 28, 23, 0, 0, 0, time.UTC), time.Unix(0, 0).UTC())
	for i := range d.inputs {
		for n := range pick(t, "files", 1, 1, 2) {
			d.inputs[i].files = append(d.inputs[i].files, drawFile(t, fmt.Sprint(d.inputs[i].name, "file", n), origin))
		}
	}
	return d.job
}

func (d *drawer) twoInputs() {
	d.inputs, d.closed, d.inOwnSteps = []input{{name: inputNames[0]}, {name: inputNames[1]}}, oneIn(d.t, 2, "closed"), true
	for i := range d.inputs {
		d.fields = inputFields
		d.inputs[i].steps = some(d.t, 0, 2, func() step { return pick(d.t, "step", d.filter, d.set, d.explode, d.counters)() })
		if d.closed {
			var all columns
			for _, name := range inputFields {
				all = append(all, named{name, d.named(name)})
			}
			d.inputs[i].steps = append(d.inputs[i].steps, all.selection())
		}
	}
	d.inOwnSteps = false
}

func (d *drawer) mapSteps() {
	for range pick(d.t, "map steps", 0, 1, 2, 3) {
		draws := []func() step{d.filter, d.set, d.selection, d.drop, d.explode, d.counters}
		if !d.routed {
			draws = append(draws, d.partition, d.bin)
		}
		d.steps = append(d.steps, pick(d.t, "map step", draws...)())
	}
}

func (d *drawer) reduceStep() {
	bySessions := false
	if d.windowing == sessionsUsed || oneIn(d.t, 2, "window") {
		if d.mayWindow() && oneIn(d.t, 5, "sessions") {
			d.addWindow(d.sessions())
			bySessions = true
		} else {
			d.window()
			if oneIn(d.t, 4, "steps in window") {
				d.mapSteps()
			}
		}
	}
	draws := []func() step{d.aggregate, d.top, d.aggregate, d.sort, d.distinct, d.top, d.shuffle}
	if d.reduced {
		// Only an aggregate shows what origins and declarations the rows of another reduce step have.
		draws = append(draws, d.aggregate, d.aggregate, d.aggregate)
	}
	d.shuffled, d.placesUnknown = false, d.shuffled && !d.hasOrigins()
	switch {
	case bySessions:
		d.steps, d.windowing = append(d.steps, d.aggregateSessions()), sessionsUsed
	case len(d.inputs) > 1 && !d.reduced && !oneIn(d.t, 4, "read as one"):
		d.steps = append(d.steps, pick(d.t, "pairing", d.nest, d.join, d.join)())
	default:
		d.steps = append(d.steps, pick(d.t, "reduce step", draws...)())
	}
	if d.windowing == windowUnused {
		d.windowing = windowUsed
	}
	d.reduced, d.windowShown = true, d.windowing == windowUsed || d.windowing == sessionsUsed
}
