//go:build unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"
)

// newLimitedBed starts servers with some more in their `jetstream` block, and an account with some limits.
func newLimitedBed(t *testing.T, servers int, server, account string) *bed {
	t.Helper()
	b := &bed{t: t, dir: t.TempDir()}
	b.startServers(servers, server, fmt.Sprintf("accounts {TEST {jetstream {%s}, users: [{user: test}]}}\nno_auth_user: test\n", account))
	return b.joined(servers)
}

func (b *bed) startServers(servers int, jetStream, config string) {
	b.t.Helper()
	var routes []string
	for range servers {
		b.addresses, routes = append(b.addresses, freeAddress(b.t)), append(routes, freeAddress(b.t))
	}
	for i, address := range b.addresses {
		text := fmt.Sprintf("server_name: s%d\nlisten: %q\njetstream {\nstore_dir: s%[1]d\n%[3]s\n}\n%s", i, address, jetStream, config)
		if servers > 1 {
			text += fmt.Sprintf("cluster {name: test, listen: %q, routes: [\"nats://%s\"]}\n", routes[i], strings.Join(routes, `", "nats://`))
		}
		b.servers = append(b.servers, b.natsServer(b.write(fmt.Sprintf("s%d.conf", i), text)).startServer())
	}
}

// joined connects the plain client, and waits until it can make a stream with so many replicas.
func (b *bed) joined(replicas int, options ...nats.Option) *bed {
	b.t.Helper()
	var err error
	b.nc, err = nats.Connect(urlOf(b.addresses...), options...)
	b.check(err)
	b.t.Cleanup(b.nc.Close)
	b.js, err = jetstream.New(b.nc)
	b.check(err)
	b.canCreate(replicas)
	return b
}

func (b *bed) canCreate(replicas int) {
	b.t.Helper()
	eventually(b.t, "JetStream is ready", func() bool {
		ctx, cancel := context.WithTimeout(b.t.Context(), time.Second)
		defer cancel()
		_, err := b.js.CreateStream(ctx, jetstream.StreamConfig{Name: "probe", Replicas: replicas, MaxBytes: 1 << 10})
		return err == nil && b.js.DeleteStream(ctx, "probe") == nil
	})
}

// configs returns the settings of the streams whose names have some text in them.
func (b *bed) configs(text string) (all []jetstream.StreamConfig) {
	b.t.Helper()
	for _, name := range b.streamNames() {
		if strings.Contains(name, text) {
			stream, err := b.js.Stream(b.t.Context(), name)
			b.check(err)
			all = append(all, stream.CachedInfo().Config)
		}
	}
	if all == nil {
		b.t.Fatalf("no stream has %q in its name", text)
	}
	return all
}

// sums wants a deployed sumJob to get a batch right.
func (b *bed) sums(job, batch string, flags ...string) {
	b.t.Helper()
	b.run("producer", append([]string{job, b.write("in.jsonl", sumIn), "--batch", batch}, flags...)...)
	same(b.t, "the batch of "+job, b.run("riffle", append([]string{"results", job, "--batch", batch}, flags...)...), sumOut)
}

// refusesJob wants a deploy or a replace to fail with some words, and to leave the same streams.
func (b *bed) refusesJob(job string, words ...string) {
	b.t.Helper()
	before := b.streamNames()
	p := b.replace("j", job)
	p.exits(1)
	for _, text := range words {
		p.says(text)
	}
	same(b.t, "the streams", strings.Join(b.streamNames(), "\n"), strings.Join(before, "\n"))
}

func TestFiveSmallJobsFitInOneGigabyte(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		servers         int
		server, account string
	}{
		"account":                  {1, "", "max_file: 1GB"},
		"server":                   {1, "max_file_store: 1GB", ""},
		"account that demands":     {1, "", "max_file: 1GB, max_bytes_required: true"},
		"server that demands":      {1, "max_file_store: 1GB", "max_bytes_required: true"},
		"small streams":            {1, "", "max_file: 1GB, max_bytes_required: true, disk_max_stream_bytes: 10MB"},
		"cluster":                  {3, "max_file_store: 1GB", ""},
		"account on three servers": {3, "", "max_file: 1GB, max_bytes_required: true"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newLimitedBed(t, c.servers, c.server, c.account)
			var deploys []*process
			for i := range 5 {
				file := b.write(fmt.Sprint("j", i, ".yaml"), fmt.Sprintf("input: {subjects: web%d}\n%s", i, sumJob))
				// The first three come one by one, and the others at once.
				deploys = append(deploys, b.start("riffle", "deploy", file))
				if i < 3 {
					deploys[i].wait()
				}
			}
			for _, p := range deploys {
				p.exits(0)
			}
			deploys[0].says("senders wait once the job has")
			b.nodes(1)
			b.replace("j4", "input: {subjects: web0}\n"+sumJob).exits(0)
			b.sums("j0", "b")
			b.sums("j4", "b")
			b.stream(jetstream.StreamConfig{Name: "users", MaxBytes: 10 << 20, Replicas: c.servers})
		})
	}
}

func TestTheInputIsAsLargeAsTheRoomAllows(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		server, account string
		want            int64
	}{{"max_file_store: 5GB", "", 512 << 20}, {"max_file_store: 5GB", "max_file: 1GB", 128 << 20}, {"max_file_store: 3GB", "", 256 << 20},
		{"max_file_store: 5GB", "disk_max_stream_bytes: 100MB", 100 << 20}} {
		b, address := newLimitedBed(t, 1, c.server, c.account), freeAddress(t)
		b.deploy("j", sumJob)
		b.replace("j", "input: {subjects: web}\n"+sumJob, "--force").exits(0)
		if got := b.configs("_input")[0].MaxBytes; got != c.want {
			t.Errorf("with %q and %q the input holds %d bytes, want %d", c.server, c.account, got, c.want)
		}
		node := b.start("mapnode", "--http", address)
		node.says("working on the job")
		b.measures(address, fmt.Sprintf(`riffle_input_limit_bytes{job_name="j"} %g`, float64(c.want)))
	}
}

func TestStreamsThatMustHaveALimitRefuseRatherThanDrop(t *testing.T) {
	t.Parallel()
	b := newLimitedBed(t, 1, "", "max_file: 256MB, max_bytes_required: true")
	b.nodes(1)
	b.deploy("pages", topPages)
	for _, config := range b.configs("riffle_") {
		if config.MaxBytes <= 0 || config.Discard != jetstream.DiscardNew {
			t.Errorf("%s has a max_bytes of %d, and the policy %s", config.Name, config.MaxBytes, config.Discard)
		}
	}
	// More passes through the streams than they hold.
	events := b.write("events.jsonl", strings.Repeat(strings.Join(webEvents(t, 40_000), ""), 5))
	b.run("producer", "pages", events, "--batch", "b")
	same(t, "the batch", b.run("riffle", "results", "pages", "--batch", "b"), b.run("riffle", "run", "pages.yaml", events))
}

func TestAJobThatCannotFitIsToldTheLimitAndLeavesNothing(t *testing.T) {
	t.Parallel()
	const input = "input: {subjects: web}\n"
	for name, c := range map[string]struct{ server, account, job, want string }{
		"account":  {"", "max_file: 3MB", sumJob, "the account's max_file is 3.0 MiB, of which 3.0 MiB is left, and the job needs 4.0 MiB"},
		"server":   {"max_file_store: 3MB", "", sumJob, "it needs 4.0 MiB on 1 server, which is more than max_file_store leaves"},
		"stream":   {"", "disk_max_stream_bytes: 1MB", sumJob, "disk_max_stream_bytes is 1.0 MiB, and the job needs 4.0 MiB"},
		"streams":  {"", "max_streams: 8", sumJob, "max_streams is 8, it has 0, and the job needs 9 more"},
		"bucket":   {"", "max_streams: 10", "steps: [{distinct: a}]\noutput: {update: 1s, kv: totals}", "max_streams is 10, it has 0, and the job needs 11 more"},
		"reducers": {"", "max_consumers: 10", "partitions: 8\nsteps: [{distinct: a}]", "the account's max_consumers is 10 a stream, and the job needs 12 on its commit log"},
		"lanes":    {"", "max_consumers: 10", "lanes: 10", "the account's max_consumers is 10 a stream, and the job needs 11 on its input"},
		"replicas": {"", "", "replicas: 3", "it has `replicas: 3`, which JetStream cannot give"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newLimitedBed(t, 1, c.server, c.account).refusesJob(input+c.job, "the job does not fit: ", c.want)
		})
	}
}

func TestConsumersAreCountedAgainstEachLimit(t *testing.T) {
	t.Parallel()
	b := newLimitedBed(t, 1, "", "")
	b.stream(jetstream.StreamConfig{Name: "WEB", Subjects: []string{"web.*"}, MaxConsumers: 1})
	b.refusesJob("input: {subjects: [shared, web.eu, web.us]}", "max_consumers is 1 for the stream WEB, it has 0, and the job needs 2 more")
	if version := b.nc.ConnectedServerVersion(); strings.HasPrefix(version, "2.12.") || strings.HasPrefix(version, "2.14.") {
		return
	}
	b.refusesJob("partitions: 256\nsteps: [{distinct: a}, {distinct: a}, {distinct: a}, {distinct: a}]",
		"the server's default_max_consumers is 1000 a stream, and the job needs 1028")
}

func TestAJobWhoseFilesDoNotFitLeavesNothing(t *testing.T) {
	t.Parallel()
	b := newLimitedBed(t, 1, "", "max_file: 12MB")
	b.deploy("other", sumJob)
	b.write("table.csv", "k,v\n"+linesOf(13<<10, func(i int) string { return fmt.Sprint(i, ",", strings.Repeat(fmt.Sprintf("%016x", rand.Uint64()), 64)) }))
	const large = "input: {subjects: web}\nsteps: [{lookup: {file: table.csv, key: k, value: n}}]"
	b.refusesJob(large, "the account's max_file is 12 MiB", "the job needs 13 MiB")
	jobs, err := b.js.KeyValue(t.Context(), "riffle_jobs")
	b.check(err)
	if _, err := jobs.History(t.Context(), "j"); !errors.Is(err, jetstream.ErrKeyNotFound) {
		t.Errorf("the job's key is left: %v", err)
	}

	b.deploy("j", sumJob)
	b.refusesJob(large, "the account's max_file is 12 MiB")
	b.nodes(1)
	b.sums("j", "b")
}

func TestTiersDecideTheReplicas(t *testing.T) {
	t.Parallel()
	for tier, replicas := range map[string]int{"R1": 1, "R3": 3} {
		t.Run(tier, func(t *testing.T) {
			t.Parallel()
			b := &bed{t: t, dir: t.TempDir()}
			operator, system, account := b.nkey(nkeys.PrefixByteOperator), b.nkey(nkeys.PrefixByteAccount), b.nkey(nkeys.PrefixByteAccount)
			claims := jwt.NewAccountClaims(account.public)
			claims.Limits.JetStreamTieredLimits[tier] = jwt.JetStreamLimits{DiskStorage: 256 << 20, Streams: 10, Consumer: 10, MaxBytesRequired: true}
			b.startServers(3, "", fmt.Sprintf("operator: %s\nsystem_account: %s\nresolver: MEMORY\nresolver_preload {%[2]s: %s, %s: %s}\n",
				b.sign(jwt.NewOperatorClaims(operator.public), operator), system.public, b.sign(jwt.NewAccountClaims(system.public), operator),
				account.public, b.sign(claims, operator)))
			b.creds("user.creds", account)
			b.joined(replicas, nats.UserCredentials(b.dir+"/user.creds"))
			const creds = "--creds=user.creds"
			b.start("mapnode", creds)
			b.start("reducenode", creds)
			refused := b.replace("j", "replicas: 2\n"+sumJob, creds)
			refused.exits(1)
			refused.says("no file storage in the tier R2")
			b.replace("j", sumJob, creds).exits(0)
			b.haveReplicas("riffle", replicas)
			b.sums("j", "b", creds)
		})
	}
}

func TestRacingDeploysAndReplacesLeaveOneJob(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	race := func(round int, flags ...string) {
		var racers []*process
		for i := range 3 {
			job := fmt.Sprintf("name: j\ninput: {subjects: [common, web.%d.%d]}\n%s", round, i, sumJob)
			racers = append(racers, b.command("riffle", append([]string{"deploy", b.write(fmt.Sprint(i, ".yaml"), job)}, flags...)...))
		}
		for _, p := range racers {
			p.start()
		}
		var won int
		for _, p := range racers {
			switch code, said := p.wait(), p.stderr.String(); {
			case code == 0:
				won++
			case !strings.Contains(said, "another command has replaced") && !strings.Contains(said, "differs from this one"):
				t.Errorf("%s exited with %d:\n%s", p, code, said)
			}
		}
		names := b.streamNames()
		count := func(prefix string) int {
			return len(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, prefix) }))
		}
		if won == 0 || count("riffle_j_") != 6 || count(fmt.Sprint("riffle-in-web-", round)) != won {
			t.Fatalf("%d of the commands succeeded, and left %q", won, names)
		}
		b.sums("j", fmt.Sprint("b", round))
	}
	for round := 0; round < 6; round += 2 {
		race(round)
		race(round+1, "--replace")
		b.run("riffle", "remove", "j", "--yes")
	}
}

func TestAJobRunsWithJustTheConsumersThatItAsksFor(t *testing.T) {
	t.Parallel()
	b := newLimitedBed(t, 1, "", "max_consumers: 6, max_streams: 8")
	b.deploy("j", strings.NewReplacer("lanes: 1", "lanes: 6", "partitions: 1", "partitions: 2").Replace(sumJob))
	maps, _ := b.nodes(1)
	b.sums("j", "first")
	maps[0].signal(syscall.SIGTERM)
	maps[0].exits(0)
	maps[0].start()
	b.sums("j", "second")
	b.refusesJob(sumJob, "max_streams is 8, it has 8, and the job needs 3 more")
	b.sums("j", "third")
}

func TestAReplaceTakesOverOrDeletesWhatOneThatItOvertakesHasMade(t *testing.T) {
	t.Parallel()
	b := newLimitedBed(t, 1, "", "max_streams: 13")
	b.deploy("j", sumJob)
	b.nodes(1)
	b.publishWith("riffle.j.in", "{}", "Riffle-Batch", "open")
	first := b.replace("j", "input: {subjects: [kept, dropped]}\n"+sumJob)
	first.says("waiting")
	first.signal(syscall.SIGSTOP)
	b.check(b.nc.Publish("kept", []byte(`{"n":3}`)))
	b.replace("j", "input: {subjects: kept}\n"+sumJob, "--force").exits(0)
	first.signal(syscall.SIGCONT)
	first.exits(1)
	first.says("another command has replaced")
	if names := b.streamNames(); len(names) != 9 || len(b.configs("riffle-in-kept")) != 1 {
		t.Errorf("the streams are %q, want the buckets, the job's six and one for its subject", names)
	}
	b.hasRead("j", 1)
}
