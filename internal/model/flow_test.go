package model

import (
	"maps"
	"slices"
	"time"

	"pgregory.net/rapid"
)

// forever is the lag of rows that wait for a marker.
const forever = 100 * 365 * 24 * time.Hour

// maxRows is that of the jobs that remember.
const maxRows = 500

// timing is what orders rows.
type timing int

const (
	untimed timing = iota
	timed
	timeLost
)

// flow draws a line of steps, with those that remember among them. Its drawer has a job of its own, to collect them.
type flow struct {
	drawer
	live, mayRoute bool
	timing         timing
	// onlyOrdered is set if the rows' time serves a step that remembers, and no `window`.
	onlyOrdered bool
	// merges is set until the first reduce step of inputs that are read as one.
	merges bool
	// timedJoins are those so far.
	timedJoins []*pairing
	// windows is the last `window`. windowsEmitted is set once a step has waited for their ends.
	windows        scheme
	windowsEmitted bool
	// lag is how far the watermark may have to pass a live row before that comes.
	lag time.Duration
	// byArrival is set if the rows may depend on how inputs take turns, on the server's clock or on the watermark.
	byArrival bool
}

func newFlow(t *rapid.T, hasTime, live bool, names int) *flow {
	f := &flow{live: live, drawer: drawer{t: t, job: &job{timed: hasTime, inputs: []input{{}}}, names: names, withOrigins: 1, boundsSketches: true, careful: !oneIn(t, 6, "careless"),
		fields: streamFields, fixed: []string{"ts", "at", "k"}, kinds: map[string]kind{"id": number, "n": number, "tags": list}, declared: map[string]declaration{}}}
	if hasTime {
		f.timing, f.declared["ts"] = timed, moment
	}
	return f
}

// fork returns a flow that goes on from the same rows, with no steps yet.
func (f *flow) fork() *flow {
	other, own := *f, *f.job
	own.steps = nil
	other.job, other.kinds, other.declared = &own, maps.Clone(f.kinds), maps.Clone(f.declared)
	return &other
}

func (f *flow) add(s step) { f.steps = append(f.steps, s) }

func (f *flow) holdBack(by time.Duration) { f.lag = min(f.lag+by, forever) }

func (f *flow) windowed() bool { return f.windowing != noWindowYet && f.windowing != windowsEnded }

func (f *flow) mayWindow() bool { return f.timing == timed && !f.onlyOrdered }

// key draws the fields of a key, which mostly has few values.
func (f *flow) key(least int) columns {
	if !slices.Contains(f.fields, "k") || oneIn(f.t, 2, "other key") {
		return f.columns(least, 2)
	}
	return columns{{"k", f.named("k")}}
}

func (f *flow) mapSteps() {
	for range pick(f.t, "map steps", 0, 0, 1, 0, 2) {
		draws := []func() step{f.filter, f.set, f.narrow, f.drop, f.explode}
		// An input that is joined twice passes its own steps once.
		if !f.inOwnSteps {
			draws = append(draws, f.counters)
		}
		if f.mayRoute && !f.routed {
			draws = append(draws, f.partition, f.bin)
		}
		f.add(pick(f.t, "map step", draws...)())
	}
}

// selectFields returns a `select` of some fields as they are.
func (f *flow) selectFields(names []string) step {
	var kept columns
	for _, name := range names {
		kept = append(kept, named{name, f.named(name)})
	}
	f.become(kept)
	f.windowShown = false
	return kept.selection()
}

func (f *flow) narrow() step {
	dropped := func(name string) bool { return name != f.fields[0] && name != "k" && oneIn(f.t, 3, "dropped") }
	return f.selectFields(slices.DeleteFunc(slices.Clone(f.fields), dropped))
}

func (f *flow) startWindow(s scheme) {
	if f.unread != nil {
		f.add(f.selectFields(f.fields))
	}
	f.windows, f.windowsEmitted = s, false
	f.addWindow(s)
}

// leaveWindow notes that the window's fields have become ordinary ones.
func (f *flow) leaveWindow() {
	if f.windowed() && f.windowShown {
		f.unread = []string{"window_start", "window_end"}
	}
	f.windowing, f.windowShown = windowsEnded, false
}

func (f *flow) endWindow() {
	f.add(noWindow())
	f.leaveWindow()
}

// endOpenWindow ends one that only steps that remember have used. A `time` step or a join would not.
func (f *flow) endOpenWindow() {
	if f.windowed() && !f.windowsEmitted {
		f.endWindow()
	}
}

// addReduce adds a reduce step, and notes what becomes of the rows' windows.
func (f *flow) addReduce(s step) {
	f.add(s)
	for _, p := range f.timedJoins {
		p.followed, f.byArrival = true, f.byArrival || !p.self
	}
	if s.pairing != nil && s.pairing.reach != inWindow {
		f.timedJoins = append(f.timedJoins, s.pairing)
	}
	if f.windowing == windowUnused {
		f.windowing = map[bool]windowing{false: windowUsed, true: sessionsUsed}[f.windows.sessions]
	}
	f.windowsEmitted = f.windowsEmitted || !s.keepsTimes
	f.reduced, f.merges, f.windowShown = true, false, f.windowed()
}

// waitForEnd notes a step whose rows come at the end of their window, or else at a marker.
func (f *flow) waitForEnd(keepsTimes bool) {
	if f.windowed() {
		return
	}
	f.holdBack(forever)
	if f.timing != timed || !keepsTimes {
		f.timing = timeLost
	}
}

// inOnePiece notes a reduce step that remembers nothing. With no window, whole records have the times that they came with.
func (f *flow) inOnePiece(s step) step {
	f.onlyOrdered = !f.windowed()
	f.waitForEnd(s.keepsOrigins)
	reduce := s.reduce
	s.reduce = func(rows []row) []row {
		rows = reduce(rows)
		for i, r := range rows {
			rows[i].time = r.origin.time
		}
		return rows
	}
	return s
}

// olderStep draws a reduce step that remembers nothing beyond its window.
func (f *flow) olderStep() step {
	draws := []func() step{f.aggregate, f.aggregate, f.aggregate, f.top, f.sort, f.distinct}
	if f.windowing == windowUnused && f.windows.sessions {
		draws = []func() step{f.aggregateSessions, func() step { return inSessions(f.top()) }}
	}
	return f.inOnePiece(pick(f.t, "reduce step", draws...)())
}

func (f *flow) rememberingStep() step { return pick(f.t, "step", f.running, f.dedupe, f.running)() }

// stage draws some map steps and a reduce step, perhaps with a new time or window before it.
func (f *flow) stage() {
	f.mapSteps()
	needsTime := oneIn(f.t, 5, "time step")
	if needsTime {
		f.endOpenWindow()
		needsTime = f.mayRetime()
	}
	if needsTime {
		f.add(f.retime())
	}
	choices := []string{"as it is"}
	if f.mayWindow() {
		choices = []string{"as it is", "window", "as it is", "sessions", "empty", "as it is"}
	}
	if f.windowed() {
		choices = append(choices, "none", "none")
	}
	switch choice := pick(f.t, "windowing", choices...); {
	case choice == "window":
		f.startWindow(f.scheme())
		f.mapSteps()
	case choice == "sessions":
		f.sessionStage()
		return
	case choice == "empty":
		f.emptyStage()
		return
	case choice == "none" || f.windowing == sessionsUsed || f.windowing == windowUsed && f.known && !oneIn(f.t, 3, "stay in window"):
		f.endWindow()
	case !needsTime && f.timing == timed && !f.windowed() && oneIn(f.t, 12, "shuffle") && f.hasOrigins():
		// The next step takes the rows in an order that is known.
		f.addReduce(f.inOnePiece(f.shuffle()))
		needsTime = true
	}
	if !needsTime && oneIn(f.t, 3, "older step") {
		f.addReduce(f.olderStep())
	} else {
		f.addReduce(f.rememberingStep())
	}
}

func (f *flow) sessionStage() {
	f.startWindow(f.sessions())
	f.leastKeys = 1
	switch {
	case f.merges:
		f.addReduce(f.aggregateSessions())
	case oneIn(f.t, 2, "older step"):
		f.addReduce(f.olderStep())
	default:
		f.addReduce(inSessions(f.rememberingStep()))
	}
	f.leastKeys = 0
}

// rememberingJob is a job with what the tests need to know of its last flow.
type rememberingJob struct {
	*job
	lag       time.Duration
	byArrival bool
	// oneLane is set if the rows go by the order in which lanes commit.
	oneLane bool
}

// jobDrawer draws the inputs of a job, and puts their flows together.
type jobDrawer struct {
	t *rapid.T
	rememberingJob
	// ends has each input's flow as its own steps leave it.
	ends []*flow
	// firstIsNamed is set if a join names the first input. Otherwise it is the rows so far only while no join has it on its right.
	firstIsNamed bool
}

// newInput draws one with so many reduce steps of its own.
func (d *jobDrawer) newInput(stages int) *flow {
	const namesOfAnInput = 100
	f := newFlow(d.t, d.timed, d.delay > 0, namesOfAnInput*(len(d.inputs)+1))
	f.inOwnSteps = true
	for range stages {
		f.stage()
	}
	f.mapSteps()
	d.inputs, d.ends = append(d.inputs, input{name: string(rune('a' + len(d.inputs)))}), append(d.ends, f)
	return f
}

// goOn returns the flow of the job's own steps, which follow those of an input.
func goOn(from *flow) *flow {
	f := from.fork()
	f.inOwnSteps, f.names = false, 0
	return f
}

func drawRememberingJob(t *rapid.T, live bool) rememberingJob {
	d := &jobDrawer{t: t, rememberingJob: rememberingJob{job: &job{timed: !oneIn(t, 5, "untimed"), needsTime: true, maxRows: maxRows}}}
	if live {
		d.delay = pick(t, "delay", 20*time.Second, 5*time.Second, 40*time.Second)
	}
	f, stages := newFlow(t, d.timed, live, 0), pick(t, "stages", 1, 2, 3, 1, 2)
	switch pick(t, "shape", "one input", "join", "join", "join", "one input", "join", "read as one") {
	case "one input":
		d.inputs = []input{{}}
	case "read as one":
		d.inputs, f.byArrival, f.merges = []input{{name: "a"}, {name: "b"}}, true, true
	case "join":
		f, stages = d.joins(), stages-1
	}
	f.mayRoute = true
	for range stages {
		f.stage()
	}
	f.mapSteps()
	d.steps, d.lag, d.byArrival, d.oneLane = f.steps, f.lag, f.byArrival, !d.timed
	for i, end := range d.ends {
		d.inputs[i].steps = end.steps
	}
	return d.rememberingJob
}
