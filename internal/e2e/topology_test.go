//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"

	"github.com/riffle/riffle/client"
)

// newLeafBed starts a hub and a leaf node, to which commands connect. Each has the JetStream that is given.
func newLeafBed(t *testing.T, hubJetStream, leafJetStream string) (b *bed, hub *process) {
	t.Helper()
	b, link := &bed{t: t, dir: t.TempDir(), addresses: []string{freeAddress(t)}}, freeAddress(t)
	hub = b.natsServer(b.write("hub.conf", fmt.Sprintf("server_name: hub\nlisten: %q\nleafnodes {listen: %q}\n%s", freeAddress(t), link, hubJetStream))).startServer()
	leaf := fmt.Sprintf("server_name: leaf\nlisten: %q\nleafnodes {remotes: [{url: \"nats://%s\"}]}\n%s", b.addresses[0], link, leafJetStream)
	b.servers = []*process{b.natsServer(b.write("leaf.conf", leaf)).startServer()}
	hub.says("Leafnode connection created")
	return b, hub
}

// newHubBed is a leaf bed whose plain client uses the hub's JetStream, of the domain `hub`.
func newHubBed(t *testing.T, leafJetStream string) (b *bed, hub *process) {
	t.Helper()
	b, hub = newLeafBed(t, "jetstream {store_dir: hub, domain: hub}", leafJetStream)
	var err error
	b.nc, err = nats.Connect(urlOf(b.addresses...))
	b.check(err)
	t.Cleanup(b.nc.Close)
	b.js, err = jetstream.NewWithDomain(b.nc, "hub")
	b.check(err)
	b.canCreate(1)
	return b, hub
}

const leafJetStream = "jetstream {store_dir: leaf, domain: leaf}"

func (b *bed) haveReplicas(text string, want int) {
	b.t.Helper()
	for _, config := range b.configs(text) {
		if config.Replicas != want {
			b.t.Errorf("%s has %d replicas, want %d", config.Name, config.Replicas, want)
		}
	}
}

func TestALeafNodeRunsJobsInItsOwnJetStream(t *testing.T) {
	t.Parallel()
	b, _ := newLeafBed(t, "jetstream {store_dir: hub, domain: hub}", leafJetStream)
	b.joined(1)
	maps, _ := b.nodes(1)
	eventually(t, "the nodes have made the buckets", func() bool { return len(b.streamNames()) == 2 && maps[0].running() })
	b.deploy("j", "input: {subjects: web}\n"+sumJob)
	b.sums("j", "b")
}

func TestALeafNodeRunsJobsInItsHubsJetStream(t *testing.T) {
	t.Parallel()
	for name, own := range map[string]string{"with its own": leafJetStream, "with none": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, _ := newHubBed(t, own)
			const domain = "--js-domain=hub"
			b.start("mapnode", domain)
			reduces := b.command("reducenode")
			reduces.env = append(reduces.env, "NATS_JS_DOMAIN=hub")
			reduces.start()
			b.replace("j", sumJob, domain).exits(0)
			b.replace("j", "input: {subjects: web}\n"+sumJob, domain).exits(0)
			b.haveReplicas("riffle_j_", 1)
			b.sums("j", "b", domain)
			b.run("riffle", "status", "j", domain)

			job, err := client.OpenInDomain(t.Context(), b.nc, "hub", "j")
			b.check(err)
			batch, err := job.Batch(t.Context(), "go", client.Options{})
			b.check(err)
			b.check(batch.PublishBytes(t.Context(), []byte(`{"n":3}`)))
			b.check(batch.End(t.Context()))
			summary, err := job.Wait(t.Context(), "go")
			b.check(err)
			if summary.Read != 1 {
				t.Errorf("the batch is %+v", summary)
			}

			bad := b.start("riffle", "status", "--js-domain", "a.b")
			bad.exits(1)
			bad.says("a JetStream domain is one word")
			b.run("riffle", "remove", "j", "--yes", domain)
			same(t, "the streams", strings.Join(b.streamNames(), " "), "KV_riffle_jobs KV_riffle_nodes "+b.configs("riffle-in-web")[0].Name)
		})
	}
}

func TestTwoServersKeepTwoReplicas(t *testing.T) {
	t.Parallel()
	b := newLimitedBed(t, 2, "", "")
	b.nodes(1)
	deploy := b.replace("j", "input: {subjects: web}\n"+sumJob)
	deploy.exits(0)
	deploy.says("have 2 replicas")
	b.haveReplicas("riffle", 2)
	b.sums("j", "b")
}

func TestOneReplicaIsHonouredEverywhereUntilAJobNeedsMore(t *testing.T) {
	t.Parallel()
	b := newLimitedBed(t, 3, "", "")
	b.deploy("j", "replicas: 1\ninput: {subjects: web}\n"+sumJob)
	b.nodes(1)
	b.replace("j", "replicas: 1\ninput: {subjects: [web, app]}\n"+sumJob).exits(0)
	b.haveReplicas("riffle", 1)
	if frames := b.configs("_frames"); len(frames) != 1 {
		t.Errorf("the job has %d streams of frames", len(frames))
	}
	b.sums("j", "one")
	b.replace("j", sumJob).exits(0)
	b.haveReplicas("riffle_", 3)
	b.sums("j", "three")
}

func TestAServerThatIsAwayDoesNotLowerTheReplicas(t *testing.T) {
	t.Parallel()
	b := newLimitedBed(t, 3, "", "")
	b.deploy("first", sumJob)
	b.nc.Close()
	b.servers[2].signal(syscall.SIGINT)
	b.servers[2].wait()
	b.joined(1)
	b.deploy("j", sumJob)
	b.haveReplicas("riffle_j_", 3)
}

func TestADeployWaitsForAClusterThatIsStarting(t *testing.T) {
	t.Parallel()
	b := newLimitedBed(t, 3, "", "")
	b.nc.Close()
	for _, server := range b.servers {
		server.kill()
	}
	// The two know of the third, and place nothing on it until they have heard from it.
	b.servers[0].startServer()
	b.servers[1].startServer()
	b.joined(2)
	creations, err := b.nc.SubscribeSync("$JS.API.STREAM.CREATE.>")
	b.check(err)
	b.check(b.nc.Flush())

	deploy := b.replace("j", sumJob)
	eventually(t, "the deploy has been refused a stream, and asks again", func() bool {
		asked, _, _ := creations.Pending()
		return asked > 1 || !deploy.running()
	})
	b.servers[2].startServer()
	deploy.exits(0)
	b.haveReplicas("riffle", 3)
}

func TestViewingALargeRowKeepsALeafNodesLink(t *testing.T) {
	t.Parallel()
	t.Run("in pieces", func(t *testing.T) { viewLargeRows(t, 0) })
	t.Run("whole, as a stored job may have it", func(t *testing.T) { viewLargeRows(t, 1<<20-2<<10) })
}

func viewLargeRows(t *testing.T, messageBytes int) {
	t.Parallel()
	b, hub := newHubBed(t, "")
	const domain = "--js-domain=hub"
	address, large := freeAddress(t), `{"text":"`+strings.Repeat("x", 900_000)+`"}`
	b.stream(jetstream.StreamConfig{Name: "WEB", Subjects: []string{"web"}})
	b.replace("j", "lanes: 1\ninput: {subjects: web}", domain).exits(0)
	jobs, err := b.js.KeyValue(t.Context(), wire.JobsBucket)
	b.check(err)
	stored, err := jobs.Get(t.Context(), "j")
	b.check(err)
	job, err := wire.DecodeDeployment(stored.Value())
	b.check(err)
	job.MessageBytes = max(job.MessageBytes, messageBytes)
	_, err = jobs.Put(t.Context(), "j", job.Encode())
	b.check(err)
	b.publish("web", large)
	b.publish("riffle.j.in", large, large[1:])
	// The status looks at the first message of each backlog.
	b.run("riffle", "status", "j", domain)
	b.start("riffle", "serve", "--server", urlOf(b.addresses...), "--http", address, domain).says("msg=ready")
	eventually(t, "both rows are printed", func() bool { return b.run("riffle", "results", "j", domain) == large+"\n"+large+"\n" })
	eventually(t, "the reject is printed", func() bool { return b.run("riffle", "rejects", "j", domain) != "" })
	eventually(t, "the dashboard has looked at the rows", func() bool {
		_, view := b.get(address, "/view?job=j", "")
		_, rows := b.get(address, "/live?job=j", "")
		_, rejects := b.get(address, "/rejects?job=j", "")
		return strings.Count(rows, "xxx…") == 2 && strings.Contains(rejects, "xxx…") && !strings.Contains(view, `"error":`)
	})
	b.run("riffle", "status", "j", domain)
	if log := hub.stderr.String(); strings.Contains(log, "Leafnode connection closed") {
		t.Errorf("the link has been closed:\n%s", log)
	}
}
