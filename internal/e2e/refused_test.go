//go:build unix

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

func (b *bed) hasStream(prefix string) bool {
	return slices.ContainsFunc(b.streamNames(), func(name string) bool { return strings.HasPrefix(name, prefix) })
}

func TestARefusedDeployKeepsAStreamThatItDidNotCreate(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", "input: {subjects: orders.new}")
	b.run("riffle", "remove", "j", "--yes")
	b.reconfigure("riffle-in-", func(c *jetstream.StreamConfig) { c.Subjects = []string{"orders.created"} })
	b.start("riffle", "deploy", "j.yaml").exits(2)
	if !b.hasStream("riffle-in-") {
		t.Error("the stream has been deleted")
	}
}

func TestServeTakesBackADeployThatLacksAPermission(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	g.demand(`authorization {users: [{user: ann, permissions: {publish: {deny: "_riffle.>"}}}]}, no_auth_user: ann`)
	g.connect()
	serve := g.start("riffle", "serve", g.write("j.yaml", sumJob), "--no-nodes", "--http", "off", "--server", urlOf(g.addresses...))
	serve.exits(1)
	serve.says("_blobs: this user has no permission to publish to _riffle.")
	if g.hasStream("riffle_j_") {
		t.Errorf("it has left %s", g.streamNames())
	}
}

func TestARefusedForcedReplaceCanBeRunAgain(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", "lanes: 1")
	log := b.open("j").LogStream()
	b.check(b.js.DeleteStream(t.Context(), log))
	b.replace("j", "{lanes: 1, input: {stream: NONE}}", "--force").exits(2)
	if b.hasStream(log) {
		t.Error("an empty log stands in the way of a restore")
	}
	again := b.replace("j", "lanes: 1", "--force")
	again.exits(0)
	again.says("replaced j")
}

func TestRemoveClearsWhatAKilledDeployHasLeft(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	link := newProxy(t, b.addresses[0])
	link.stallAt("STREAM.CREATE.riffle_j_", "STREAM.DELETE.riffle_j_")
	deploy := b.start("riffle", "deploy", b.write("j.yaml", "lanes: 1"), "--server", link.url())
	eventually(t, "the deploy is about to end its trial", link.isStalled)
	deploy.kill()
	link.cut()
	b.start("riffle", "remove", "j", "--yes").exits(2)
	if b.hasStream("riffle_j_") {
		t.Errorf("the streams are %q", b.streamNames())
	}
}
