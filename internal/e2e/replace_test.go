//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// replace writes NAME.yaml and starts to replace the job with it.
func (b *bed) replace(name, job string, flags ...string) *process {
	b.t.Helper()
	return b.start("riffle", append([]string{"deploy", "--replace", b.write(name+".yaml", job)}, flags...)...)
}

// publishWith stores a message with headers, which are given as names and values in turn.
func (b *bed) publishWith(subject, data string, headers ...string) {
	b.t.Helper()
	m := nats.NewMsg(subject)
	for pair := range slices.Chunk(headers, 2) {
		m.Header.Set(pair[0], pair[1])
	}
	m.Data = []byte(data)
	_, err := b.js.PublishMsg(b.t.Context(), m)
	b.check(err)
}

func (b *bed) streamNames() (names []string) {
	for name := range b.js.StreamNames(b.t.Context()).Name() {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

// partial marks rows as split by a cut.
func partial(rows string) string { return strings.ReplaceAll(rows, "}\n", `,"partial":true}`+"\n") }

func TestAReplaceEmitsWhatIsOpenAndGoesOnFromThere(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", countJob("idle: never", "1m"))
	b.deploy("chained", "input: {stream: riffle_j_results}")
	follower := b.start("riffle", "results", "j", "--follow")
	b.publish("riffle.j.in", at(1), at(70))
	b.publishWith("riffle.j.in.3", at(71), "Riffle-Producer", "p", "Riffle-Seq", "0")

	replace := b.replace("j", "lanes: 2\noutput: {keep: 100s}\n"+countJob("idle: never", "1h"))
	replace.exits(0)
	replace.says("-  - window: 1m\n+  - window: 1h\n")
	old := row("10:00:00", 1) + partial(row("10:01:00", 2))
	same(t, "the old job's results", b.run("riffle", "results", "j"), old)

	for _, number := range []string{"0", "1", "1", "2", "3"} {
		b.publishWith("riffle.j.in.3", at(72), "Riffle-Producer", "p", "Riffle-Seq", number)
	}
	b.publish("riffle.j.end", "")
	b.resultsAre("j", old+partial(row("10:00:00", 3)))
	eventually(t, "the follower has both jobs' rows", func() bool { return follower.stdout.String() == old+partial(row("10:00:00", 3)) })
	b.servers[0].kill()
	b.servers[0].start()
	b.reconnected()
	b.publish("riffle.j.in", at(1))
	b.publish("riffle.j.end", "")
	b.resultsAre("chained", old+partial(row("10:00:00", 3))+row("10:00:00", 1))
	again := b.start("riffle", "deploy", "--replace", "j.yaml")
	again.exits(0)
	again.says("deployed already")
}

func TestServeReplacesAJobWithUnreadInput(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", "steps: [{select: a}]")
	b.publish("riffle.j.in", `{"a":1,"b":2}`)
	b.write("j.yaml", "steps: [{select: b}]")
	b.servers[0].kill()
	serve := []string{"serve", "--http", "off", "--listen", b.addresses[0], "j.yaml"}
	b.start("riffle", serve...).exits(2)
	b.start("riffle", append(serve, "--replace")...).says("msg=ready")
	b.reconnected()
	b.publish("riffle.j.in", `{"a":3,"b":4}`)
	b.resultsAre("j", `{"a":1}`+"\n"+`{"b":4}`+"\n")
}

func TestAReplaceWaitsForOpenBatchesOrFailsThem(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	job := func(lanes int) string {
		return fmt.Sprintf("lanes: %d\nsteps: [{aggregate: {values: {n%[1]d: count()}}}]", lanes)
	}
	send := func(batch string, number, lanes int) {
		b.publishWith(fmt.Sprint("riffle.j.in.", number%lanes), "{}", "Riffle-Batch", batch, "Riffle-Seq", fmt.Sprint(number))
	}
	b.deploy("j", job(3))
	for number := range 3 {
		send("whole", number, 3)
	}
	replace := b.replace("j", job(2))
	replace.says("waiting: the batch whole has not ended")
	b.publishWith("riffle.j.end", "", "Riffle-Batch", "whole", "Riffle-Count", "3")
	replace.exits(0)
	send("whole", 2, 3)
	b.publishWith("riffle.j.end", "", "Riffle-Batch", "whole", "Riffle-Count", "3")

	producer, in := b.piped("producer", "j", "--batch", "slow")
	b.feed(in, strings.Repeat("{}\n", 400_000))
	send("cut", 0, 2)
	b.until("j", "has two open batches", func(s status) bool { return len(s.OpenBatches) == 2 })
	b.replace("j", job(5), "--force").exits(0)
	send("cut", 1, 2)
	b.check(in.Close())
	producer.exits(1)
	producer.says("the job was replaced while the batch was open")
	failed := b.start("riffle", "results", "j", "--batch", "cut")
	failed.exits(1)
	failed.says("the job was replaced while the batch was open")

	b.run("producer", "j", "--batch", "next", b.write("next.jsonl", "{}\n"))
	same(t, "a batch of the new job", b.run("riffle", "results", "j", "--batch", "next"), `{"n5":1}`+"\n")
	same(t, "a batch of the first job", b.run("riffle", "results", "j", "--batch", "whole"), `{"n3":3}`+"\n")
	same(t, "live results and rejects", b.run("riffle", "results", "j")+b.run("riffle", "rejects", "j"), "")
	if open := b.until("j", "has no open batch", func(s status) bool { return len(s.OpenBatches) == 0 }); open.Failure != "" {
		t.Error(open.Failure)
	}
}

func TestAStoppedJobIsReplacedFromWhereItStopped(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", "on_error: fail\n"+countJob("idle: never", "1m"))
	b.publish("riffle.j.in", at(1), at(2))
	b.hasRead("j", 2)
	b.publish("riffle.j.in", at(61), "broken", at(62))
	b.until("j", "has stopped", func(s status) bool { return s.Failure != "" })
	b.replace("j", countJob("idle: never", "1h")).exits(0)
	b.publish("riffle.j.end", "")
	var counted int
	eventually(t, "every good record is counted", func() bool {
		counted = 0
		for line := range strings.Lines(b.run("riffle", "results", "j")) {
			var r struct{ N int }
			b.check(json.Unmarshal([]byte(line), &r))
			counted += r.N
		}
		return counted >= 4
	})
	if rejects := b.run("riffle", "rejects", "j"); counted != 4 || strings.Count(rejects, `"record":"broken"`) != 1 {
		t.Errorf("%d records are counted, want 4, and the rejects are %s", counted, rejects)
	}
}

func TestAJobThatLostInputIsReplacedFromWhatIsLeft(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.stream(jetstream.StreamConfig{Name: "SHORT", Subjects: []string{"short"}, MaxMsgs: 2})
	b.deploy("j", "input: {subjects: short}")
	b.publish("short", `{"n":1}`, `{"n":2}`, `{"n":3}`, `{"n":4}`)
	b.nodes(1)
	replace := b.replace("j", "input: {subjects: short}\nlanes: 1")
	replace.exits(0)
	replace.says("messages 1 to 2 of the stream SHORT were dropped")
	b.resultsAre("j", `{"n":3}`+"\n"+`{"n":4}`+"\n")
	if s := b.hasRead("j", 2); s.Failure != "" {
		t.Error(s.Failure)
	}
}

func TestAJobThatCannotFinishIsReplacedOnlyByForce(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", "on_error: fail\nsteps: [{distinct: a}, {set: {b: a + 1}}]")
	b.publish("riffle.j.in", `{"a":"text"}`)
	refused := b.replace("j", "steps: [{select: a}]")
	refused.exits(1)
	refused.says("the old job cannot finish")
	b.publish("riffle.j.in", `{"a":2}`)
	plain := b.start("riffle", "deploy", "j.yaml")
	plain.exits(2)
	plain.says("its replace was cut off")

	forced := b.replace("j", "lanes: 1\nsteps: [{select: a}]", "--force")
	forced.exits(0)
	forced.says("not yet emitted is dropped")
	b.resultsAre("j", `{"a":2}`+"\n")
}

func TestAForcedReplaceSaysWhenItCannotKeepTheStateThatItMeantTo(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", "on_error: fail\nsteps: [{distinct: a}, {set: {b: a + 1}}]")
	b.publish("riffle.j.in", `{"a":"text"}`)
	b.publish("riffle.j.end", "")
	b.because("j", "the job has stopped")
	b.replaced("j", "on_error: fail\nsteps: [{distinct: a}]", []string{"--force"}, "keeps its state\n", "no step keeps its state after all")
}

func TestRemoveDeletesWhatAReplaceHasLeftAndNoStreamOfTheUsers(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.stream(jetstream.StreamConfig{Name: "WEB", Subjects: []string{"web"}})
	b.deploy("j", "input: {subjects: [web, shared]}")
	b.replace("j", "input: {subjects: [web, shared]}\nlanes: 1").exits(0)
	b.publishWith("riffle.j.in", "{}", "Riffle-Batch", "open")
	replace := b.replace("j", "input: {subjects: web}")
	replace.says("waiting")
	b.run("riffle", "remove", "j", "--yes")
	replace.exits(1)
	if left := b.streamNames(); len(left) != 4 || left[2] != "WEB" || !strings.HasPrefix(left[3], "riffle-in-shared") {
		t.Errorf("the streams %q are left, want the buckets, WEB and the shared one", left)
	}
}

// versionJob passes each record's id through two reduce steps, which hold it until a marker, or a cut
// that changes them. Each third version changes the first, and each second the last.
func versionJob(version int) string {
	subjects := []string{`"web.*"`, "[web.eu, web.us]"}[version%2]
	return fmt.Sprintf("lanes: %d\npartitions: 2\ninput: {subjects: %s}\nsteps:\n"+
		"  - set: {version: %d}\n  - aggregate: {by: [id, version], values: {n: %s}}\n  - sort: id %s\n",
		[]int{3, 1, 2, 4}[version%4], subjects, version, []string{"count()", "count(id)"}[version/3%2], []string{"asc", "desc"}[version/2%2])
}

// writes matches the requests by which a replace changes anything.
var writes = regexp.MustCompile(`^\$JS\.API\.STREAM\.(CREATE|UPDATE|DELETE)\.riffle_j_|^\$KV\.riffle_jobs\.|\.blob\.(files|inherited)\.`)

// cutOff starts a replace and kills it at its nth write. It reports whether there were so many.
func (b *bed) cutOff(job string, n int32) bool {
	b.t.Helper()
	return b.cutOffAt(n, "deploy", "--replace", b.write("j.yaml", job))
}

// cutOffAt is cutOff for any command that deploys the job j.
func (b *bed) cutOffAt(n int32, args ...string) bool {
	b.t.Helper()
	var seen atomic.Int32
	replace := b.command("riffle", args...)
	started := make(chan struct{})
	for _, subject := range []string{"$JS.API.STREAM.*.*", "$KV.riffle_jobs.*", "_riffle.*.blob.*.*"} {
		watch, err := b.nc.Subscribe(subject, func(m *nats.Msg) {
			<-started
			if writes.MatchString(m.Subject) && seen.Add(1) == n {
				replace.signal(syscall.SIGKILL)
			}
		})
		b.check(err)
		defer func() { b.check(watch.Unsubscribe()) }()
	}
	b.check(b.nc.Flush())
	replace.start()
	close(started)
	if replace.wait() > 0 {
		b.t.Fatalf("%s failed:\n%s", replace, replace.stderr.String())
	}
	return seen.Load() >= n
}

// numberedTraffic sends records with ids from 1 in every way that a job takes them. It returns a
// function that stops it, and returns the last id.
func (b *bed) numberedTraffic() (stop func() int) {
	producer, in := b.piped("producer", "j", "--live", "--lane", "2")
	var number int
	publish := func(m *nats.Msg, record string, options ...jetstream.PublishOpt) error {
		m.Data = []byte(record)
		_, err := b.js.PublishMsg(b.t.Context(), m, options...)
		return err
	}
	var last string
	feeds := []func(record string) error{
		func(record string) error { _, err := in.WriteString(record + "\n"); return err },
		func(record string) error { return publish(nats.NewMsg("riffle.j.in"), record) },
		func(record string) error { return publish(nats.NewMsg("web.eu"), record) },
		func(record string) error { return publish(nats.NewMsg("web.us"), record) },
		// Each message is sent again before the next, so that some repeat crosses every cut.
		func(record string) (err error) {
			for i, text := range []string{last, record} {
				m := nats.NewMsg("riffle.j.in.1")
				if text != "" && err == nil {
					m.Header = nats.Header{"Riffle-Producer": {"twice"}, "Riffle-Seq": {fmt.Sprint(number + i)}}
					err = publish(m, text)
				}
			}
			number, last = number+1, record
			return err
		},
	}
	ctx, cancel := context.WithCancel(b.t.Context())
	var sent int
	var failure error
	var sending sync.WaitGroup
	sending.Go(func() {
		for ; ctx.Err() == nil && failure == nil; outlast(5 * time.Millisecond) {
			sent++
			failure = feeds[sent%len(feeds)](fmt.Sprintf(`{"id":%d}`, sent))
		}
	})
	return func() int {
		cancel()
		sending.Wait()
		b.check(failure)
		b.check(in.Close())
		producer.exits(0)
		return sent
	}
}

// countedOnce ends the live traffic, wants each id once among the results, and returns the versions that gave any.
func (b *bed) countedOnce(sent int) []int {
	b.t.Helper()
	b.publish("riffle.j.end", "")
	counts, versions := map[int]int{}, map[int]bool{}
	eventually(b.t, fmt.Sprint("all ", sent, " records have come out"), func() bool {
		clear(counts)
		for line := range strings.Lines(b.run("riffle", "results", "j")) {
			var r struct{ ID, N, Version int }
			b.check(json.Unmarshal([]byte(line), &r))
			counts[r.ID], versions[r.Version] = counts[r.ID]+r.N, true
		}
		return len(counts) >= sent
	})
	for id := 1; id <= sent; id++ {
		if counts[id] != 1 {
			b.t.Errorf("record %d is counted %d times", id, counts[id])
		}
	}
	same(b.t, "the rejects", b.run("riffle", "rejects", "j"), "")
	b.t.Logf("%d records went through %d versions", sent, len(versions))
	return slices.Sorted(maps.Keys(versions))
}

func TestReplacesUnderTrafficAreCutOffAtEachStep(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.stream(jetstream.StreamConfig{Name: "WEB", Subjects: []string{"web.*"}})
	b.deploy("j", versionJob(0))
	streams, stop := len(b.streamNames()), b.numberedTraffic()
	version := 1
	for step := int32(1); b.cutOff(versionJob(version), step); step++ {
		// A replace is finished by the same job, or by another.
		version += int(step % 2)
		b.replace("j", versionJob(version)).exits(0)
		version++
	}
	if versions := b.countedOnce(stop()); len(versions) < 10 {
		t.Errorf("only the versions %d gave results", versions)
	}
	if left := b.streamNames(); len(left) != streams {
		t.Errorf("the job has the streams %q, and had %d at first", left, streams)
	}
}

func TestFrozenNodesOfAReplacedJobDoNoHarmOnACluster(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 3)
	b.stream(jetstream.StreamConfig{Name: "WEB", Subjects: []string{"web.*"}, Replicas: 3})
	b.deploy("j", versionJob(0))
	mapNodes, reduceNodes := b.nodes(1)
	stop := b.numberedTraffic()
	b.hasRead("j", 50)
	created := func() time.Time {
		results, err := b.js.Stream(t.Context(), "riffle_j_results")
		b.check(err)
		return results.CachedInfo().Created
	}
	before := created()
	frozen := slices.Concat(mapNodes, reduceNodes)
	for _, p := range frozen {
		p.signal(syscall.SIGSTOP)
	}
	b.nodes(1)
	b.replace("j", versionJob(3)).exits(0)
	b.hasRead("j", b.status("j").Live.Read+50)
	for _, p := range frozen {
		p.signal(syscall.SIGCONT)
	}
	b.staffed("j", 4)
	sent := stop()
	b.replace("j", "replicas: 1\n"+versionJob(4)).exits(0)
	b.publish("web.eu", fmt.Sprintf(`{"id":%d}`, sent+1))
	if versions := b.countedOnce(sent + 1); !slices.Equal(versions, []int{0, 3, 4}) {
		t.Errorf("the versions %d gave results, want 0, 3 and 4", versions)
	}
	if after := created(); !after.Equal(before) {
		t.Errorf("readers know the results stream by its creation at %s, which is now %s", before, after)
	}
}
