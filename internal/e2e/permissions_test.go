//go:build unix

package e2e

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/client"
)

// newRolesBed starts a server with the users that deploy/ has, and one for the plain client, which may do anything.
func newRolesBed(t *testing.T) *guarded {
	g := newGuarded(t)
	accounts, err := os.ReadFile("../../deploy/nats/accounts.conf")
	g.check(err)
	config := regexp.MustCompile(`\$[A-Z]+_PASSWORD`).ReplaceAllString(string(accounts), secret)
	// A server with no max_file_store has three quarters of the free disk, and does not start if its accounts want more.
	config = regexp.MustCompile(`max_file: \w+`).ReplaceAllString(config, "max_file: 1GB")
	g.demand(strings.Replace(config, "users: [", "users: [{user: plain}\n", 1) + "no_auth_user: plain\n")
	g.connect()
	return g
}

func (g *guarded) as(role, name string, args ...string) *process {
	g.t.Helper()
	return g.with([]string{"NATS_USER=" + role, "NATS_PASSWORD=" + secret, "NATS_INBOX_PREFIX=_INBOX." + role}, name, args...)
}

// plain returns the connection of any NATS client in a role.
func (g *guarded) plain(role string) *nats.Conn {
	nc, err := nats.Connect(urlOf(g.addresses...), nats.UserInfo(role, secret), nats.CustomInboxPrefix("_INBOX."+role),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	g.check(err)
	g.t.Cleanup(nc.Close)
	return nc
}

// grants returns the subjects that each role may publish to.
func (g *guarded) grants() map[string][]string {
	options, err := server.ProcessConfigFile(g.dir + "/server.conf")
	g.check(err)
	grants := map[string][]string{}
	for _, user := range options.Users {
		if user.Permissions != nil {
			grants[user.Username] = user.Permissions.Publish.Allow
		}
	}
	return grants
}

// unusedGrants returns a function that lists what roles may publish to and have not. It knows a role by its inbox.
func (g *guarded) unusedGrants() func() []string {
	var mu sync.Mutex
	unused := g.grants()
	_, err := g.nc.Subscribe(">", func(m *nats.Msg) {
		mu.Lock()
		defer mu.Unlock()
		role, _, _ := strings.Cut(strings.TrimPrefix(m.Reply, "_INBOX."), ".")
		unused[role] = slices.DeleteFunc(unused[role], func(grant string) bool { return server.SubjectMatchesFilter(m.Subject, grant) })
	})
	g.check(err)
	g.check(g.nc.Flush())
	return func() (all []string) {
		mu.Lock()
		defer mu.Unlock()
		for role, grants := range unused {
			for _, grant := range grants {
				all = append(all, role+" "+grant)
			}
		}
		return all
	}
}

func TestEachRoleHasWhatItNeedsAndNoMore(t *testing.T) {
	t.Parallel()
	g := newRolesBed(t)
	unused := g.unusedGrants()
	defer func() {
		if t.Failed() {
			t.Logf("not used: %q", unused())
		}
	}()
	// With no node, the deployer makes the buckets, and finishes a job that it replaces.
	g.as("deployer", "riffle", "deploy", g.write("sum.yaml", sumJob)).exits(0)
	g.as("producer", "producer", "sum", g.write("in.jsonl", sumIn), "--live").exits(0)
	g.as("deployer", "riffle", "deploy", "--replace", g.write("max.yaml", "name: sum\n"+strings.ReplaceAll(sumJob, "sum(", "max("))).exits(0)
	g.as("deployer", "riffle", "remove", "sum", "--yes").exits(0)
	g.stream(jetstream.StreamConfig{Name: "past", Subjects: []string{"past"}})
	g.as("deployer", "riffle", "deploy", g.write("past.yaml", "input: {subjects: past}\nsteps: [{dedupe: n}]"), "--backfill", "in.jsonl").exits(0)
	g.publish("past", `{"n":0}`)
	g.as("deployer", "riffle", "deploy", "past.yaml", "--rebuild", "--backfill", "in.jsonl").exits(0)
	g.as("deployer", "riffle", "remove", "past", "--yes").exits(0)
	g.check(errors.Join(g.js.DeleteKeyValue(t.Context(), "riffle_jobs"), g.js.DeleteKeyValue(t.Context(), "riffle_nodes")))
	maps, reduces := g.as("node", "mapnode"), g.as("node", "reducenode")
	eventually(t, "the nodes have made the buckets", func() bool {
		_, err := g.js.KeyValue(t.Context(), "riffle_nodes")
		return err == nil
	})
	g.as("deployer", "riffle", "deploy", "sum.yaml").exits(0)
	rows, err := g.plain("reader").SubscribeSync("riffle.sum.results.all")
	g.check(err)
	service := g.plain("producer")
	for _, m := range [][2]string{{"riffle.sum.in", `{"n":7}`}, {"riffle.sum.end", ""}} {
		_, err = service.Request(m[0], []byte(m[1]), patience)
		g.check(err)
	}
	live, err := rows.NextMsg(patience)
	g.check(err)
	same(t, "the live row", strings.TrimSpace(string(live.Data)), `{"total":7}`)
	g.as("producer", "producer", "sum", "in.jsonl", "--batch", "b").exits(0)
	same(t, "the batch", g.as("reader", "riffle", "results", "sum", "--batch", "b").exits(0), sumOut)

	// This job reads a user's stream, and stops at its second record.
	g.stream(jetstream.StreamConfig{Name: "orders", Subjects: []string{"orders"}})
	g.as("deployer", "riffle", "deploy", g.write("j.yaml", "input: {subjects: orders, start: 2020-01-01T00:00:00Z}\nlanes: 1\non_error: fail\n")).exits(0)
	follower := g.as("reader", "riffle", "results", "j", "--follow")
	g.publish("orders", `{"n":0}`)
	eventually(t, "the first row is printed", func() bool { return follower.stdout.String() == `{"n":0}`+"\n" })
	same(t, "a run on the stream", g.as("reader", "riffle", "run", "j.yaml", "--stream", "--since", "1h").exits(0), `{"n":0}`+"\n")
	// Readers whose consumers are gone make new ones.
	g.deleteConsumers("orders")
	g.deleteConsumers("riffle_j_results")
	g.as("producer", "producer", "j", "--live", "in.jsonl").exits(0)
	eventually(t, "all rows are printed", func() bool { return strings.HasSuffix(follower.stdout.String(), sumIn) })
	g.as("reader", "riffle", "status").exits(0)
	g.as("reader", "riffle", "rejects", "j").exits(0)
	g.publish("orders", "{")
	follower.exits(1)
	follower.says("the job has stopped")
	g.as("deployer", "riffle", "remove", "j", "--yes").exits(0)

	g.useOutputs()

	if left := g.abortAmongRejects("rejecting"); left > 0 {
		t.Errorf("%d rejects of the aborted batch have stayed", left)
	}

	eventually(t, "every permission has been used", func() bool {
		// A replace trims only if the old job takes a while to finish.
		left := unused()
		return left == nil || slices.Equal(left, []string{"deployer $JS.API.STREAM.PURGE.*"})
	})
	for _, node := range []*process{maps, reduces} {
		node.signal(syscall.SIGTERM)
		node.exits(0)
	}
	if log := g.servers[0].stderr.String(); strings.Contains(log, "Violation") {
		t.Errorf("the server refused something:\n%s", chatter.ReplaceAllString(log, ""))
	}
}

// useOutputs has a job keep its table in a bucket and on a subject, and a reader read all three.
func (g *guarded) useOutputs() {
	ctx, reader := g.t.Context(), g.plain("reader")
	g.stream(jetstream.StreamConfig{Name: "changes", Subjects: []string{"out.>"}})
	changes, err := reader.SubscribeSync("out.>")
	g.check(errors.Join(err, reader.Flush()))
	g.as("deployer", "riffle", "deploy", g.write("table.yaml", balanceJob(`kv: balances, update: 20ms, subject: "out.{account}"`))).exits(0)
	g.publish("riffle.table.in", payment("a", 1))
	change, err := changes.NextMsg(patience)
	g.check(err)
	same(g.t, "the change", string(change.Data), balanceRow("a", 1))
	g.bucketComesTo("balances", map[string]string{"a": balanceRow("a", 1)})
	js, err := jetstream.New(reader)
	g.check(err)
	bucket, err := js.KeyValue(ctx, "balances")
	g.check(err)
	entry, err := bucket.Get(ctx, "a")
	g.check(err)
	same(g.t, "the key", string(entry.Value()), balanceRow("a", 1))
	same(g.t, "the table", g.as("reader", "riffle", "results", "table").exits(0), balanceRow("a", 1)+"\n")
	job, err := client.Open(ctx, reader, "table")
	g.check(err)
	if table, err := client.Table[any](ctx, job); err != nil || len(table.Changes) != 1 {
		g.t.Errorf("the client's table is %+v, with the error %v", table, err)
	}
	g.as("reader", "riffle", "status", "table").exits(0)
	g.as("deployer", "riffle", "remove", "table", "--yes").exits(0)
	g.bucketComesTo("balances", map[string]string{})
}

func TestRowsWaitForASubjectThatNodesMayNotPublishTo(t *testing.T) {
	t.Parallel()
	g := newRolesBed(t)
	g.stream(jetstream.StreamConfig{Name: "stored", Subjects: []string{"stored"}})
	g.as("node", "mapnode")
	denied := g.as("node", "reducenode")
	for _, name := range []string{"stored", "plain"} {
		g.deploy(name, "lanes: 1\noutput: {subject: "+name+"}\n")
		g.publish("riffle."+name+".in", series(1, 3)...)
	}
	for _, name := range []string{"stored", "plain"} {
		g.isHeldUp(name, "this user has no permission to publish to "+name)
	}
	denied.kill()
	plain, err := g.nc.SubscribeSync("plain")
	g.check(errors.Join(err, g.nc.Flush()))
	g.start("reducenode")
	same(t, "the stored rows", bodies(g.storedOn("stored", ">", 3)), seriesRows(1, 3))
	first, err := plain.NextMsg(patience)
	g.check(err)
	same(t, "the first plain row", string(first.Data)+"\n", seriesRows(1, 1))
}

func TestAMissingPermissionIsNamed(t *testing.T) {
	t.Parallel()
	g := newRolesBed(t)
	g.deploy("sum", sumJob)
	g.write("in.jsonl", sumIn)
	g.write("other.yaml", sumJob)
	for _, c := range []struct{ role, command, want string }{
		{"reader", "producer sum in.jsonl --batch b", "publish to riffle.sum.in.0"},
		{"reader", "producer sum in.jsonl --live", "publish to riffle.sum.in.0"},
		{"reader", "riffle remove sum --yes", "publish to $KV.riffle_jobs.sum"},
		{"node", "riffle deploy other.yaml", "publish to $JS.API.STREAM."},
		{"producer", "riffle results sum --follow", "publish to $JS.API."},
		{"producer", "riffle results sum --batch b", "publish to $JS.API."},
		{"producer", "riffle status --inbox-prefix _INBOX.reader", "subscribe to _INBOX.reader."},
	} {
		words := strings.Fields(c.command)
		p := g.as(c.role, words[0], words[1:]...)
		p.exits(1)
		p.says("this user has no permission to " + c.want)
	}
	g.as("reader", "mapnode").says("this user has no permission to publish to $KV.riffle_nodes.")
}

func TestTheGoClientKeepsToTheRoles(t *testing.T) {
	t.Parallel()
	g, ctx := newRolesBed(t), t.Context()
	g.deploy("sum", sumJob)
	g.nodes(1)
	send := func(job *client.Job, id string) error {
		batch, err := job.Batch(ctx, id, client.Options{})
		g.check(err)
		g.check(batch.PublishBytes(ctx, []byte(`{"n":3}`)))
		return batch.End(ctx)
	}
	producer, err := client.Open(ctx, g.plain("producer"), "sum")
	g.check(err)
	reader, err := client.Open(ctx, g.plain("reader"), "sum")
	g.check(err)
	g.check(send(producer, "b"))
	summary, err := reader.Wait(ctx, "b")
	g.check(err)
	if summary.Read != 1 {
		t.Errorf("the batch is %+v", summary)
	}
	if err := send(reader, "c"); err == nil || !strings.Contains(err.Error(), "no permission to publish to riffle.sum.in") {
		t.Errorf("a reader that sends got %v", err)
	}
}

func TestTheManualListsEachPermission(t *testing.T) {
	t.Parallel()
	g := newRolesBed(t)
	manual, err := os.ReadFile("../../docs/security.md")
	g.check(err)
	listed := map[string][]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| (`.*`) \\|((?: [x ] \\|){4})").FindAllStringSubmatch(string(manual), -1) {
		for i, role := range []string{"producer", "reader", "node", "deployer"} {
			if row[2][4*i+1] == 'x' {
				listed[role] = append(listed[role], strings.Split(strings.ReplaceAll(row[1], "`", ""), ", ")...)
			}
		}
	}
	for role, grants := range g.grants() {
		same(t, "what the manual gives a "+role, strings.Join(slices.Sorted(slices.Values(listed[role])), "\n"), strings.Join(slices.Sorted(slices.Values(grants)), "\n"))
	}
}
