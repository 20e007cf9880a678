package task_test

import (
	"errors"
	"flag"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/steps"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/topology"
	"github.com/riffle/riffle/internal/wire"
)

var (
	oneSeed     = flag.Uint64("sim.seed", 0, "simulate this seed alone, and with -v print all that happens")
	firstSeed   = flag.Uint64("sim.from", 1, "the first seed to simulate")
	seeds       = flag.Uint64("sim.seeds", 600, "how many seeds to simulate")
	onlyJobs    = flag.String("sim.jobs", "", "simulate only the jobs whose names have this text")
	onlyUpdates = flag.Bool("sim.updates", false, "let the results of every job update, and not of each fourth")
	maxFailures = flag.Int("sim.failures", 10, "how many seeds may fail before the simulation stops")
)

// keep is how long simulated jobs remember a batch.
const keep = time.Hour

// earlyEnd is what happens to a seed whose input stays full while there are faults.
const earlyEnd = "an early end of the faults"

// simulation is one seed's job, traffic and faults.
type simulation struct {
	*traffic
	recipe recipe
}

func newWorld(seed uint64) *world {
	return &world{Rand: rand.New(rand.NewPCG(seed, 0)), now: dawn, latency: 200 * time.Microsecond, happened: map[string]int{}, trace: func(string, ...any) {}}
}

// newJob returns a job with the roomy limits of a real node.
func newJob(text string, lanes, partitions int) *task.Job {
	return newRewiredJob(text, nil, lanes, partitions)
}

func newRewiredJob(text string, rewire func([]plan.Step), lanes, partitions int) *task.Job {
	p, mistakes := topology.Read("job.yaml", []byte(text), steps.All().Signatures())
	if rewire != nil {
		rewire(p.Steps)
	}
	graph, err := jobfile.Build(p, mistakes, steps.All(), jobfile.Files{}, nil)
	if err != nil {
		panic(err)
	}
	return &task.Job{Graph: graph,
		Deployment: &wire.Deployment{Name: "job", Format: wire.Version, Lanes: lanes, Stages: len(graph.Stages), Edges: graph.Edges(), Partitions: partitions, FrameStreams: 1, MessageBytes: 1 << 20},
		Limits:     task.Limits{BlockBytes: 1 << 17, InlineBytes: 1 << 15, CombineBytes: 1 << 26, InputBytes: 1 << 25, QuotaBytes: 1 << 26, CheckpointBytes: 1 << 20}}
}

func newSimulation(seed uint64, flaw sabotage) *simulation {
	w := newWorld(seed)
	w.latency = 2 * time.Millisecond
	all, output := append(recipes(), rememberingRecipes()...), "keep: 1h"
	if seed%4 == 0 || *onlyUpdates {
		all, output = append(all, slices.Repeat(updatingRecipes(), 4)...), output+", update: "+pick(w, "100ms", "1s")
	}
	wanted := where(all, func(r recipe) bool { return strings.Contains(r.name, *onlyJobs) })
	recipe, onError := pick(w, wanted...), pick(w, "reject", "reject", "reject", "fail")
	if recipe.refuses != nil {
		onError = "reject"
	}
	clock := fmt.Sprintf("delay: %s, idle: %s", pick(w, "1500ms", "3s"), pick(w, "1s", "5s"))
	if !recipe.untimed {
		clock += ", time: ts"
	}
	input := "input: {" + clock + "}"
	if recipe.inputs != nil {
		input = fmt.Sprintf("inputs: {l: {%s, steps: {%s}}, r: {%[1]s, steps: {%[3]s}}}", clock, recipe.inputs[0], recipe.inputs[1])
	}
	job := newRewiredJob(fmt.Sprintf("%s\noutput: {%s}\non_error: %s\nsteps:\n- counters: {keys: k}\n%s", input, output, onError, recipe.steps),
		recipe.rewire, 1+w.IntN(3), 1+w.IntN(3))
	job.FrameStreams, job.MessageBytes = 1+w.IntN(2), pick(w, 100, 1000, 1<<20)
	for i := range pick(w, 0, 0, 1, 2) {
		job.Sources = append(job.Sources, wire.Source{Input: w.IntN(len(job.Graph.Inputs)), Stream: fmt.Sprint("service", i),
			Subject: fmt.Sprint("service.", i), Cursor: wire.Cursor{Mark: wire.Mark{Created: dawn}}})
	}
	job.Limits = task.Limits{BlockBytes: pick(w, 64, 500, 1<<16), InlineBytes: pick(w, 0, 200, 1<<15), CombineBytes: pick(w, 1, 400, 1<<20),
		InputBytes: pick[int64](w, 300, 1<<20), QuotaBytes: pick[int64](w, 1, 1000, 1<<20), CheckpointBytes: pick[int64](w, 1, 500, 20_000)}
	c := newCluster(w, job)
	c.sabotage, c.inputLimit, c.disk.worn = flaw, pick(w, 8, 1000, 1000), pick(w, 0, 0.003, 0.03)
	t := &traffic{cluster: c, age: pick(w, 0, 3*tomorrow), sloppy: pick(w, 0, 0.2), ties: recipe.remembers}
	if t.age == 0 {
		t.futureRate = pick(w, 0, 0.03)
	}
	return &simulation{traffic: t, recipe: recipe}
}

func (s *simulation) String() string {
	return fmt.Sprintf("%s on %d+%d lanes and %d partitions, %+v", s.recipe.name, s.job.Lanes, len(s.job.Sources), s.job.Partitions, s.job.Limits)
}

func (s *simulation) newBatches(ids []wire.BatchID) (batches []*batch) {
	s.brokenRate = 0.05
	for _, id := range ids {
		batches = append(batches, s.newBatch(id, pick(s.world, numbered, numbered, numbered, numbered, plain, plain, aborted, gapped, abandoned)))
		// Under on_error: fail, what follows a bad record would be strays.
		if b := batches[len(batches)-1]; b.fate == plain && s.spoilt(b) {
			b.fate = numbered
		}
	}
	// A bad live record would stop such a job.
	if s.job.Graph.OnError == plan.Fail {
		s.brokenRate = 0
	}
	return batches
}

// sendAll ends the faults early for a job that commits each row by itself. Its replays are so long that
// few get through them, and it owes progress only once they stop.
func (s *simulation) sendAll() {
	sent := func() bool { return s.senders == 0 }
	if s.runUntil(time.Hour/4, sent) {
		return
	}
	s.happened[earlyEnd]++
	s.faultRate = 0
	if !s.runUntil(3*time.Minute, sent) {
		s.failf("the input stays full")
	}
}

// rest waits until the job has been quiet for longer than any window, stall or lease lasts.
func (s *simulation) rest() {
	began := s.now
	if !s.runUntil(5*time.Minute, func() bool { return s.since(began) > 30*time.Second && s.since(s.lastCommit) > 12*time.Second }) {
		s.failf("the job does not come to rest")
	}
}

func (s *simulation) run() error {
	s.faultRate = pick(s.world, 0.0005, 0.003, 0.01)
	s.start(each(make([]int64, 1+s.IntN(3)), func(int64) int64 { return pick[int64](s.world, 0, 2000, 1<<30) })...)
	s.spawn("the disturber", s.disturb)
	s.round(s.newBatches([]wire.BatchID{"a", "b", "c"}[:s.IntN(4)]))
	s.sendAll()
	if s.chance(0.3) {
		s.happened["IDs used again"]++
		s.skip(2 * keep)
		// A publisher that lags by more than keep may yet abort one that has failed, and so hit the next of its ID.
		free := where(s.batches, func(b *batch) bool { return b.fate != aborted && b.fate != abandoned && !s.spoilt(b) })
		s.round(s.newBatches(each(free, func(b *batch) wire.BatchID { return b.id })))
		s.sendAll()
	}
	if s.job.Graph.WaitsForMarker() || s.recipe.needsMarker || s.chance(0.3) {
		s.sender("the last marker", s.endEpoch)
		s.sendAll()
	}
	s.runFor(s.upTo(10 * time.Second))

	s.faultRate = 0
	if s.futureRate > 0 || slices.ContainsFunc(s.batches, func(b *batch) bool { return b.fate > aborted }) {
		s.runFor(30 * time.Second)
		s.skip(3 * tomorrow)
	}
	s.rest()
	live, batches := s.outcomes()
	if s.job.Updates() {
		s.checkTables(live)
	} else {
		s.checkLive(live)
	}
	s.checkBatches(batches)
	if s.recipe.remembers {
		s.sender("a marker that frees all", s.endEpoch)
		s.sendAll()
		s.rest()
	}
	s.checkStorage()
	s.close()
	s.checkFreed()
	return s.broken
}

// undisturbed returns the messages of a batch that is sent in order to a job of another shape, with room and no faults.
func (s *simulation) undisturbed(b *batch) []string {
	job, deployment := newJob("", 1, 1), *s.job.Deployment
	deployment.Lanes, deployment.Partitions, deployment.Sources = 1+s.job.Lanes%3, 1+s.job.Partitions%3, nil
	job.Graph, job.Deployment = s.job.Graph, &deployment
	t := &traffic{cluster: newCluster(newWorld(0), job)}
	defer t.close()
	t.bucket = s.bucket
	t.start(1 << 30)
	for part := range b.parts {
		for _, m := range t.messagesOf(b, part) {
			t.store(job.InputStream(), &m)
		}
	}
	t.runUntil(time.Minute, func() bool {
		return slices.ContainsFunc(t.results, func(r wire.Result) bool { return r.Kind == wire.ResultDone && r.Piece.Number == r.Piece.Of })
	})
	_, batches := t.outcomes()
	if len(batches[b.id]) == 0 {
		s.failf("the undisturbed run did not end: %w", t.broken)
		return nil
	}
	return batches[b.id][0].messages
}

// simulate runs some seeds on all cores, and ranges over them in order.
func simulate(first, count uint64) iter.Seq2[uint64, *simulation] {
	const atOnce = 50
	return func(yield func(uint64, *simulation) bool) {
		for from := first; from < first+count; from += atOnce {
			done := make([]*simulation, min(atOnce, first+count-from))
			var group errgroup.Group
			group.SetLimit(runtime.GOMAXPROCS(0))
			for i := range done {
				group.Go(func() error {
					done[i] = newSimulation(from+uint64(i), sabotage{})
					return done[i].run()
				})
			}
			_ = group.Wait() // each keeps its own error
			for i, s := range done {
				if !yield(from+uint64(i), s) {
					return
				}
			}
		}
	}
}

func TestSimulation(t *testing.T) {
	if *oneSeed > 0 {
		s := newSimulation(*oneSeed, sabotage{})
		s.trace = func(format string, args ...any) { t.Logf("%s %s", s.since(dawn), fmt.Sprintf(format, args...)) }
		if err := s.run(); err != nil {
			t.Fatalf("%s: %v", s, err)
		}
		return
	}
	// A seed keeps so little that the collector would otherwise run all the time.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	happened, failures := map[string]int{}, 0
	var endedEarly []uint64
	for seed, s := range simulate(*firstSeed, *seeds) {
		if s.broken != nil {
			t.Errorf("seed %d, %s: %v\nrun it again with: go test ./internal/task -run 'TestSimulation$' -v -sim.seed %[1]d", seed, s, s.broken)
			failures++
		}
		if failures == *maxFailures {
			break
		}
		if s.happened[earlyEnd] > 0 {
			endedEarly = append(endedEarly, seed)
		}
		s.happened["a commit"] = int(s.extent(s.job.LogStream()).Last)
		s.happened["a trimmed commit"] = int(max(s.extent(s.job.LogStream()).First, 1) - 1)
		s.happened["a trimmed frame"] = int(max(s.extent(s.job.FrameStream(0)).First, 1) - 1)
		for what, n := range s.happened {
			happened[what] += n
		}
	}
	for _, what := range slices.Sorted(maps.Keys(happened)) {
		t.Logf("%9d times %s", happened[what], what)
	}
	// An early end would otherwise excuse a driver that makes no progress under faults.
	if most := 2 + *seeds/100; uint64(len(endedEarly)) > most {
		t.Errorf("%d seeds had %s, and at most %d may: %v", len(endedEarly), earlyEnd, most, endedEarly)
	}
	for _, what := range []string{"a crash", "a lost ack", "a fenced commit", "a fenced result", "a replayed result", "a full input", "a full server",
		"a wait for the quota", "a spill", "an unreadable disk", "a trimmed commit", "a trimmed frame", "a lane loads a checkpoint", "a reader loads a checkpoint",
		"a recovery in the middle of a message", "a recovery in the middle of a record", "a recovery in the middle of a row",
		"a recovery in the middle of an entry", "an overtaken owner misses what was trimmed", "a late record", "a failed batch",
		"a batch like an undisturbed run's", "a result in pieces", "frames that are taken back", "a refused commit that is stored",
		"a deletion from a user's stream", "a reader loads a run", "a run that is cut short", "a run that is begun again", "a swept run",
		"a sweep of runs by an overtaken owner", "an empty window in silence", "a look at a bucket",
		"an update", "a row of a snapshot", "an update that finds a lane unsettled"} {
		if happened[what] == 0 && *seeds >= 100 && *onlyJobs == "" && !*onlyUpdates && !t.Failed() {
			t.Errorf("no seed had %s", what)
		}
	}
}

func TestASeedFixesItsRun(t *testing.T) {
	for seed := uint64(1); seed <= 5; seed++ {
		a, b := newSimulation(seed, sabotage{}), newSimulation(seed, sabotage{})
		if err := errors.Join(a.run(), b.run()); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if a.now != b.now || !maps.Equal(a.happened, b.happened) || !reflect.DeepEqual(a.results, b.results) {
			t.Errorf("seed %d ran in two ways:\n%v\n%v", seed, a.happened, b.happened)
		}
	}
}

func TestSimulationCatchesAMissingSafeguard(t *testing.T) {
	for name, c := range map[string]struct {
		flaw    sabotage
		symptom string
	}{
		"the commit fence": {sabotage{noFence: true}, "went from commit"},
		"the trim floor":   {sabotage{noFloor: true}, errLost.Error()},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := uint64(1); seed <= 300; seed++ {
				if err := newSimulation(seed, c.flaw).run(); err != nil && strings.Contains(err.Error(), c.symptom) {
					t.Logf("seed %d: %v", seed, err)
					if err := newSimulation(seed, sabotage{}).run(); err != nil {
						t.Errorf("seed %d fails with the safeguard too: %v", seed, err)
					}
					return
				}
			}
			t.Error("no seed was caught")
		})
	}
}
