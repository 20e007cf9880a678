//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func TestTokensHeadersAndBareValuesAreFields(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	deploy := b.start("riffle", "deploy", b.write("rooms.yaml", `
input: {subjects: "temp.{floor}.{room}", format: value}
steps: [{set: {unit: 'header("Unit") ?? "C"'}}]
output: {subject: "seen.{room}"}`))
	deploy.exits(0)
	deploy.says("it reads temp.{floor}.{room} from the stream riffle-in-temp-")
	deploy.says("its results go to riffle.rooms.results.all and the stream riffle_rooms_results, and to seen.{room}; `riffle results rooms --follow` prints them")
	deploy.says("it gives no acks")
	b.check(b.nc.Publish("temp.1.hall", []byte("21.5")))
	b.check(b.nc.Publish("temp.1.hall.extra", []byte("1")))
	b.check(b.nc.PublishMsg(&nats.Msg{Subject: "temp.top.attic", Header: nats.Header{"unit": {"F", "K"}}}))
	want := `{"floor":1,"room":"hall","value":21.5,"unit":"C"}` + "\n" + `{"floor":"top","room":"attic","value":null,"unit":"F"}` + "\n"
	b.resultsAre("rooms", want)
	same(t, "the run on the stream", b.run("riffle", "run", "rooms.yaml", "--stream"), want)

	// The job's own subject has headers, and no such tokens.
	b.publishWith("riffle.rooms.in", "3", "Unit", "K")
	b.resultsAre("rooms", want+`{"value":3,"unit":"K"}`+"\n")
}

func TestTokensAreFoundWhereAStreamStoresThem(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.stream(jetstream.StreamConfig{Name: "API", Subjects: []string{"api.>"},
		SubjectTransform: &jetstream.SubjectTransformConfig{Source: "api.*.*", Destination: "kept.{{partition(3,1)}}.{{wildcard(2)}}.{{wildcard(1)}}"}})
	b.stream(jetstream.StreamConfig{Name: "LOSSY", Subjects: []string{"log.*.*"},
		SubjectTransform: &jetstream.SubjectTransformConfig{Source: "log.*.*", Destination: "logs.{{wildcard(2)}}"}})
	b.publish("api.eu.cart", `{"ms":1}`)
	deploy := b.start("riffle", "deploy", b.write("published.yaml", `input: {subjects: "api.{region}.{service}"}`))
	deploy.exits(0)
	deploy.says("it reads api.{region}.{service} from the stream API, starting at message 1 of 1")
	whole := b.start("riffle", "deploy", b.write("whole.yaml", "input: {stream: API}"))
	whole.exits(0)
	whole.says("it reads all subjects from the stream API")
	b.deploy("stored", `input: {stream: API, subjects: "kept.*.{service}.{region}"}`)
	b.resultsAre("published", `{"service":"cart","region":"eu","ms":1}`+"\n")
	b.resultsAre("stored", `{"service":"cart","region":"eu","ms":1}`+"\n")

	b.publish("log.a.warn", `{}`)
	b.deploy("levels", `input: {subjects: "log.*.{level}"}`)
	b.resultsAre("levels", `{"level":"warn"}`+"\n")
	b.refusedReplace("levels", `input: {subjects: "log.{host}.{level}"}`, nil, "the stream LOSSY stores log.{host}.{level} as logs.*, which does not keep the token {host}")

	b.reconfigure("API", func(c *jetstream.StreamConfig) {
		c.SubjectTransform.Destination = "kept.{{partition(3,1)}}.{{wildcard(1)}}.{{wildcard(2)}}"
	})
	b.stopsWith("published", "API")
}

func TestAReplaceGivesTokensOtherNamesFromItsCut(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.stream(jetstream.StreamConfig{Name: "API", Subjects: []string{"api.>"}})
	const steps = "\nsteps: [{aggregate: {by: key, values: {n: count()}}}]\noutput: {update: 20ms}"
	b.deploy("j", `input: {subjects: "api.{key}.*"}`+steps)
	b.publish("api.a.b", `{}`)
	b.printsTable("j", `{"key":"a","n":1}`+"\n")
	b.replaced("j", `input: {subjects: "api.*.{key}"}`+steps, nil, "it reads api.*.{key} from the stream API")
	b.publish("api.a.b", `{}`)
	b.printsTable("j", `{"key":"a","n":1}`+"\n"+`{"key":"b","n":1}`+"\n")
	b.replaced("j", `input: {subjects: "api.*.{key}"}`+steps, []string{"--rebuild"})
	b.printsTable("j", `{"key":"b","n":2}`+"\n")
}

func TestProtocolBuffersTravelWithTheirJob(t *testing.T) {
	t.Parallel()
	const (
		definition = "syntax = \"proto3\";\npackage api;\nmessage Hit { string url = 1; int32 ms = 2; }\n"
		job        = "input: {subjects: \"hits.{site}\", format: protobuf, proto: {file: api.proto, message: api.Hit}}\nsteps: [{filter: ms < 100}]"
		good, bad  = "\x0a\x02/a\x10\x05", "\x0a\x02/b\x10"
	)
	b := newBed(t)
	b.stream(jetstream.StreamConfig{Name: "HITS", Subjects: []string{"hits.*"}})
	b.write("api.proto", definition)
	b.deploy("hits", job)
	b.write("api.proto", "// A comment and another message change nothing.\n"+definition+"message Other {}\n")
	again := b.start("riffle", "deploy", "hits.yaml")
	again.exits(0)
	again.says("deployed already")
	b.check(os.Remove(filepath.Join(b.dir, "api.proto")))

	b.nodes(1)
	b.publish("hits.shop", good, "", bad, `{"url":"/json"}`)
	b.publishWith("hits.blog", `{"url":"/c","ms":1}`, "Riffle-Format", "jsonl")
	b.resultsAre("hits", `{"site":"shop","url":"/a","ms":5}`+"\n"+`{"site":"shop","url":"","ms":0}`+"\n"+`{"site":"blog","url":"/c","ms":1}`+"\n")
	eventually(t, "both rejects are stored", func() bool { return strings.Count(b.run("riffle", "rejects", "hits"), "it is no api.Hit") == 2 })
	same(t, "the rejected records", b.run("riffle", "rejects", "hits", "--records"), "\x05"+bad+"\x0f"+`{"url":"/json"}`)

	b.run("producer", "hits", b.write("hits.bin", strings.Repeat("\x06"+good, 100_000)), "--batch", "file")
	same(t, "the batch", b.run("riffle", "results", "hits", "--batch", "file"), strings.Repeat(`{"url":"/a","ms":5}`+"\n", 100_000))

	b.write("api.proto", strings.Replace(definition, "int32 ms = 2;", "int32 ms = 2; bool cached = 3;", 1))
	changed := b.start("riffle", "deploy", "hits.yaml")
	changed.exits(2)
	changed.says("--replace")
}
