//go:build unix

package e2e

import (
	"encoding/json"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/broker"
	jobstatus "github.com/riffle/riffle/internal/status"
	"github.com/riffle/riffle/internal/wire"
)

// open returns a job for a test to look into by itself.
func (b *bed) open(job string) broker.Store {
	b.t.Helper()
	conn, err := broker.Connect(broker.Options{Server: urlOf(b.addresses...), Patient: true})
	b.check(err)
	b.t.Cleanup(conn.Close)
	store, err := conn.Open(b.t.Context(), job)
	b.check(err)
	return store
}

func (p *process) prints(text string) {
	p.t.Helper()
	eventually(p.t, p.String()+" prints "+text, func() bool { return strings.Contains(p.stdout.String(), text) })
}

func TestStatusSaysWhyThereIsNoResultYet(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", countJob("idle: never", "1m"))
	because := func(why string) {
		t.Helper()
		b.because("j", why)
	}
	because("no mapnode and no reducenode is running")
	b.start("mapnode")
	because("no reducenode is running")
	b.start("reducenode")
	because("no record has come")

	b.check(b.nc.PublishMsg(&nats.Msg{Subject: "riffle.j.in", Data: []byte(at(1)), Header: nats.Header{wire.BatchHeader: {"may"}, wire.PartHeader: {"1/2"}}}))
	b.check(b.nc.PublishMsg(&nats.Msg{Subject: "riffle.j.end", Header: nats.Header{wire.BatchHeader: {"may"}, wire.PartHeader: {"1/2"}}}))
	because("part 2/2 of the batch may has not ended")

	b.publish("riffle.j.in.2", at(15), "not JSON")
	b.hasRead("j", 2)
	b.publish("riffle.j.in.1", at(50))
	b.hasRead("j", 3)
	because("lane 2 holds the watermark at 2026-03-01T10:00:10Z")
	text := strings.Join(strings.Fields(b.run("riffle", "status")), " ")
	for _, want := range []string{"j (running): lane 2 holds", "records 4 read, 1 rejected, 0 late; 0 out", "live 3 read",
		"open part 2/2 of the batch may has not ended; 1 record read", "a mapnode with 4 tasks", "a reducenode with 9 tasks"} {
		if !strings.Contains(text, want) {
			t.Errorf("the status lacks %q: %s", want, text)
		}
	}
}

func TestStatusCountsBacklogsWithNoConsumer(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.stream(jetstream.StreamConfig{Name: "DIRECT", Subjects: []string{"direct.*"}, AllowDirect: true})
	b.stream(jetstream.StreamConfig{Name: "PLAIN", Subjects: []string{"plain.*"}})
	b.deploy("j", "{lanes: 3, input: {subjects: [direct.a, plain.a]}}")
	for _, subject := range []string{"riffle.j.in", "riffle.j.in.0", "riffle.j.in.1", "direct.a", "direct.b", "plain.b", "plain.a"} {
		b.publish(subject, at(1), at(2))
	}
	b.publish("riffle.j.in.1", at(3))
	created, err := b.nc.SubscribeSync("$JS.EVENT.ADVISORY.CONSUMER.CREATED.>")
	b.check(err)
	b.check(b.nc.Flush())
	var job jobstatus.Job
	b.check(json.Unmarshal([]byte(b.run("riffle", "status", "--json")), &job))
	for i, want := range []uint64{4, 3, 0, 2, 2} {
		if lane := job.Tasks[i]; lane.Backlog != want || (lane.LagSeconds > 0) != (want > 0) {
			t.Errorf("%s has a backlog of %d and a lag of %g; want %d", lane.Task, lane.Backlog, lane.LagSeconds, want)
		}
	}
	b.check(b.nc.Flush())
	if n, _, _ := created.Pending(); n > 0 {
		t.Errorf("the status created %d consumers", n)
	}
}

func TestABatchThatOnlyTheLanesHaveReadIsHeardOf(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", countJob("idle: never", "1m"))
	b.start("mapnode")
	b.run("producer", "j", b.write("in.jsonl", at(1)), "--batch", "may")
	b.until("j", "has no backlog", func(s status) bool {
		return s.Tasks[0].Backlog+s.Tasks[1].Backlog+s.Tasks[2].Backlog+s.Tasks[3].Backlog == 0
	})

	store := b.open("j")
	leases, err := store.OpenBucket(t.Context(), wire.NodesBucket)
	b.check(err)
	why := func(batch wire.BatchID) (why string) {
		eventually(t, "a reducenode that commits nothing holds its tasks", func() bool {
			b.check(leases.Put(t.Context(), "slow", wire.Encode(&wire.Lease{Reduces: true, Jobs: map[string][]wire.Task{store.ID: store.Tasks()[store.Lanes:]}})))
			why, err = jobstatus.NewObserver(store.Conn).WhyNoBatch(t.Context(), "j", batch)
			b.check(err)
			return !strings.HasPrefix(why, "no ")
		})
		return why
	}
	same(t, "why may waits", why("may"), "the lanes have read the batch may, and the publisher is still working towards it")
	same(t, "why june waits", why("june"), "the job has not heard of the batch june, or has forgotten it with its results")
}

func TestWatchingOutlastsTheServer(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.start("riffle", "status", "j", "--watch").exits(2)
	watch := b.start("riffle", "status", "--watch")
	watch.says("no job is deployed")
	b.deploy("j", "steps: [{select: ts}]")
	watch.prints("a second")
	b.servers[0].kill()
	watch.says("cannot read the status")
	b.servers[0].start()
	b.reconnected()
	b.publish("riffle.j.in", at(1))
	watch.prints("1 read, 0 rejected, 0 late; 1 out")
	watch.signal(syscall.SIGINT)
	watch.exits(0)
}

func TestEveryCommandHasAVersionAndCompletes(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	for _, name := range []string{"riffle", "producer", "mapnode", "reducenode"} {
		if got := b.run(name, "--version"); !strings.HasPrefix(got, name+" version ") {
			t.Errorf("%s --version prints %q", name, got)
		}
		if got := b.run(name, "completion", "bash"); !strings.Contains(got, "__start_"+name) {
			t.Errorf("%s completion bash prints %.100q", name, got)
		}
	}
	b.deploy("pages", "{}")
	b.deploy("sales", "{}")
	for _, line := range [][]string{{"riffle", "__complete", "status", "p"}, {"riffle", "__complete", "results", "p"}, {"producer", "__complete", "p"}} {
		same(t, strings.Join(line, " "), b.run(line[0], line[1:]...), "pages\n:4\n")
	}
}

// totalsAddUp wants a job's totals to be those of its live traffic and of the summaries among its results.
func (b *bed) totalsAddUp(job string, results map[string]string) {
	b.t.Helper()
	s := b.status(job)
	want := s.Live.Totals
	for subject, text := range results {
		if strings.HasPrefix(subject, "done.") {
			var summary wire.Summary
			b.check(json.Unmarshal([]byte(text), &summary))
			want.Add(summary.Totals)
		}
	}
	if s.Totals != want {
		b.t.Errorf("the totals of %s are %+v, want %+v", job, s.Totals, want)
	}
}
