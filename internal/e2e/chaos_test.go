//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/embedded"
)

var (
	chaosFaults = flag.Int("faults", 12, "how many faults TestChaos causes on one server, and again on three")
	chaosSeed   = flag.Uint64("seed", 1, "the seed that picks them; timing still varies")
)

const faultsPerRound = 18

// chaosJobs take the batches in turn. The first two also take live traffic.
var chaosJobs = [...]struct{ name, text string }{
	{"mixed", `
lanes: 2
partitions: 3
input: {time: ts, subjects: hits, idle: never}
steps:
  - counters: {status: status}
  - window: {size: 2m, every: 1m}
  - aggregate: {by: [country, user], values: {hits: count(), bytes: sum(bytes)}}
  - top: {n: 5, by: country, order: bytes desc}
`},
	// Its few rows sum up all that its steps remember, so that a wrong state shows in them.
	{"keyed", `
lanes: 2
partitions: 2
inputs:
  hits: {time: ts, idle: never, steps: [{select: [ts, user, country, status, bytes]}]}
steps:
  - dedupe: {by: [user, status], within: 2m}
  - running: {by: user, rows: 3, values: {recent: sum(bytes), before: previous(status)}}
  - join: {left: {key: user}, right: {input: hits, key: user}, type: left, within: [1ms, 20s]}
  - lookup: {kv: weights, file: statuses.jsonl, key: code, value: status}
  - select: [country, status, bytes, {recent: 'recent * (weight ?? 1)'}, before, {next: hits_bytes}]
  - join: {left: {key: next}, right: {input: hits, key: bytes}, type: left, as_of: true}
  - window: {size: 10s, empty: 30s}
  - aggregate:
      by: [country, status]
      values: {rows: count(), recent: sum(recent), before: sum(before), next: sum(next), latest: sum(hits_status)}
  - window: none
  - running: {by: country, values: {total: sum(rows)}}
`},
	{"sorted", `
lanes: 3
partitions: 2
steps:
  - filter: status == 404
  - lookup: {kv: statuses, file: statuses.jsonl, key: code, value: status}
  - sort: [bytes desc, ts]
`},
}

// chaosStatuses are the rows of those jobs' buckets.
const chaosStatuses = `{"code":200,"weight":2}` + "\n" + `{"code":404,"weight":3}` + "\n"

// chaos is a campaign of faults. Each round sends a batch, replaces two other jobs, causes faults while those
// and live traffic go on, mends them all, and waits for the batch and the replaces.
type chaos struct {
	*bed
	random  *rand.Rand
	network *network
	// clientLinks lead to each server: for each node, and last for the producers.
	clientLinks [][]*link
	// routes lead from one server to another.
	routes    map[[2]int]*link
	nodes     []*process
	producers []*process
	traffic   *traffic
	bank      *bank
	// replacers give jobs with live traffic other partitions.
	replacers []*process
	// mends undo the faults that stand, by what they struck.
	mends map[*process]func()
	// heals end the brief partitions that stand, and healLasting that of the round.
	heals       []func()
	healLasting func()
	caused      map[string]int
}

func TestChaos(t *testing.T) {
	t.Parallel()
	for _, servers := range []int{1, 3} {
		t.Run(fmt.Sprint(servers, "-server"), func(t *testing.T) {
			t.Parallel()
			withNetwork(t, func(n *network) { newChaos(t, n, servers).campaign() })
		})
	}
}

func newChaos(t *testing.T, n *network, servers int) *chaos {
	c := &chaos{network: n, routes: map[[2]int]*link{}, random: rand.New(rand.NewPCG(*chaosSeed, uint64(servers))),
		mends: map[*process]func(){}, caused: map[string]int{}}
	c.bed = newRoutedBed(t, servers, func(from, to int, address string) string {
		route := n.link(address)
		c.routes[[2]int{from, to}] = route
		return route.address
	})
	c.stream(jetstream.StreamConfig{Name: "HITS", Subjects: []string{"hits"}, Replicas: servers, Duplicates: time.Hour})
	c.write("statuses.jsonl", chaosStatuses)
	for _, job := range chaosJobs {
		c.fillBuckets(job.text)
		c.deploy(job.name, job.text)
	}
	c.deploy("echo", "lanes: 1")
	c.bank = startBank(c.bed)
	c.limitStorage(128 << 20)
	for _, role := range []string{"mapnode", "mapnode", "reducenode", "reducenode"} {
		// So small a budget makes for many commits, and for spills.
		c.nodes = append(c.nodes, c.start(role, "-v", "--memory", "4MiB", "--server", c.addClient()))
	}
	c.traffic = startTraffic(c.bed, c.addClient())
	return c
}

// addClient makes a link to each server, and returns their URL.
func (c *chaos) addClient() string {
	var links []*link
	for _, address := range c.addresses {
		links = append(links, c.network.link(address))
	}
	c.clientLinks = append(c.clientLinks, links)
	return linksURL(links)
}

func (c *chaos) producerLinks() []*link { return c.clientLinks[len(c.nodes)] }

func (c *chaos) campaign() {
	lines := webEvents(c.t, 60_000)
	parts := []string{c.write("1.jsonl", strings.Join(lines[:20_000], "")), c.write("2.jsonl", strings.Join(lines[20_000:], ""))}
	var rows, summaries [len(chaosJobs)]string
	for i, job := range chaosJobs {
		rows[i] = c.run("riffle", "run", job.name+".yaml", parts[0], parts[1], "--summary", "summary.json")
		summaries[i] = c.read("summary.json")
	}
	var stored [len(chaosJobs)]map[string]string
	for i := range stored {
		stored[i] = map[string]string{}
	}
	rounds, live := (*chaosFaults+faultsPerRound-1)/faultsPerRound, lines[:30_000]
	for round := range rounds {
		i, batch := round%len(chaosJobs), fmt.Sprint("b", round)
		job := chaosJobs[i].name
		c.producers = nil
		for part, file := range parts {
			c.producers = append(c.producers, c.start("producer", job, file, "--batch", batch, "--part", fmt.Sprint(part+1, "/2"), "--server", linksURL(c.producerLinks())))
		}
		c.producers = append(c.producers, c.replay(round, live[round*len(live)/rounds:(round+1)*len(live)/rounds]))
		// A part is soon sent, so the first fault does not wait.
		outlast(time.Duration(c.random.IntN(100)) * time.Millisecond)
		c.strike(c.harm("file producer", pick(c.random, c.producers), true))
		// A batch that begins at a cut fails, so the job that has one is left alone.
		other := chaosJobs[[]int{1, 0, round / len(chaosJobs) % 2}[i]]
		c.replacers = []*process{c.startReplace(other, round), c.startReplace(bankJobs[round%len(bankJobs)], round)}
		outlast(time.Duration(c.random.IntN(400)) * time.Millisecond)
		c.strike(c.harm("replace", pick(c.random, c.replacers), true))
		c.strike(c.partitionForRound(round))
		for range min(faultsPerRound, *chaosFaults-round*faultsPerRound) - 3 {
			c.strike("")
		}
		c.mendAll()
		for _, p := range slices.Concat(c.producers, c.replacers) {
			// One that started while the server was away has said so.
			eventually(c.t, p.String()+" has done its part", func() bool { return p.wait() == 0 || p.start().wait() == 0 })
		}
		same(c.t, "the batch "+batch, c.run("riffle", "results", job, "--batch", batch), rows[i])
		stored[i]["batch."+batch+".all"], stored[i]["done."+batch] = rows[i], strings.TrimSpace(summaries[i])
	}
	stored[0]["results.all"] = strings.ReplaceAll(c.traffic.finish(), "\n", "")
	stored[1]["results.all"] = strings.ReplaceAll(c.finishKeyed(live), "\n", "")
	c.bank.finish()
	for i, job := range chaosJobs {
		c.holdsExactly(job.name, stored[i])
		c.totalsAddUp(job.name, stored[i])
		c.until(job.name, "has trimmed its storage", func(s status) bool { return s.WorkingBytes < 2<<20 })
	}
	c.provePartitions()
	var total int
	for _, kind := range slices.Sorted(maps.Keys(c.caused)) {
		c.t.Logf("%4d %s", c.caused[kind], kind)
		total += c.caused[kind]
	}
	c.t.Logf("%4d faults in all, with seed %d", total, *chaosSeed)
}

// startReplace gives a job a number of partitions that it has not had in the last rounds.
func (c *chaos) startReplace(job struct{ name, text string }, round int) *process {
	text := regexp.MustCompile(`partitions: \d`).ReplaceAllString(job.text, fmt.Sprint("partitions: ", 1+(round+3)%7))
	return c.start("riffle", "deploy", "--replace", c.write(job.name+".yaml", text), "--server", linksURL(c.producerLinks()))
}

// replay starts a producer that sends web events to the job "keyed" as live traffic, over some seconds.
func (c *chaos) replay(round int, events []string) *process {
	const eventsASecond, seconds = 100, 3
	file := c.write(fmt.Sprint("replay-", round, ".jsonl"), strings.Join(events, ""))
	speed := fmt.Sprint(max(len(events)/eventsASecond/seconds, 1), "x")
	return c.start("producer", "keyed", file, "--live", "--lane", "0", "--speed", speed, "--server", linksURL(c.producerLinks()))
}

// finishKeyed ends the live traffic of the job "keyed", and returns its rows, which must be those of a batch.
func (c *chaos) finishKeyed(events []string) string {
	runs := c.storedRuns("keyed")
	eventually(c.t, "keyed has tables in its checkpoints", func() bool { return len(runs()) > 0 })
	c.publish("riffle.keyed.end", "")
	want := c.run("riffle", "run", "keyed.yaml", c.write("replayed.jsonl", strings.Join(events, "")))
	c.resultsAre("keyed", want)
	c.until("keyed", "has counted its rows", func(s status) bool { return s.Live.Results >= int64(strings.Count(want, "\n")) })
	c.t.Logf("%d live records gave %d rows of keyed steps", len(events), strings.Count(want, "\n"))
	return want
}

// strike counts a fault of the given kind, or with none causes one, and lets a little time pass.
func (c *chaos) strike(kind string) {
	for kind == "" {
		kind = c.tryFault()
	}
	c.caused[kind]++
	// Most pauses are short, so that faults land in the recovery from others. Some outlast a lease.
	outlast(time.Duration(min(c.random.ExpFloat64()*300, 3500)) * time.Millisecond)
	for len(c.mends) > 0 && c.random.IntN(3) > 0 {
		c.mendOne()
	}
	for len(c.heals) > 0 && c.random.IntN(2) > 0 {
		c.healOne()
	}
}

func pick[T any](random *rand.Rand, all []T) T { return all[random.IntN(len(all))] }

// tryFault returns the kind of fault that it caused, or "" if its victim was down already.
func (c *chaos) tryFault() string {
	switch n := c.random.IntN(100); {
	case n < 8:
		return c.harm("replace", pick(c.random, c.replacers), true)
	case n < 33:
		return c.harm("node", pick(c.random, c.nodes), true)
	case n < 44:
		return c.harm("file producer", pick(c.random, c.producers), true)
	case n < 50:
		// What such a producer has read and not sent would die with it.
		return c.harm("live producer", pick(c.random, c.traffic.lanes), false)
	case n < 56:
		struck := c.traffic.echo.running()
		c.traffic.replaceEcho()
		if struck {
			return "kill -9 of a live producer"
		}
	case n < 68:
		return c.harm("server", pick(c.random, c.servers), true)
	case n < 82:
		return c.partitionBriefly()
	case n < 95:
		server := c.random.IntN(len(c.servers))
		for _, links := range c.clientLinks {
			// A partition would hide the cut.
			if links[server].partitions == 0 {
				links[server].cut()
			}
		}
		return "cut connections"
	case c.mends[nil] == nil && !slices.ContainsFunc(c.servers, func(s *process) bool { return c.mends[s] != nil }):
		c.fillStorage()
		c.mends[nil] = func() {
			c.healAll()
			for _, s := range c.servers {
				c.mend(s)
			}
			c.freeStorage()
		}
		return "full storage"
	}
	return ""
}

func (c *chaos) harm(what string, p *process, mayKill bool) string {
	switch {
	case c.mends[p] != nil || !p.running():
		return ""
	case mayKill && c.random.IntN(5) < 3:
		p.kill()
		if len(c.servers) == 1 && p == c.servers[0] {
			// It may have died in the update of a stream, which is for its operator to mend.
			c.check(embedded.MendChecksums(filepath.Join(c.dir, "s0", "jetstream")))
		}
		c.mends[p] = func() { p.start() }
		return "kill -9 of a " + what
	}
	p.signal(syscall.SIGSTOP)
	c.mends[p] = func() { p.signal(syscall.SIGCONT) }
	return "SIGSTOP of a " + what
}

func (c *chaos) mend(p *process) {
	if mend := c.mends[p]; mend != nil {
		delete(c.mends, p)
		mend()
	}
}

func (c *chaos) mendOne() { c.mend(pick(c.random, slices.Collect(maps.Keys(c.mends)))) }

func (c *chaos) mendAll() {
	for len(c.mends) > 0 {
		c.mendOne()
	}
	c.healAll()
	c.reconnected()
	for _, p := range slices.Concat(c.nodes, c.servers, c.traffic.lanes) {
		if !p.running() {
			c.t.Fatalf("%s has ended by itself, with %s:\n%s", p, p.cmd.ProcessState, p.lastWords())
		}
	}
}

// holdsExactly compares all of a job's results stream, subject by subject, with what it should have.
func (b *bed) holdsExactly(job string, want map[string]string) {
	b.t.Helper()
	consumer, err := b.js.OrderedConsumer(b.t.Context(), "riffle_"+job+"_results", jetstream.OrderedConsumerConfig{})
	b.check(err)
	got := map[string][]byte{}
	if left := consumer.CachedInfo().NumPending; left > 0 {
		messages, err := consumer.Messages()
		b.check(err)
		defer messages.Stop()
		for ; left > 0; left-- {
			m, err := messages.Next(jetstream.NextMaxWait(patience))
			b.check(err)
			subject := strings.TrimPrefix(m.Subject(), "riffle."+job+".")
			got[subject] = append(got[subject], m.Data()...)
		}
	}
	for _, subject := range slices.Concat(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want))) {
		same(b.t, job+" on "+subject, string(got[subject]), want[subject])
	}
}
