package task

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// liveLines returns records from a time on, with jitter. One in oddOneIn is late, leaps, has no time or fails a step.
func liveLines(random *rand.Rand, now *record.Instant, oddOneIn int) (lines []byte) {
	upTo := func(d time.Duration) record.Instant { return record.Instant(random.Int64N(int64(d))) }
	step, jitter := 1+upTo(time.Second)>>random.IntN(10), 1+upTo(20*time.Second)>>random.IntN(10)
	for range 10 + random.IntN(600) {
		*now += step
		t, field, n := *now-upTo(time.Duration(jitter)), "ts", fmt.Sprint(random.IntN(10))
		switch random.IntN(5 * oddOneIn) {
		case 0:
			t -= upTo(5 * time.Minute)
		case 1:
			t += upTo(time.Hour)
		case 2:
			*now += upTo(time.Hour)
		case 3:
			field = "other"
		case 4:
			n = "[]"
		}
		lines = fmt.Appendf(lines, "{%q:%q,\"n\":%s}\n", field, t.UTC().Format(time.RFC3339Nano), n)
	}
	return lines
}

func TestLiveRecordsFareTheSameInBulk(t *testing.T) {
	const count = "{aggregate: {values: {sum: sum(n), last: last(n)}}}"
	for _, text := range []string{
		"{input: {time: ts, delay: 5s}, steps: [{counters: {large: n + 1 > 5}}, {window: 1m}, " + count + "]}",
		"{input: {time: ts, delay: 0s}, steps: [{filter: n + 1 > 3}, {window: 10s}, " + count + "]}",
		"{input: {time: ts, delay: 1s}, steps: [{window: {size: 1m, every: 20s}}, {window: 30s}, " + count + "]}",
		"{input: {time: ts, delay: 1s}, steps: [{window: 1m}, {window: 10s}, " + count + "]}",
		"{input: {time: ts, delay: 1s}, steps: [{window: {gap: 2s}}, " + count + "]}",
		"{steps: [{window: 1s}, " + count + "]}",
		"{input: {time: ts}, steps: [" + count + "]}",
		"{steps: [{filter: n + 1 > 3}]}",
	} {
		graph, err := jobfile.Load("job", []byte(text), jobfile.Files{})
		if err != nil {
			t.Fatal(err)
		}
		job := oneLaneJob(graph, 1<<26)
		total := 0
		for seed := range uint64(60) {
			bulks, err := compareLiveLanes(job, rand.New(rand.NewPCG(seed, 0)))
			if err != nil {
				t.Fatalf("%s, with seed %d: %v", text, seed, err)
			}
			total += bulks
		}
		if total < 100 {
			t.Errorf("%s has run only %d bulks", text, total)
		}
	}
}

func oneLaneJob(graph *dataflow.Graph, combineBytes int) *Job {
	return &Job{Graph: graph, Limits: Limits{BlockBytes: 1 << 17, InlineBytes: 1 << 26, CombineBytes: combineBytes},
		Deployment: &wire.Deployment{Format: wire.Version, Lanes: 1, Stages: len(graph.Stages), Edges: graph.Edges(), Partitions: 1, FrameStreams: 1}}
}

// liveMessages come from two senders, and from one with no name.
func liveMessages(job *Job, random *rand.Rand) iter.Seq[Message] {
	return func(yield func(Message) bool) {
		now, stored, oddOneIn := []record.Instant{longAgo, today}[random.IntN(2)], today, 5<<random.IntN(12)
		for i := range 8 {
			m := Message{Sequence: wire.Sequence(i + 1), Subject: job.LaneSubject(0), Header: wire.Header{Sender: []string{"", "a", "b"}[random.IntN(3)], Hold: time.Minute},
				Data: liveLines(random, &now, oddOneIn)}
			if random.IntN(2) == 0 {
				m.Chunk, m.Data = &format.Chunk{Line: 1, Dialect: format.Dialect{Format: format.JSONL}, Data: m.Data}, nil
			}
			stored = max(stored+1, now-record.Instant(random.IntN(2e9)))
			m.Stored = stored
			if !yield(m) {
				return
			}
		}
	}
}

// compareLiveLanes returns how many bulks have been applied.
func compareLiveLanes(job *Job, random *rand.Rand) (bulks int, _ error) {
	inBulk, singly := NewLane(job, job.Origin(wire.Task{})), NewLane(job, job.Origin(wire.Task{}))
	chain := job.Graph.Inputs[0].Chain
	runBulk := chain.RunBulk
	defer func() { chain.RunBulk = runBulk }()
	chain.RunBulk = func(e *ops.Env) {
		runBulk(e)
		if e.Err() == nil && !e.Late {
			bulks++
		}
	}
	for m := range liveMessages(job, random) {
		singly.outbox(singly.live).chain(0, job.Graph.Inputs[0].Chain).bulk.single = math.MaxInt
		var commits [2][]byte
		for n, lane := range []*Lane{inBulk, singly} {
			if err := lane.Read(new(m)); err != nil {
				return bulks, err
			}
			e := lane.Step()
			commits[n] = fmt.Append(wire.EncodeIn(job.Format, e.Commit), e.Blocks)
		}
		if !bytes.Equal(commits[0], commits[1]) {
			return bulks, fmt.Errorf("after message %d, the commit is\n%.900q, want\n%.900q", m.Sequence, commits[0], commits[1])
		}
	}
	return bulks, nil
}

func TestACrashInALiveMessageChangesNeitherTheClockNorTheCounts(t *testing.T) {
	const count = "{aggregate: {by: ts, values: {sum: sum(n)}}}"
	crashes := 0
	for _, steps := range []string{"{window: 1m}", "{window: {gap: 2s}}", "{explode: {w: '[1, 2]'}}, {window: 10s}"} {
		graph, err := jobfile.Load("job", []byte("{input: {time: ts, delay: 1s}, steps: ["+steps+", "+count+"]}"), jobfile.Files{})
		if err != nil {
			t.Fatal(err)
		}
		roomy, tight := oneLaneJob(graph, 1<<26), oneLaneJob(graph, 1<<12)
		for seed := range uint64(20) {
			random, steady, crashing := rand.New(rand.NewPCG(seed, 9)), NewLane(roomy, roomy.Origin(wire.Task{})), NewLane(tight, tight.Origin(wire.Task{}))
			for m := range liveMessages(roomy, random) {
				if err := steady.Read(new(m)); err != nil {
					t.Fatal(err)
				}
				for readOrCrash(t, crashing, m, random) {
					stored, _ := wire.Decode[wire.Commit](wire.EncodeIn(tight.Format, crashing.last))
					crashing, crashes = NewLane(tight, stored), crashes+1
				}
				describe := func(c *wire.Commit) string { return fmt.Sprintf("%v %+v %+v", c.Watermark, c.Lane.Clock, c.Totals) }
				if got, want := describe(stepWithTotals(crashing)), describe(stepWithTotals(steady)); got != want {
					t.Fatalf("%s, with seed %d, after message %d:\n got %s\nwant %s", steps, seed, m.Sequence, got, want)
				}
			}
		}
	}
	if crashes < 100 {
		t.Errorf("there were only %d crashes", crashes)
	}
}

// readOrCrash reports whether the lane has crashed after a commit in the middle of m.
func readOrCrash(t *testing.T, l *Lane, m Message, random *rand.Rand) bool {
	errCrash := errors.New("crashed")
	l.CommitWith(func() error {
		stepWithTotals(l)
		return []error{nil, errCrash}[random.IntN(2)]
	})
	err := l.Read(&m)
	if err != nil && !errors.Is(err, errCrash) {
		t.Fatal(err)
	}
	return err != nil
}

// stepWithTotals returns a commit as a journal would store it.
func stepWithTotals(l *Lane) *wire.Commit {
	before := l.last
	c := l.Step().Commit
	c.Totals.Add(before.Totals)
	c.Number = before.Number + 1
	return c
}

func TestALiveMedianSendsEachDistinctValueOnce(t *testing.T) {
	graph, err := jobfile.Load("job", []byte("steps: [{aggregate: {values: {m: median(n)}}}]"), jobfile.Files{})
	if err != nil {
		t.Fatal(err)
	}
	job := oneLaneJob(graph, 1<<26)
	sentBytes := func(repeats int) int64 {
		var lines []byte
		for n := range 10_000 {
			lines = fmt.Appendf(lines, "{\"n\":%d}\n", n)
		}
		lane := NewLane(job, job.Origin(wire.Task{}))
		if err := lane.Read(&Message{Sequence: 1, Subject: job.LaneSubject(0), Stored: today,
			Chunk: &format.Chunk{Line: 1, Dialect: format.Dialect{Format: format.JSONL}, Data: bytes.Repeat(lines, repeats)}}); err != nil {
			t.Fatal(err)
		}
		return lane.Step().Sends[0].Bytes
	}
	if once, often := sentBytes(1), sentBytes(10); often > once+16 {
		t.Errorf("10,000 values take %d bytes, and %d when each comes ten times", once, often)
	}
}
