//go:build unix

package e2e

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func TestJobsReadAUsersStreamInPlace(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	stream := b.stream(jetstream.StreamConfig{Name: "WEB", Subjects: []string{"web.>"}})
	config := stream.CachedInfo().Config
	b.publish("web.hits.eu", at(1))
	second := time.Now()
	b.publish("web.hits.us", at(2))
	b.publish("web.other", at(3))
	b.deploy("all", countJob("subjects: [web.hits.eu, web.hits.us], idle: never", "1m"))
	b.deploy("since", countJob(`subjects: "web.hits.*", start: `+second.UTC().Format(time.RFC3339Nano), "1m"))
	b.deploy("new", countJob(`subjects: "web.hits.*", start: new`, "1m"))
	b.publish("web.hits.eu", at(4), at(70))
	b.publish("web.hits.us", at(71))
	b.resultsAre("all", row("10:00:00", 3))
	b.resultsAre("since", row("10:00:00", 2))
	b.resultsAre("new", row("10:00:00", 1))

	b.run("riffle", "remove", "since", "--yes")
	b.publish("web.hits.us", at(72))
	b.publish("riffle.all.end", "")
	b.resultsAre("all", row("10:00:00", 3)+row("10:01:00", 3))
	same(t, "a job that got no marker", b.run("riffle", "results", "new"), row("10:00:00", 1))
	info, err := stream.Info(t.Context())
	b.check(err)
	if info.State.Msgs != 7 || !reflect.DeepEqual(info.Config, config) {
		t.Errorf("the stream has changed: %+v", info)
	}
}

func TestASharedStreamLeavesRequestsToTheirService(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	job := b.write("first.yaml", `input: {subjects: "orders.>"}`)
	deploy := b.start("riffle", "deploy", job)
	deploy.says("no stream held orders.>")
	deploy.exits(0)
	b.deploy("second", "input: {subjects: orders.new}")
	_, err := b.nc.Subscribe("orders.new", func(m *nats.Msg) { _ = m.Respond([]byte("taken")) })
	b.check(err)
	reply, err := b.nc.Request("orders.new", []byte(`{"id":1}`), patience)
	b.check(err)
	same(t, "the reply", string(reply.Data), "taken")
	b.resultsAre("first", `{"id":1}`+"\n")
	b.resultsAre("second", `{"id":1}`+"\n")
}

func TestAJobReadsAnothersResults(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("minutes", countJob("idle: never", "1m"))
	b.deploy("hours", `
input: {stream: riffle_minutes_results, time: window_start}
steps: [{window: 1h}, {aggregate: {values: {n: sum(n)}}}, {select: [window_start, n]}]`)
	b.publish("riffle.minutes.in", at(1), at(2), at(70), at(3700), at(3800))
	b.resultsAre("hours", row("10:00:00", 3))
}

func TestStreamsThatDoNotFitAreRefused(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.stream(jetstream.StreamConfig{Name: "QUEUE", Subjects: []string{"queue.>"}, Retention: jetstream.WorkQueuePolicy})
	b.stream(jetstream.StreamConfig{Name: "PART", Subjects: []string{"part.a"}})
	for input, cause := range map[string]string{
		`subjects: "queue.>"`:          "WorkQueue retention",
		`subjects: "part.*"`:           "not all of part.*",
		`subjects: ["x.*", "x.a"]`:     "overlap",
		`stream: NONE`:                 "no stream named NONE",
		`subjects: riffle.a.results.b`: "stream: riffle_a_results",
	} {
		deploy := b.start("riffle", "deploy", b.write("j.yaml", "input: {"+input+"}"))
		deploy.exits(2)
		deploy.says(cause)
	}
}

func TestInputThatAgedOutStopsTheJob(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.stream(jetstream.StreamConfig{Name: "SHORT", Subjects: []string{"short"}, MaxMsgs: 10})
	b.deploy("j", "input: {subjects: short}")
	mapNodes, _ := b.nodes(1)
	b.publish("short", "{}", "{}")
	b.hasRead("j", 2)
	mapNodes[0].kill()
	b.publish("short", slices.Repeat([]string{"{}"}, 25)...)
	mapNodes[0].start()
	s := b.until("j", "has stopped", func(s status) bool { return s.Failure != "" })
	if !strings.Contains(s.Failure, "15 messages of the stream SHORT (3 to 17)") {
		t.Errorf("the failure does not say how much was lost: %s", s.Failure)
	}
}
