//go:build unix

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	jobstatus "github.com/riffle/riffle/internal/status"
	"github.com/riffle/riffle/internal/wire"
)

// bucketValues returns nil for a bucket that is not there.
func (b *bed) bucketValues(name string) map[string]string {
	b.t.Helper()
	kv, err := b.js.KeyValue(b.t.Context(), name)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return nil
	}
	b.check(err)
	watcher, err := kv.WatchAll(b.t.Context(), jetstream.IgnoreDeletes())
	b.check(err)
	defer func() { _ = watcher.Stop() }()
	values := map[string]string{}
	for entry := <-watcher.Updates(); entry != nil; entry = <-watcher.Updates() {
		values[entry.Key()] = string(entry.Value())
	}
	return values
}

func (b *bed) bucketComesTo(name string, want map[string]string) {
	b.t.Helper()
	var got map[string]string
	defer func() { same(b.t, "the bucket "+name, fmt.Sprint(got), fmt.Sprint(want)) }()
	eventually(b.t, "the bucket "+name+" has its rows", func() bool {
		got = b.bucketValues(name)
		return got != nil && maps.Equal(got, want)
	})
}

// outputsAreUpToDate waits until a job's outputs have taken all of its results so far.
func (b *bed) outputsAreUpToDate(job string) {
	b.t.Helper()
	eventually(b.t, "the outputs of "+job+" are up to date", func() bool {
		var s struct {
			Outputs []struct{ Backlog int }
		}
		b.check(json.Unmarshal([]byte(b.run("riffle", "status", job, "--json")), &s))
		var backlog int
		for _, out := range s.Outputs {
			backlog += out.Backlog
		}
		return s.Outputs != nil && backlog == 0
	})
}

// storedOn waits until a stream has so many messages on some subjects, and returns all that it then has there.
func (b *bed) storedOn(name, filter string, count int) (all []jetstream.Msg) {
	b.t.Helper()
	stream, err := b.js.Stream(b.t.Context(), name)
	b.check(err)
	var stored int
	eventually(b.t, fmt.Sprint(name, " has ", count, " messages"), func() bool {
		info, err := stream.Info(b.t.Context(), jetstream.WithSubjectFilter(filter))
		stored = 0
		if err == nil {
			for _, n := range info.State.Subjects {
				stored += int(n)
			}
		}
		return stored >= count
	})
	// A cluster that is recovering may cut a fetch short.
	eventually(b.t, fmt.Sprint(name, " gives its ", stored, " messages"), func() bool {
		consumer, err := stream.CreateConsumer(b.t.Context(), jetstream.ConsumerConfig{FilterSubject: filter, MaxAckPending: -1})
		b.check(err)
		batch, err := consumer.Fetch(stored, jetstream.FetchMaxWait(patience/3))
		b.check(err)
		all = nil
		for m := range batch.Messages() {
			all = append(all, m)
		}
		return len(all) == stored
	})
	return all
}

func bodies(all []jetstream.Msg) (text string) {
	for _, m := range all {
		text += string(m.Data()) + "\n"
	}
	return text
}

func TestABucketKeepsTheTableAndLeavesOthersKeysAlone(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	deployed := b.start("riffle", "deploy", b.write("j.yaml", balanceJob("kv: balances, update: 20ms")))
	deployed.exits(0)
	deployed.says("the rows of a named batch do not go there")
	kv, err := b.js.KeyValue(t.Context(), "balances")
	b.check(err)
	bucket := userBucket{b, kv}
	bucket.put("theirs", "1")
	b.publish("riffle.j.in", payment("a b", 1), payment("gone", 2), payment("taken", 3), `{"amount":4}`)
	b.bucketComesTo("balances", map[string]string{"theirs": "1", "a=20b": balanceRow("a b", 1), "gone": balanceRow("gone", 2), "taken": balanceRow("taken", 3)})
	if rejects := b.run("riffle", "rejects", "j"); !strings.Contains(rejects, "a part of its key is null") {
		t.Errorf("the rejects are %q", rejects)
	}
	b.shows("j", "the reject among all records", func(j *jobstatus.Job) bool { return j.Totals.Rejected == 1 })
	b.run("producer", "j", b.write("batch.jsonl", payment("batch", 9)), "--batch", "b")
	bucket.put("taken", "2")
	b.publish("riffle.j.in", payment("taken", -3), payment("gone", -2), payment("a b", 1))
	b.bucketComesTo("balances", map[string]string{"theirs": "1", "a=20b": balanceRow("a b", 2), "taken": "2"})
	b.outputsAreUpToDate("j")
	if shown := b.run("riffle", "status", "j"); !strings.Contains(shown, "the bucket balances is up to date") {
		t.Errorf("the status is:\n%s", shown)
	}
	unconfirmed := b.start("riffle", "remove", "j")
	unconfirmed.exits(2)
	unconfirmed.says("the keys that j has in the bucket balances are deleted with it")
	b.run("riffle", "remove", "j", "--yes")
	b.bucketComesTo("balances", map[string]string{"theirs": "1", "taken": "2"})
	if b.hasStream("riffle_j_") {
		t.Errorf("the job has left a stream: %q", b.streamNames())
	}
}

func TestABucketThatLacksRowsGetsTheWholeTable(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	_, err := b.js.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "lists", MaxValueSize: 300, History: 3})
	b.check(err)
	b.deploy("j", "steps: {aggregate: {by: id, values: {text: max(text)}}}\noutput: {kv: lists, update: 20ms}\n")
	short, long := `{"id":"a","text":"b"}`, `{"id":"a","text":"`+strings.Repeat("c", 400)+`"}`
	want := map[string]string{"a": short, "b": `{"id":"b","text":"b"}`}
	b.publish("riffle.j.in", want["a"], want["b"])
	b.bucketComesTo("lists", want)

	// An older value must not pass for the row.
	b.publish("riffle.j.in", long)
	b.isHeldUp("j", "the bucket lists was not given 1 row: the value of the key a has 420 bytes, and the bucket takes 300")
	b.bucketComesTo("lists", map[string]string{"b": want["b"]})
	_, err = b.js.UpdateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "lists", MaxValueSize: 1000, History: 3})
	b.check(err)
	want["a"] = long
	b.bucketComesTo("lists", want)
	b.until("j", "lacks no row", func(s status) bool { return !strings.Contains(s.Why, "not given") })

	stream, err := b.js.Stream(t.Context(), "KV_lists")
	b.check(err)
	b.check(stream.Purge(t.Context()))
	b.bucketComesTo("lists", want)
	// The job's next write comes before it has seen the bucket empty.
	b.outputsAreUpToDate("j")
	b.check(stream.Purge(t.Context()))
	want["c"] = `{"id":"c","text":"b"}`
	b.publish("riffle.j.in", want["c"])
	b.bucketComesTo("lists", want)
	b.check(b.js.DeleteKeyValue(t.Context(), "lists"))
	b.bucketComesTo("lists", want)
}

func TestABucketFollowsItsJobThroughReplaces(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", balanceJob("update: 20ms, kv: first"))
	b.publish("riffle.j.in", payment("a", 1), payment("b", 2))
	before := map[string]string{"a": balanceRow("a", 1), "b": balanceRow("b", 2)}
	b.bucketComesTo("first", before)

	renamed := b.replace("j", balanceJob("update: 20ms, kv: second"))
	renamed.exits(0)
	renamed.says("the job no longer keeps the bucket first")
	follower := b.start("riffle", "results", "j", "--follow")
	b.publish("riffle.j.in", payment("c", 1))
	follower.prints(`"c"`)
	table := map[string]string{}
	for line := range strings.Lines(b.run("riffle", "results", "j")) {
		var row struct{ Account string }
		b.check(json.Unmarshal([]byte(line), &row))
		table[row.Account] = strings.TrimSpace(line)
	}
	b.bucketComesTo("second", table)
	b.bucketComesTo("first", before)

	// A new table takes the place of the old one's keys, and of no others.
	kv, err := b.js.KeyValue(t.Context(), "second")
	b.check(err)
	userBucket{b, kv}.put("theirs", "1")
	b.replace("j", "steps: {aggregate: {by: amount, values: {n: count()}}}\noutput: {update: 20ms, kv: second}\n", "--force").exits(0)
	b.publish("riffle.j.in", payment("a", 7))
	b.bucketComesTo("second", map[string]string{"theirs": "1", "7": `{"amount":7,"n":1}`})
	follower.prints(`{"_op":"delete","account":"c"}`)
	follower.prints(`{"_op":"put","amount":7,"n":1}`)
}

func TestRowsThatDoNotUpdateArePutUnderTheirKeys(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", "lanes: 1\noutput: {kv: latest, key: [site, id], update: off}\n")
	reading := func(id string, n int) string { return fmt.Sprintf(`{"site":"x.y","id":%s,"n":%d}`, id, n) }
	b.publish("riffle.j.in", reading("1", 1), reading("2", 2), reading("1", 3), reading("null", 4))
	b.bucketComesTo("latest", map[string]string{"x=2Ey.1": reading("1", 3), "x=2Ey.2": reading("2", 2)})
	b.run("producer", "j", b.write("in.jsonl", reading("2", 5)+"\n"+reading(`""`, 6)+"\n"+reading("2", 7)+"\n"), "--batch", "b")
	b.bucketComesTo("latest", map[string]string{"x=2Ey.1": reading("1", 3), "x=2Ey.2": reading("2", 7)})
	batch := b.start("riffle", "results", "j", "--batch", "b")
	same(t, "the batch's rows", batch.exits(3), b.read("in.jsonl"))
	batch.says("the bucket latest cannot store the row: a part of its key is empty text")
	if rejects := b.run("riffle", "rejects", "j"); strings.Count(rejects, "cannot store the row") != 2 {
		t.Errorf("the rejects are %q", rejects)
	}
	b.shows("j", "both rejects", func(j *jobstatus.Job) bool { return j.Totals.Rejected == 2 && j.Live.Rejected == 1 })
}

func TestAKeyAndASubjectTakeNestedValues(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	const nested, flat = `{"user":{"id":7},"n":1}`, `{"user.id":8,"n":1}`
	for job, text := range map[string]string{"table": "output: {", "once": "output: {update: off, ", "columns": "steps: [select: [user, n]]\noutput: {"} {
		b.deploy(job, fmt.Sprintf(`%skv: %s, key: user.id, subject: "%[2]s.{user.id}"}`, text, job))
		rows, err := b.nc.SubscribeSync(job + ".7")
		b.check(err)
		want := map[string]string{"7": nested}
		b.publish("riffle."+job+".in", nested)
		if job != "columns" {
			want["8"] = flat
			b.publish("riffle."+job+".in", flat)
		}
		b.bucketComesTo(job, want)
		m, err := rows.NextMsg(patience)
		b.check(err)
		same(t, "the row on the subject", strings.TrimSpace(string(m.Data)), nested)
	}
}

func TestPlainSubscribersGetRowsAndChanges(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	subscriber, err := b.nc.SubscribeSync("alerts.>")
	b.check(err)
	b.check(b.nc.Flush())
	gets := func(want string) *nats.Msg {
		t.Helper()
		m, err := subscriber.NextMsg(patience)
		b.check(err)
		same(t, "a message", strings.Join(strings.Fields(strings.Join([]string{m.Subject, m.Reply, m.Header.Get("Riffle-Op"), m.Header.Get("Riffle-Key"),
			m.Header.Get("Riffle-Last"), m.Header.Get("Riffle-Batch"), string(m.Data)}, " ")), " "), want)
		return m
	}
	deployed := b.start("riffle", "deploy", b.write("rows.yaml", "lanes: 1\noutput:\n  subject: alerts.{service}.high\n"))
	deployed.exits(0)
	deployed.says("no stream takes alerts.*.high")
	b.publish("riffle.rows.in", `{"service":"a.*"}`, `{"n":1}`)
	gets(`alerts.a%2E%2A.high {"service":"a.*"}`)
	gets(`alerts.%null.high {"n":1}`)
	b.run("producer", "rows", b.write("in.jsonl", `{"service":1}`+"\n"+`{"service":2}`), "--batch", "b")
	gets(`alerts.1.high b {"service":1}`)
	gets(`alerts.2.high b {"service":2}`)

	b.deploy("table", balanceJob(`update: 20ms, subject: "alerts.{account}"`))
	b.publish("riffle.table.in", payment("a", 1))
	gets("alerts.a put a true " + balanceRow("a", 1))
	b.publish("riffle.table.in", payment("a", -1))
	gets(`alerts.a delete a true {"account":"a"}`)
}

func TestEachKindOfStreamStoresEachRowOnce(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.stream(jetstream.StreamConfig{Name: "limits", Subjects: []string{"to.limits"}, MaxMsgSize: 1000})
	b.stream(jetstream.StreamConfig{Name: "queue", Subjects: []string{"to.queue"}, Retention: jetstream.WorkQueuePolicy})
	b.stream(jetstream.StreamConfig{Name: "renames", Subjects: []string{"to.renames"}, SubjectTransform: &jetstream.SubjectTransformConfig{Source: "to.*", Destination: "as.{{wildcard(1)}}"}})
	b.deploy("next", "input: {subjects: to.next}\n")
	b.deploy("j", "lanes: 1\noutput:\n  subject: to.{to}\n")
	subscriber, err := b.nc.SubscribeSync("to.*")
	b.check(err)
	b.check(b.nc.Flush())
	const rows = 600
	targets := []string{"limits", "queue", "renames", "next", "nobody"}
	row := func(to string, n int) string { return fmt.Sprintf(`{"to":%q,"n":%d}`, to, n) }
	b.publish("riffle.j.in", `{"to":"limits","text":"`+strings.Repeat("x", 1000)+`"}`,
		linesOf(rows*len(targets), func(i int) string { return row(targets[i%len(targets)], i/len(targets)) }))
	want := func(to string) string { return linesOf(rows, func(i int) string { return row(to, i) }) }
	b.resultsAre("next", want("next"))
	b.outputsAreUpToDate("j")
	for _, stream := range targets[:3] {
		same(t, "the stream "+stream, bodies(b.storedOn(stream, ">", rows)), want(stream))
	}
	b.isHeldUp("j", "was not given 1 row: a row on to.limits has 1025 bytes, and the stream limits takes 1000")
	if heard, _, err := subscriber.Pending(); err != nil || heard < rows*len(targets) || heard > rows*len(targets)+300 {
		t.Errorf("a subscriber has had %d messages, with the error %v", heard, err)
	}
}

func TestASubjectGetsWhatWasPublishedBeforeItWasReplaced(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.stream(jetstream.StreamConfig{Name: "rows", Subjects: []string{"rows.*"}})
	job := func(subject string) string { return "lanes: 1\noutput: {subject: " + subject + "}\n" }
	b.deploy("j", job("rows.a"))
	// With no nodes, a replace publishes the old job's rows itself, and delivers none.
	for i, next := range []string{"rows.b", "rows.c"} {
		b.publish("riffle.j.in", series(i, i)...)
		b.replace("j", job(next)).exits(0)
	}
	b.publish("riffle.j.in", series(2, 2)...)
	b.nodes(1)
	for i, subject := range []string{"rows.a", "rows.b", "rows.c"} {
		same(t, "the rows on "+subject, bodies(b.storedOn("rows", subject, 1)), seriesRows(i, i))
	}
	b.outputsAreUpToDate("j")
	if stored := b.streamState("rows").Msgs; stored != 3 {
		t.Errorf("the stream has %d messages", stored)
	}
}

func TestResultsWaitForAnOutputThatIsHeldUp(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	config := jetstream.StreamConfig{Name: "rows", Subjects: []string{"rows"}, MaxMsgs: 1, Discard: jetstream.DiscardNew}
	b.stream(config)
	b.deploy("j", "lanes: 1\noutput: {subject: rows, keep: 1s}\n")
	b.publish("riffle.j.in", series(1, 5)...)
	b.isHeldUp("j", "the output to the subject rows is held up: cannot store a row on rows")
	b.reconfigure("rows", func(c *jetstream.StreamConfig) { c.MaxMsgs = -1 })
	same(t, "the rows", bodies(b.storedOn("rows", ">", 5)), seriesRows(1, 5))
	eventually(t, "the results have been trimmed", func() bool { return b.streamState("_results").Msgs == 0 })
}

func TestADeployRefusesAnOutputThatCannotWork(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.userBucket("origin")
	_, err := b.js.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "copy", Mirror: &jetstream.StreamSource{Name: "origin"}})
	b.check(err)
	b.stream(jetstream.StreamConfig{Name: "sealed", Subjects: []string{"sealed.>"}, Duplicates: time.Second})
	b.reconfigure("sealed", func(c *jetstream.StreamConfig) { c.Sealed = true })
	b.stream(jetstream.StreamConfig{Name: "events", Subjects: []string{"events.>"}})
	b.stream(jetstream.StreamConfig{Name: "all", Sources: []*jetstream.StreamSource{{Name: "events"}}})
	before := fmt.Sprint(b.streamNames())
	for job, want := range map[string]string{
		balanceJob("kv: copy"):          "the bucket copy is a mirror of KV_origin",
		balanceJob("subject: sealed.a"): "the stream sealed, which takes sealed.a, is sealed",
		"input: {stream: KV_origin, on_gap: continue}\noutput: {kv: origin, key: [id]}": "would feed itself",
		"input: {subjects: events.*}\noutput: {subject: \"events.{kind}\"}":             "would feed itself",
		"input: {subjects: fresh.*}\noutput: {subject: fresh.a}":                        "would feed itself",
		"input: {stream: all}\noutput: {subject: events.a}":                             "would feed itself",
	} {
		refused := b.start("riffle", "deploy", b.write("j.yaml", job))
		refused.exits(2)
		refused.says(want)
	}
	same(t, "the streams", fmt.Sprint(b.streamNames()), before)
	b.deploy("j", "input: {subjects: events.in}\noutput: {subject: events.out}")
}

func TestOutputsReachAHubFromItsLeafNode(t *testing.T) {
	t.Parallel()
	b, _ := newHubBed(t, leafJetStream)
	const domain = "--js-domain=hub"
	b.stream(jetstream.StreamConfig{Name: "changes", Subjects: []string{"changes.*"}})
	b.run("riffle", "deploy", domain, b.write("j.yaml", balanceJob(`kv: balances, update: 20ms, subject: "changes.{account}"`)))
	b.start("mapnode", domain)
	// The second node has to find out what the first has written.
	for balance := 1; balance <= 2; balance++ {
		reduces := b.start("reducenode", domain)
		b.publish("riffle.j.in", payment("a", 1))
		b.bucketComesTo("balances", map[string]string{"a": balanceRow("a", balance)})
		b.storedOn("changes", ">", balance)
		reduces.signal(syscall.SIGTERM)
		reduces.exits(0)
	}
	same(t, "the changes", bodies(b.storedOn("changes", ">", 2)), balanceRow("a", 1)+"\n"+balanceRow("a", 2)+"\n")
	same(t, "the table", b.run("riffle", "results", "j", domain), balanceRow("a", 2)+"\n")
	b.run("riffle", "remove", "j", "--yes", domain)
	b.bucketComesTo("balances", map[string]string{})
}

func TestRowsLargerThanAMessageAreWholeInATableAndInPiecesOnASubject(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 1)
	b.stream(jetstream.StreamConfig{Name: "changes", Subjects: []string{"changes"}})
	b.deploy("j", "lanes: 1\nsteps: [{aggregate: {by: id, values: {a: max(text), b: min(text)}}}]\noutput: {kv: rows, update: 20ms, subject: changes}\n")
	b.nodes(1)
	record := func(id string, bytes int) (in, out string) {
		text := strings.Repeat("x", bytes)
		return fmt.Sprintf(`{"id":%q,"text":%q}`, id, text), fmt.Sprintf(`{"id":%q,"a":%q,"b":%[2]q}`, id, text)
	}
	fits, fitsRow := record("fits", 450<<10)
	huge, hugeRow := record("huge", 600<<10)
	b.publish("riffle.j.in", fits, huge)
	b.printsTable("j", fitsRow+"\n"+hugeRow+"\n")
	b.isHeldUp("j", "the bucket rows was not given 1 row: the value of the key huge")
	b.bucketComesTo("rows", map[string]string{"fits": fitsRow})
	pieces := b.storedOn("changes", ">", 4)
	same(t, "the pieces", strings.ReplaceAll(bodies(pieces), "\n", ""), fitsRow+hugeRow)
	same(t, "the last piece", pieces[3].Headers().Get("Riffle-Piece"), "2/2")
}

func TestTheRowsOfAnAbortedBatchReachNoOutput(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.stream(jetstream.StreamConfig{Name: "rows", Subjects: []string{"rows"}})
	b.deploy("j", "lanes: 1\noutput: {subject: rows}\n")
	store := b.open("j")
	out, err := store.OpenResults(t.Context())
	b.check(err)
	// This is what an abort leaves of a batch whose rows are going out, until it has deleted those.
	for i, r := range []wire.Result{
		{Batch: "b", Data: []byte(seriesRows(1, 2))},
		{Batch: "b", First: 1},
		{Kind: wire.ResultDone, Batch: "b", First: 3, Data: []byte(`{"error":"aborted"}`)},
		{Batch: "good", Data: []byte(seriesRows(3, 4))},
		{Kind: wire.ResultDone, Batch: "good", First: 4, Data: []byte(`{}`)},
	} {
		r.Sequence, r.Output = wire.Sequence(i+1), wire.DefaultOutput
		b.check(out.Write(t.Context(), &r))
	}
	b.check(out.Flush(t.Context()))
	b.editJob("j", func(d *wire.Deployment) { d.Published, d.Outputs.Sinks[0].After = 5, 0 })
	b.nodes(1)
	b.publish("riffle.j.in", series(5, 5)...)
	same(t, "the rows", bodies(b.storedOn("rows", ">", 3)), seriesRows(3, 5))
}
