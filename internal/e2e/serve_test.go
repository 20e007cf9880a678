//go:build unix

package e2e

import (
	"syscall"
	"testing"
)

func TestServeLocksItsDataFolder(t *testing.T) {
	t.Parallel()
	second := newEmbeddedBed(t, "--no-nodes").start("riffle", "serve", "--listen", "127.0.0.1:0", "--http", "off")
	second.exits(1)
	second.says("another server is using the data folder")
}

func TestServeGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", countJob("idle: never", "1m"))
	b.publish("riffle.j.in", at(1), at(70))
	b.resultsAre("j", row("10:00:00", 1))
	b.servers[0].signal(syscall.SIGTERM)
	b.servers[0].exits(0)
	b.servers[0].start()
	b.reconnected()
	b.publish("riffle.j.in", at(71), at(130))
	b.resultsAre("j", row("10:00:00", 1)+row("10:01:00", 2))
}

func TestAChangedJobIsRefusedUntilTheOldIsRemoved(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", "steps: [{select: a}]")
	b.publish("riffle.j.in", `{"a":1,"b":2}`)
	b.deploy("j", "steps: [{select: a}]")
	b.resultsAre("j", `{"a":1}`+"\n")

	changed := b.start("riffle", "deploy", b.write("j.yaml", "steps: [{select: b}]"))
	changed.exits(2)
	changed.says("differs from this one")
	b.start("riffle", "remove", "j").exits(2)
	b.run("riffle", "remove", "j", "--yes")
	for stream := range b.js.StreamNames(t.Context()).Name() {
		if stream != "KV_riffle_jobs" && stream != "KV_riffle_nodes" {
			t.Errorf("the stream %s is left", stream)
		}
	}
	b.run("riffle", "deploy", "j.yaml")
	b.publish("riffle.j.in", `{"a":3,"b":4}`)
	b.resultsAre("j", `{"b":4}`+"\n")
}
