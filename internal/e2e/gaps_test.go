//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/broker"
)

// gapsAre waits until the status counts so many gaps, and wants so many messages in them.
func (b *bed) gapsAre(job string, gaps, missed int) {
	b.t.Helper()
	var s struct {
		Gaps   int
		Missed int `json:"missed_messages"`
	}
	eventually(b.t, fmt.Sprint(job, " has counted ", gaps, " gaps"), func() bool {
		b.check(json.Unmarshal([]byte(b.run("riffle", "status", job, "--json")), &s))
		return s.Gaps >= gaps
	})
	if s.Gaps != gaps || s.Missed != missed {
		b.t.Errorf("%s has counted %d gaps of %d messages, want %d of %d", job, s.Gaps, s.Missed, gaps, missed)
	}
}

func TestMessagesThatGoFromWithinAStreamStopTheJobOrAreCounted(t *testing.T) {
	t.Parallel()
	// Each way stores the records 2 and 3 on src.b, and leaves only 3.
	for name, c := range map[string]struct {
		config jetstream.StreamConfig
		drop   func(*bed, jetstream.Stream)
	}{
		"a limit per subject": {jetstream.StreamConfig{MaxMsgsPerSubject: 1}, func(b *bed, _ jetstream.Stream) { b.publish("src.b", series(2, 3)...) }},
		"a rollup": {jetstream.StreamConfig{AllowRollup: true}, func(b *bed, _ jetstream.Stream) {
			b.publish("src.b", `{"n":2}`)
			b.publishWith("src.b", `{"n":3}`, "Nats-Rollup", "sub")
		}},
		"a time to live": {jetstream.StreamConfig{AllowMsgTTL: true}, func(b *bed, _ jetstream.Stream) {
			b.publishWith("src.b", `{"n":2}`, "Nats-TTL", "1s")
			b.publish("src.b", `{"n":3}`)
			eventually(b.t, "the message has expired", func() bool { return b.streamState("SRC").Msgs == 2 })
		}},
		"a delete": {jetstream.StreamConfig{}, func(b *bed, s jetstream.Stream) {
			b.publish("src.b", series(2, 3)...)
			b.check(s.DeleteMsg(b.t.Context(), 2))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBed(t)
			c.config.Name, c.config.Subjects = "SRC", []string{"src.*"}
			stream := b.stream(c.config)
			b.deploy("stops", `{lanes: 1, input: {subjects: "src.*"}}`)
			b.deploy("goes", `{lanes: 1, input: {subjects: src.b, on_gap: continue}}`)
			b.publish("src.a", `{"n":1}`)
			c.drop(b, stream)
			b.nodes(1)
			b.resultsAre("goes", `{"n":3}`+"\n")
			b.gapsAre("goes", 1, 1)
			b.stopsWith("stops", "1 message of the stream SRC (2 to 2)", "riffle deploy")
			b.run("riffle", "deploy", "stops.yaml")
			b.resultsAre("stops", `{"n":1}`+"\n"+`{"n":3}`+"\n")
			b.gapsAre("stops", 1, 1)

			if name != "a delete" {
				refused := b.start("riffle", "deploy", b.write("part.yaml", "input: {subjects: src.b}"))
				refused.exits(2)
				refused.says("on_gap: continue")
			}
		})
	}
}

func TestADeleteIsSeenThroughAFilter(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	stream := b.stream(jetstream.StreamConfig{Name: "SRC", Subjects: []string{"src.*"}})
	b.deploy("j", countJob("subjects: src.a, idle: never", "1m"))
	mapNodes, _ := b.nodes(1)
	b.publish("src.a", at(1), at(2), at(3))
	b.hasRead("j", 3)

	// What has been read may go.
	b.check(stream.DeleteMsg(t.Context(), 2))
	b.publish("src.other", at(4))
	b.publish("src.a", at(5))
	b.hasRead("j", 4)

	mapNodes[0].kill()
	b.publish("src.a", at(6), at(7), at(70))
	b.check(stream.DeleteMsg(t.Context(), 6))
	mapNodes[0].start()
	b.stopsWith("j", "(6 to 6)", "may have been on src.a")

	// A serve that is merely started again decides nothing.
	serve := b.start("riffle", "serve", "j.yaml", "--server", urlOf(b.addresses...), "--http", "off", "--no-nodes")
	serve.says("msg=ready")
	b.stopsWith("j", "(6 to 6)")

	// The open window is kept, and the next gap stops the job again.
	b.run("riffle", "deploy", "--replace", "j.yaml")
	b.resultsAre("j", row("10:00:00", 5))
	mapNodes[0].kill()
	b.publish("src.a", at(71), at(72))
	b.check(stream.DeleteMsg(t.Context(), 9))
	mapNodes[0].start()
	b.stopsWith("j", "(9 to 9)")
}

func TestHolesThatAreOlderThanTheJobAreNoLoss(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	stream := b.stream(jetstream.StreamConfig{Name: "SRC", Subjects: []string{"src"}})
	b.publish("src", series(1, 5)...)
	b.check(stream.DeleteMsg(t.Context(), 2))
	b.deploy("before", "{lanes: 1, input: {subjects: src}}")
	b.check(stream.DeleteMsg(t.Context(), 4))
	b.deploy("after", "{lanes: 1, input: {subjects: src}}")
	b.nodes(1)
	b.resultsAre("after", `{"n":1}`+"\n"+`{"n":3}`+"\n"+`{"n":5}`+"\n")
	b.gapsAre("after", 0, 0)
	b.stopsWith("before", "(4 to 4)")
}

func TestAFilteredMirrorIsNoLoss(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.stream(jetstream.StreamConfig{Name: "ALL", Subjects: []string{"src.*"}})
	b.stream(jetstream.StreamConfig{Name: "PART", Mirror: &jetstream.StreamSource{Name: "ALL", FilterSubject: "src.a"}, MaxMsgs: 3, MaxAge: time.Hour})
	b.deploy("j", "{lanes: 1, input: {stream: PART}}")
	mapNodes, _ := b.nodes(1)
	for n, record := range series(1, 2) {
		b.publish("src.b", series(100, 110)...)
		b.publish("src.a", record)
		b.hasRead("j", int64(n+1))
	}
	b.resultsAre("j", seriesRows(1, 2))
	b.gapsAre("j", 0, 0)

	// Its own limit still is.
	mapNodes[0].kill()
	b.publish("src.a", series(3, 9)...)
	eventually(t, "the mirror has caught up", func() bool { return b.streamState("PART").LastSeq == b.streamState("ALL").LastSeq })
	mapNodes[0].start()
	b.stopsWith("j", "4 messages of the stream PART")
}

func TestAPurgeOfTheJobsInputStopsIt(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", "lanes: 2")
	b.publish("riffle.j.in", series(1, 3)...)
	input, err := b.js.Stream(t.Context(), b.open("j").InputStream())
	b.check(err)
	b.check(input.Purge(t.Context()))
	b.publish("riffle.j.in", series(4, 5)...)
	b.nodes(1)
	b.stopsWith("j", "3 messages", "--replace")
	b.run("riffle", "deploy", "--replace", "j.yaml")
	b.resultsAre("j", seriesRows(4, 5))
}

func TestAStreamWithASubjectTransformIsReadOrRefused(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.stream(jetstream.StreamConfig{Name: "SRC", Subjects: []string{"in.*.*"},
		SubjectTransform: &jetstream.SubjectTransformConfig{Source: "in.*.*", Destination: "kept.{{partition(3,1)}}.{{wildcard(1)}}"}})
	jobs := map[string]string{"taken": `subjects: "in.eu.*"`, "named": `stream: SRC, subjects: "in.eu.*"`, "stored": `stream: SRC, subjects: "kept.*.eu"`}
	for name, input := range jobs {
		b.deploy(name, "{lanes: 1, input: {"+input+"}}")
	}
	b.publish("in.us.web", `{"n":0}`)
	b.publish("in.eu.web", series(1, 2)...)
	for name := range jobs {
		b.resultsAre(name, seriesRows(1, 2))
	}
	for input, cause := range map[string]string{
		`subjects: "in.*.web"`:           "cannot be told from its others",
		`subjects: "kept.*.eu"`:          "add `stream: SRC`",
		`stream: SRC, subjects: other.a`: "not all of other.a",
	} {
		deploy := b.start("riffle", "deploy", b.write("j.yaml", "input: {"+input+"}"))
		deploy.exits(2)
		deploy.says(cause)
	}
}

func TestATransformThatChangesStopsTheJob(t *testing.T) {
	t.Parallel()
	all, part := &jetstream.SubjectTransformConfig{Source: "src.*", Destination: "moved.$1"}, &jetstream.SubjectTransformConfig{Source: "src.a", Destination: "moved.a"}
	for name, c := range map[string]struct {
		subject, next string
		before, after *jetstream.SubjectTransformConfig
	}{
		"added":             {"src.a", "src.a", nil, all},
		"removed":           {"src.a", "src.a", all, nil},
		"added for a share": {"src.*", "src.b", nil, part},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newServeBed(t)
			b.stream(jetstream.StreamConfig{Name: "SRC", Subjects: []string{"src.*"}, SubjectTransform: c.before})
			b.deploy("j", fmt.Sprintf("{lanes: 1, input: {subjects: %q, start: new}}", c.subject))
			b.publish("src.a", series(1, 1)...)
			b.hasRead("j", 1)
			b.reconfigure("SRC", func(config *jetstream.StreamConfig) { config.SubjectTransform = c.after })
			b.publish("src.a", series(2, 3)...)
			b.publish(c.next, series(4, 4)...)
			b.stopsWith("j", "does not store what comes on "+c.subject)
			b.run("riffle", "deploy", "--replace", "j.yaml")
			b.resultsAre("j", seriesRows(1, 4))
		})
	}
}

func TestASubjectThatMovesToAnotherStreamStopsTheJob(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.stream(jetstream.StreamConfig{Name: "OLD", Subjects: []string{"src"}})
	b.deploy("j", "{lanes: 1, input: {subjects: src}}")
	b.publish("src", series(1, 1)...)
	b.hasRead("j", 1)
	outlast(2 * broker.CheckEvery)
	b.reconfigure("OLD", func(config *jetstream.StreamConfig) { config.Subjects = []string{"other"} })
	b.stream(jetstream.StreamConfig{Name: "NEW", Subjects: []string{"src"}})
	b.publish("src", series(2, 5)...)
	b.stopsWith("j", "OLD does not store what comes on src")
	b.run("riffle", "deploy", "--replace", "j.yaml")
	b.resultsAre("j", seriesRows(1, 5))
}

func TestAQuietFilteredMirrorThatAgesOutIsNoLoss(t *testing.T) {
	t.Parallel()
	const maxAge = 8 * time.Second
	b := newBed(t)
	b.stream(jetstream.StreamConfig{Name: "ALL", Subjects: []string{"src.*"}})
	b.stream(jetstream.StreamConfig{Name: "PART", Mirror: &jetstream.StreamSource{Name: "ALL", FilterSubject: "src.a"}, MaxAge: maxAge})
	b.deploy("j", "{lanes: 1, input: {stream: PART}}")
	mapNodes, _ := b.nodes(1)
	b.publish("src.a", series(1, 1)...)
	b.hasRead("j", 1)
	outlast(maxAge + 2*time.Second)
	mapNodes[0].signal(syscall.SIGTERM)
	mapNodes[0].exits(0)
	b.publish("src.b", series(100, 103)...)
	b.publish("src.a", series(2, 2)...)
	mapNodes[0].start()
	b.resultsAre("j", seriesRows(1, 2))
}

func TestReadersFitTheServersLimitsAndLeaveNoConsumers(t *testing.T) {
	t.Parallel()
	b := &bed{t: t, dir: t.TempDir(), addresses: []string{freeAddress(t)}}
	config := fmt.Sprintf("listen: %q\njetstream {store_dir: s0, limits {max_request_batch: 7, max_ack_pending: 5}}\n", b.addresses[0])
	b.servers = []*process{b.natsServer(b.write("s0.conf", config)).startServer()}
	b.connect()
	b.stream(jetstream.StreamConfig{Name: "SRC", Subjects: []string{"src.*"},
		ConsumerLimits: jetstream.StreamConsumerLimits{InactiveThreshold: time.Second, MaxAckPending: 2}})
	b.deploy("j", "{lanes: 1, input: {subjects: src.a, start: 2020-01-01T00:00:00Z}}")
	mapNodes, reduceNodes := b.nodes(1)
	b.publish("src.a", series(1, 500)...)
	b.resultsAre("j", seriesRows(1, 500))
	b.run("producer", "j", b.write("in.jsonl", seriesRows(1, 3)), "--batch", "b")
	before := b.streamState("_results").Consumers
	for range 3 {
		same(t, "the batch", b.run("riffle", "results", "j", "--batch", "b"), seriesRows(1, 3))
		b.run("riffle", "rejects", "j")
	}
	if after := b.streamState("_results").Consumers; after > before {
		t.Errorf("readers have left %d consumers", after-before)
	}
	for _, node := range append(mapNodes, reduceNodes...) {
		node.signal(syscall.SIGTERM)
		node.exits(0)
	}
	for info := range b.js.ListStreams(t.Context()).Info() {
		if info.State.Consumers > 0 && !strings.HasSuffix(info.Config.Name, "_results") {
			t.Errorf("the nodes have left %d consumers on %s", info.State.Consumers, info.Config.Name)
		}
	}
}
