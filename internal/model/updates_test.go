package model

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/memlog"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/run"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// The other tests hold batches to the model. These hold the table of a job whose results update to the batch of its records so far.

// sent is one record, as a message of its own.
type sent struct {
	lane, input int
	format      format.Name
	stored      time.Time
	data        string
}

// follower is what a reader of a table's changes knows.
type follower struct {
	observed
	table map[string]*wire.TableRow
	// late has the messages of the records that were.
	late   map[wire.Sequence]bool
	update uint64
	// open is set in the middle of an update, and changed has its keys.
	open    bool
	changed map[string]bool
}

func (f *follower) take(r *wire.Result) error {
	switch r.Kind {
	case wire.ResultReject:
		reject, err := wire.ParseReject(r.Data)
		f.late[reject.Message] = f.late[reject.Message] || reject.Kind == wire.RejectLate
		return err
	case wire.ResultSnapshot:
		_, rows, err := wire.DecodeSnapshotPart(r.Data)
		for _, row := range rows {
			if known := f.table[row.Key]; f.open || known == nil || known.Output != row.Output || !bytes.Equal(known.Row, row.Row) {
				return fmt.Errorf("a snapshot has %s: %s, and the table does not", row.Key, row.Row)
			}
		}
		return err
	}
	return f.change(r)
}

func (f *follower) change(r *wire.Result) error {
	c := r.Change
	if !f.open {
		f.update++
		clear(f.changed)
	}
	row, known := &wire.TableRow{Output: strings.Clone(r.Output), Key: c.Key, Order: bytes.Clone(c.Order), Row: bytes.Clone(r.Data)}, f.table[c.Key]
	switch {
	case c.Update != f.update:
		return fmt.Errorf("update %d follows %d", c.Update, f.update-1)
	case known == nil && c.Deleted, known != nil && !c.Deleted && bytes.Equal(known.Row, row.Row) && known.Compare(row) == 0:
		return fmt.Errorf("%s: %s changes nothing", c.Key, r.Data)
	case f.changed[r.Output+" "+c.Key]:
		return fmt.Errorf("%s changes twice in one update", c.Key)
	}
	f.open, f.changed[r.Output+" "+c.Key], f.table[c.Key] = !c.Last, true, row
	if c.Deleted {
		delete(f.table, c.Key)
	}
	return nil
}

func (f *follower) rows() (rows []string) {
	for _, row := range slices.SortedFunc(maps.Values(f.table), (*wire.TableRow).Compare) {
		rows = append(rows, describeRow(row.Output, string(row.Row)))
	}
	return rows
}

// followedLog gives a follower the results that it stores.
type followedLog struct {
	*memlog.Log
	*follower
	published *wire.Sequence
}

func (l followedLog) OpenResults(context.Context) (driver.ResultWriter, error) {
	return memlog.NewResultWriter(*l.published, func(r *wire.Result) error {
		*l.published = r.Sequence
		if err := l.AppendResult(r); err != nil {
			return err
		}
		return l.take(r)
	}), nil
}

// seenTable is a table after some of the records.
type seenTable struct {
	records int
	rows    []string
}

// runUpdates sends the records in shifts, each to a node that starts anew, and returns the table after each.
func (s setting) runUpdates(outer *testing.T, t *rapid.T, graph *dataflow.Graph, records []sent) (tables []seenTable, f *follower) {
	s.limits.CheckpointBytes = pick[int64](t, "checkpoint", 1<<20, 1, 2000)
	d := &deployed{setting: s, job: &task.Job{Graph: graph, Limits: s.limits, Deployment: &wire.Deployment{Name: "job", Format: wire.Version,
		Lanes: s.lanes, Stages: len(graph.Stages), Edges: graph.Edges(), Partitions: s.partitions, FrameStreams: 1, MessageBytes: 1 << 30}}}
	f = &follower{table: map[string]*wire.TableRow{}, late: map[wire.Sequence]bool{}, changed: map[string]bool{}}
	perShift := pick(t, "records a shift", 6, 2, 15)
	for i := range records {
		if oneIn(t, perShift, "shift") {
			tables = append(tables, seenTable{records: i})
		}
	}
	tables = append(tables, seenTable{records: len(records)})
	var err error
	synctest.Test(outer, func(bubble *testing.T) {
		time.Sleep(time.Until(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)))
		log := followedLog{memlog.New(d.job, func() record.Instant { return record.Instant(d.stored.UnixNano()) }), f, new(wire.Sequence)}
		for i, next := 0, 0; i < len(tables) && err == nil; i++ {
			for ; next < tables[i].records && err == nil; next++ {
				r := records[next]
				d.stored = r.stored
				err = log.Append(d.job.InputStream(), &memlog.Message{Subject: d.job.LaneSubject(r.lane % s.lanes),
					Header: wire.Header{Input: graph.Inputs[r.input].Name, Format: r.format}, Data: []byte(r.data)})
			}
			if err == nil {
				err = d.workOn(bubble.Context(), log)
			}
			if err == nil && f.open {
				err = fmt.Errorf("update %d has no last change", f.update)
			}
			tables[i].rows = f.rows()
		}
		if last, _ := log.LastCommit(bubble.Context(), d.job.Publisher()); last != nil && err == nil {
			err = f.takeSummary(last.Account.Live)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return tables, f
}

// batchOf runs the records as a batch, in their order.
func batchOf(t *rapid.T, graph *dataflow.Graph, records []sent, late map[wire.Sequence]bool) (o observed) {
	next := 0
	batch := run.Batch{Graph: graph, Lanes: 1, Partitions: 2, MemoryBytes: 1 << 30, Result: o.take, Next: func([]byte) (string, format.Chunk, error) {
		for next < len(records) {
			r := records[next]
			next++
			in := graph.Inputs[r.input]
			for chunk, err := range formats.SplitMessage([]byte(r.data), "message", r.format, &in.Options) {
				if err == nil && !late[wire.Sequence(next)] {
					return in.Name, chunk, nil
				}
			}
		}
		return "", format.Chunk{}, io.EOF
	}}
	if err := batch.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	return o
}

// checkUpdates holds each table to the batch of the job without `update`, and the last to a batch of the job itself too.
func checkUpdates(outer *testing.T, t *rapid.T, j *job, s setting, records []sent, seen census) {
	j.stops = false
	text := j.yaml()
	t.Logf("the job:\n%s", text)
	for i, r := range records {
		t.Logf("%d: lane %d, input %d: %s", i+1, r.lane%s.lanes, r.input, r.data)
	}
	plain, err := jobfile.Load("job.yaml", []byte(text), jobfile.Files{})
	if err != nil {
		t.Skip(err)
	}
	if slices.ContainsFunc(plain.Inputs, func(in *dataflow.Input) bool { return in.Time.Required && in.Time.Value.Eval == nil }) {
		t.Skip("a batch has no times")
	}
	graph := load(t, text+"output: {update: 100ms, keep: "+pick(t, "keep", "7d", "2s")+"}\n")
	tables, f := s.runUpdates(outer, t, graph, records)
	var want observed
	for _, table := range tables {
		want = batchOf(t, plain, records[:table.records], f.late)
		what := fmt.Sprintf("the table and the batch of %d records", table.records)
		same(t, what, sorted(table.rows), sorted(want.rows))
		same(t, "the order of "+what, byOutput(table.rows), byOutput(want.rows))
	}
	same(t, "a batch of the job and of that without `update`", batchOf(t, graph, records, f.late).rows, want.rows)
	for name, n := range want.summary.counts {
		if f.summary.counts[name] != n {
			t.Fatalf("the counters are %v, and those of the batch %v", f.summary.counts, want.summary.counts)
		}
	}
	if oneIn(t, 3, "a key") {
		checkKeyedUpdates(outer, t, text, plain.Output.Columns, s, records)
	}
	seen["a table with rows"] += min(len(want.rows), 1)
	seen["a late record"] += min(f.summary.Late, 1)
}

// checkKeyedUpdates gives a job one of its columns as its key, so that rows hide each other.
func checkKeyedUpdates(outer *testing.T, t *rapid.T, text string, columns []string, s setting, records []sent) {
	key := pick(t, "output key", append([]string{"k"}, columns...)...)
	graph, err := jobfile.Load("job.yaml", fmt.Appendf(nil, "%soutput: {update: 100ms, key: %q}\n", text, key), jobfile.Files{})
	if err != nil {
		return
	}
	tables, f := s.runUpdates(outer, t, graph, records)
	for _, table := range tables {
		same(t, fmt.Sprintf("the table by %s and the batch of %d records", key, table.records), sorted(table.rows), sorted(batchOf(t, graph, records[:table.records], f.late).rows))
	}
}

func sorted(rows []string) []string { return slices.Sorted(slices.Values(rows)) }

func TestATableIsTheBatchOfItsRecordsSoFar(outer *testing.T) {
	seen := census{}
	rapid.Check(outer, func(t *rapid.T) {
		j, s := drawJob(t), drawSetting(t)
		j.delay = 100 * 365 * 24 * time.Hour
		if oneIn(t, 2, "a table") {
			j.table = pick(t, "key", "key: k", "key: [k, n]") + pick(t, "deleted", ", deleted: x == null", "")
		}
		var records []sent
		for i, in := range j.inputs {
			for _, f := range in.files {
				name, _ := formats.ByExtension(f.name)
				var header string
				if name == format.CSV {
					header = strings.Join(inputFields, ",") + "\n"
				}
				for _, w := range f.records {
					records = append(records, sent{lane: below(t, 5, "lane"), input: i, format: name, data: header + w.text + "\n"})
				}
			}
		}
		records = rapid.Permutation(records).Draw(t, "order")
		for i := range records {
			records[i].stored = time.Date(2027, 1, 1, 0, 0, i, 0, time.UTC)
		}
		checkUpdates(outer, t, j, s, records, seen)
	})
	if seen["a table with rows"] == 0 {
		outer.Error("no table had rows")
	}
}

// firstEpoch returns the records before the first marker, stored so far apart that none is a leap.
func (tr traffic) firstEpoch() (records []sent) {
	for i, a := range tr.epochs[0] {
		records = append(records, sent{lane: a.lane, input: a.input, format: format.JSONL, data: a.text + "\n", stored: a.stored.Add(time.Duration(i) * time.Hour)})
	}
	return records
}

func TestATableOfStepsThatRememberIsTheBatchOfItsRecordsSoFar(outer *testing.T) {
	seen := census{}
	rapid.Check(outer, func(t *rapid.T) {
		j, s := drawRememberingJob(t, true), drawSetting(t)
		tr := drawTraffic(t, j)
		s.lanes = tr.lanes
		if oneIn(t, 3, "a table") {
			j.table = pick(t, "key", "key: {slot: id % 7}", "key: [k, g]") + pick(t, "deleted", ", deleted: x == null", "")
		}
		checkUpdates(outer, t, j.job, s, tr.firstEpoch(), seen)
	})
	if seen["a table with rows"] == 0 || seen["a late record"] == 0 {
		outer.Errorf("the jobs had only %v", seen)
	}
}
