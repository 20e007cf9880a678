package task_test

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// pipeline is one task of each stage, each of which hands its commits straight to their readers.
type pipeline struct {
	job        *task.Job
	lane       *task.Lane
	partitions []*task.Partition
	publisher  *task.Publisher
	// commits has those of all tasks, in order.
	commits []*wire.Commit
	numbers map[wire.Task]uint64
	results strings.Builder
	// refuse, if it is set, may fail a commit before it is stored.
	refuse func(*wire.Commit) error
}

func newPipeline(text string, combineBytes int, interrupt func() error) *pipeline {
	job := newJob(text, 1, 1)
	job.Memory, job.Limits.CombineBytes = state.NewMemory(1<<40, nil), combineBytes
	if interrupt != nil {
		job = job.Until(interrupt)
	}
	p := &pipeline{job: job, publisher: task.NewPublisher(job, job.Origin(job.Publisher())), numbers: map[wire.Task]uint64{}}
	for stage := range job.Stages {
		p.partitions = append(p.partitions, task.NewPartition(job, job.Origin(wire.Task{Stage: stage + 1})))
	}
	p.restartLane()
	return p
}

// restartLane gives the lane a new owner.
func (p *pipeline) restartLane() {
	own := slices.DeleteFunc(slices.Clone(p.commits), func(c *wire.Commit) bool { return c.Lane == nil })
	p.lane = task.NewLane(p.job, slices.Concat([]*wire.Commit{p.job.Origin(wire.Task{})}, own)[len(own)])
	for _, c := range own {
		p.lane.Replay(c)
	}
	p.lane.CommitWith(func() error { return p.commit(p.lane.Step()) })
}

func (p *pipeline) commit(e *task.Entry) error {
	if p.refuse != nil {
		if err := p.refuse(e.Commit); err != nil {
			return err
		}
	}
	for _, last := range slices.Backward(p.commits) {
		if last.Task == e.Task {
			e.Totals.Add(last.Totals)
			break
		}
	}
	p.numbers[e.Task]++
	p.commits = append(p.commits, e.Commit)
	e.Number, e.Sequence = p.numbers[e.Task], wire.Sequence(len(p.commits))
	err := p.publisher.Read(e, func(r *wire.Result) error {
		p.results.Write(bytes.TrimSuffix(r.Data, []byte("\n")))
		return p.results.WriteByte('\n')
	})
	if err != nil || e.Task.Stage == len(p.partitions) {
		return err
	}
	return p.partitions[e.Task.Stage].Read(e, p.commit)
}

// read commits after each message.
func (p *pipeline) read(messages ...task.Message) error {
	for _, m := range messages {
		if err := p.lane.Read(&m); err != nil {
			return err
		}
		if err := p.commit(p.lane.Step()); err != nil {
			return err
		}
	}
	return nil
}

// crashAfter lets the lane make so many commits of m, and then gives it a new owner.
func (p *pipeline) crashAfter(t *testing.T, commits uint64, m task.Message) {
	t.Helper()
	last := p.numbers[wire.Task{}] + commits
	p.refuse = func(c *wire.Commit) error {
		if c.Lane != nil && p.numbers[c.Task] == last {
			return errFault
		}
		return nil
	}
	if err := p.read(m); !errors.Is(err, errFault) {
		t.Fatalf("the message did not take over %d commits: %v", commits, err)
	}
	p.refuse = nil
	p.restartLane()
}

func (p *pipeline) largestCommitBytes() (most int64) {
	for _, c := range p.commits {
		var size int64
		for _, s := range c.Sends {
			size += s.Bytes
		}
		most = max(most, size)
	}
	return most
}

func (p *pipeline) mustRead(t *testing.T, messages ...task.Message) string {
	t.Helper()
	if err := p.read(messages...); err != nil {
		t.Fatal(err)
	}
	return p.results.String()
}

func batchOf(data string) []task.Message {
	return []task.Message{
		{Sequence: 1, Stored: dawn, Header: wire.Header{Batch: "b", Numbered: true}, Data: []byte(data)},
		{Sequence: 2, Stored: dawn, Header: wire.Header{Batch: "b", Count: 1}, Marker: true},
	}
}

// listRecord has an ID, a time, and a list l of the numbers up to n, with last after them.
func listRecord(id, n int, last string) string {
	var list strings.Builder
	for i := range n {
		fmt.Fprintf(&list, "%d,", i)
	}
	return fmt.Sprintf(`{"id":%d,"ts":%d,"l":[%s%s]}`+"\n", id, 1_700_000_000+id, &list, last)
}

const (
	tightBytes = 16 << 10
	roomyBytes = 1 << 30
)

func TestCommitsFollowTheBudgetAndResultsDoNot(t *testing.T) {
	lists := listRecord(1, 300, "1") + listRecord(2, 300, `"x"`) + listRecord(3, 300, "1")
	var header strings.Builder
	for i := range 300 {
		fmt.Fprintf(&header, "column%d,", i)
	}
	table := header.String() + "last\n"
	for name, c := range map[string]struct{ job, data string }{
		"a record":               {"steps: {explode: {n: l}}", lists},
		"two explodes":           {"steps: [{explode: {a: l}}, {explode: {b: 'l[0:30]'}}, {select: [id, a, b]}]", lists},
		"a record that fails":    {"steps: [{explode: {n: l}}, {counters: {ns: n}}, {filter: n * 1 >= 0}]", lists},
		"into outputs":           {"steps: [{explode: {n: l}}, {partition: {by: n}}]", lists},
		"into a sort":            {"steps: [{explode: {n: l}}, {sort: n}]", lists},
		"into a top":             {"steps: [{explode: {n: l}}, {top: {n: 1, by: n, order: id asc}}]", lists},
		"into a distinct":        {"steps: [{explode: {n: l}}, {distinct: [n, l]}]", lists},
		"into an aggregate":      {"steps: [{explode: {n: l}}, {aggregate: {by: [n, id], values: {m: max(l)}}}]", lists},
		"after a reduce step":    {"steps: [{sort: id}, {explode: {n: l}}, {counters: {ns: n}}, {filter: n * 1 >= 0}]", lists},
		"windows of one record":  {"input: {time: ts}\nsteps: {window: {size: 300s, every: 1s}}", lists},
		"a wide table":           {"input: {format: csv}", table + strings.Repeat("1"+strings.Repeat(",", 300)+"\n", 100)},
		"a wide table's rejects": {"input: {format: csv}\nsteps: {filter: column0 * 1 > 0}", table + strings.Repeat("x"+strings.Repeat(",", 300)+"\n", 100)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			batch := batchOf(c.data)
			roomy, tight, crashed := newPipeline(c.job, roomyBytes, nil), newPipeline(c.job, tightBytes, nil), newPipeline(c.job, tightBytes, nil)
			want := roomy.mustRead(t, batch...)
			if got := tight.mustRead(t, batch...); got != want {
				t.Errorf("with little memory there are %d bytes of results, and with much %d", len(got), len(want))
			}
			if most, whole := tight.largestCommitBytes(), roomy.largestCommitBytes(); most > 2*tightBytes || whole < 8*tightBytes {
				t.Errorf("the largest commit has %d bytes with little memory, and %d with much", most, whole)
			}
			if tight.numbers[wire.Task{}] < 6 {
				return
			}
			crashed.crashAfter(t, 2, batch[0])
			crashed.crashAfter(t, 1, batch[0])
			// The new owner would need no commit in the middle, and the message comes a second time.
			crashed.job.Limits.CombineBytes = roomyBytes
			again := batch[0]
			again.Sequence, batch[1].Sequence = 2, 3
			if got := crashed.mustRead(t, batch[0], again, batch[1]); got != want {
				t.Errorf("after crashes there are %d bytes of results, and without %d", len(got), len(want))
			}
		})
	}
}

func TestTheLimitOnOneRecordsRowsIsTheSameAtAnyMemory(t *testing.T) {
	record := func(rows int) string {
		return fmt.Sprintf(`{"pad":%q,"l":[%s0]}`+"\n", strings.Repeat("x", 1<<20), strings.Repeat("0,", rows-1))
	}
	const job = "steps: [{explode: {n: l}}, {aggregate: {values: {rows: count(), pads: count_distinct(pad)}}}]"
	for _, combineBytes := range []int{tightBytes, 64 << 20} {
		got := newPipeline(job, combineBytes, nil).mustRead(t, batchOf(record(257)+record(255))...)
		if strings.Count(got, "larger than the limit of 256 MiB") != 1 || !strings.Contains(got, `{"rows":255,"pads":1}`) {
			t.Errorf("with %d bytes, the results end in %s", combineBytes, got[max(len(got)-300, 0):])
		}
	}
}

func liveMessage(data string) task.Message {
	return task.Message{Sequence: 7, Stored: dawn, Header: wire.Header{Producer: "p", Numbered: true}, Data: []byte(data)}
}

func TestARecordThatIsLateInItsLastRowHasNoEffect(t *testing.T) {
	const job = "input: {time: ts, delay: 0s}\nsteps: [{explode: {n: l}}, {counters: {rows: 'true'}}, {filter: n == -1}, {window: 1s}, {select: [id]}]"
	var data string
	for id := range 50 {
		data += listRecord(100+id, 0, "-1")
	}
	p := newPipeline(job, tightBytes, nil)
	p.mustRead(t, liveMessage(data+listRecord(1, 300, "-1")))
	if live := string(p.publisher.Step().Account.Live); !strings.Contains(live, `"late":1,`) || !strings.Contains(live, `"rows":50}`) {
		t.Errorf("the summary is %s", live)
	}
}

func TestAJobThatStopsAtAMessageHasCommittedNoneOfIt(t *testing.T) {
	const job = "on_error: fail\nsteps: [{explode: {n: l}}, {filter: n * 1 >= 0}]"
	good := listRecord(1, 300, "1") + listRecord(2, 300, "1")
	p := newPipeline(job, tightBytes, nil)
	if err := p.read(liveMessage(good + listRecord(3, 300, `"x"`))); !task.IsFault(err) || len(p.commits) > 0 {
		t.Errorf("after %d commits, got %v", len(p.commits), err)
	}
	p = newPipeline(job, tightBytes, nil)
	if rows := strings.Count(p.mustRead(t, liveMessage(good)), "\n"); rows != 602 || len(p.commits) < 10 {
		t.Errorf("a good message gives %d rows in %d commits", rows, len(p.commits))
	}
}

func TestALaneFinishesALiveMessageBeforeItIsSealed(t *testing.T) {
	const job = "steps: {explode: {n: l}}"
	m := liveMessage(listRecord(1, 300, "1") + listRecord(2, 300, "1"))
	p := newPipeline(job, tightBytes, nil)
	p.crashAfter(t, 3, m)
	p.job.Ending = true
	if position, _ := p.lane.Position(); p.lane.MustSeal() || position >= m.Sequence {
		t.Fatalf("in the middle of a message, the lane is at %d, and MustSeal is %t", position, p.lane.MustSeal())
	}
	if got, want := p.mustRead(t, m), newPipeline(job, roomyBytes, nil).mustRead(t, m); got != want || !p.lane.MustSeal() {
		t.Errorf("got %d bytes, want %d; MustSeal is %t", len(got), len(want), p.lane.MustSeal())
	}
}

func TestASealPassesAMessageThatCannotOrNeedNotBeFinished(t *testing.T) {
	data := listRecord(1, 300, "1")
	for failure, m := range map[string]task.Message{"": batchOf(data)[0], "a row has stopped it": liveMessage(data)} {
		p := newPipeline("steps: {explode: {n: l}}", tightBytes, nil)
		p.crashAfter(t, 3, m)
		p.job.Ending, p.job.Failure = true, failure
		if !p.lane.MustSeal() {
			t.Errorf("with the failure %q, the lane waits for its message", failure)
		}
		if sealed := p.lane.Seal(); sealed.Position != m.Sequence || sealed.Partial != nil {
			t.Errorf("with the failure %q, the lane is sealed at %d, %+v", failure, sealed.Position, sealed.Partial)
		}
	}
}

func TestABatchFailsIfAMessageThatWasBegunIsGone(t *testing.T) {
	batch := batchOf(listRecord(1, 300, "1"))
	p := newPipeline("steps: {explode: {n: l}}", tightBytes, nil)
	p.crashAfter(t, 3, batch[0])
	if got := p.mustRead(t, batch[1]); strings.Count(got, "\n") != 1 || !strings.Contains(got, "one of its messages was lost") {
		t.Errorf("got %.300s", got)
	}
}

// Each job would work for long with no commit, which is the only other place where it could stop.
func TestLongLoopsCanBeInterrupted(t *testing.T) {
	const hopping = "input: {time: ts}\nsteps:\n- window: {size: 10000s, every: 1s}\n"
	var sparse strings.Builder
	for i := range 200_000 {
		fmt.Fprintf(&sparse, `{"ts":%d}`+"\n", 1_000_000_000+i*10_000)
	}
	list := listRecord(1, 5000, "1")
	for name, c := range map[string]struct{ job, data string }{
		"explodes":                 {"steps: [{explode: {a: l}}, {explode: {b: l}}, {explode: {c: l}}, {filter: c < 0}]", list},
		"explodes after a reduce":  {"steps: [{sort: id}, {explode: {a: l}}, {explode: {b: l}}, {explode: {c: l}}, {filter: c < 0}]", list},
		"an expression":            {"steps: {filter: 'any(l, -# - 1 in l)'}", list},
		"the windows of records":   {hopping + "- filter: window_start == null", sparse.String()},
		"the windows of the panes": {hopping + "- aggregate: {values: {n: count()}}\n- filter: n < 0", sparse.String()},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var asked int
			p := newPipeline(c.job, roomyBytes, func() error {
				asked++
				if asked > 50_000 {
					return errStopped
				}
				return nil
			})
			err := p.read(batchOf(c.data)...)
			if !errors.Is(err, errStopped) || asked > 50_010 || p.results.Len() > 0 {
				t.Errorf("after %d questions, got %v and the results %.200s", asked, err, &p.results)
			}
			for _, commit := range p.commits {
				if commit.Totals.Rejected > 0 {
					t.Error("an interrupted record was rejected")
				}
			}
		})
	}
}

func TestWhatALaneKnowsOfTimeAndSendersIsTheSameAtAnyMemory(t *testing.T) {
	const job = "input: {time: ts, delay: 0s}\nsteps: [{explode: {n: l}}, {window: 1s}]"
	first := task.Message{Sequence: 1, Stored: dawn, Header: wire.Header{Sender: "s"}, Data: []byte(listRecord(100, 1, "1") + listRecord(101, 1, "1"))}
	// An hour later, a record that is an hour ahead is no leap. The one after it is late.
	second := task.Message{Sequence: 2, Stored: dawn + record.Instant(time.Hour), Header: wire.Header{Sender: "s", Goodbye: true},
		Data: []byte(listRecord(3700, 300, "1") + listRecord(1, 1, "1") + listRecord(3701, 300, "1"))}
	roomy, tight := newPipeline(job, roomyBytes, nil), newPipeline(job, tightBytes, nil)
	roomy.mustRead(t, first, second)
	tight.mustRead(t, first, second)
	if got, want := tight.lane.Step().Lane.Clock, roomy.lane.Step().Lane.Clock; !reflect.DeepEqual(got, want) || want.Senders[0].Late != 1 {
		t.Errorf("with little memory the clock is\n%+v, and with much\n%+v", got, want)
	}
}

func TestAMessageWhoseFirstRecordsCameBeforeIsRehearsedToo(t *testing.T) {
	p := newPipeline("on_error: fail\nsteps: [{explode: {n: l}}, {filter: n * 1 >= 0}]", tightBytes, nil)
	known, longer := liveMessage(listRecord(1, 1, "1")), liveMessage(listRecord(1, 1, "1")+listRecord(2, 300, "1")+listRecord(3, 1, `"x"`))
	known.Header.Records, longer.Header.Records, longer.Sequence = 1, 3, known.Sequence+1
	if err := p.read(known, longer); !task.IsFault(err) || len(p.commits) != 1 {
		t.Errorf("after %d commits, got %v", len(p.commits), err)
	}
}
