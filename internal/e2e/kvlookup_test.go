//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const tiersJob = "steps: {lookup: {kv: customers, value: customer}}"

// userBucket is a KV bucket of the user's own.
type userBucket struct {
	*bed
	kv jetstream.KeyValue
}

func (b *bed) userBucket(name string) userBucket {
	b.t.Helper()
	kv, err := b.js.CreateKeyValue(b.t.Context(), jetstream.KeyValueConfig{Bucket: name, Replicas: len(b.addresses)})
	b.check(err)
	return userBucket{b, kv}
}

func (u userBucket) put(key, value string) {
	u.t.Helper()
	_, err := u.kv.PutString(u.t.Context(), key, value)
	u.check(err)
}

// fillBuckets gives each bucket that a job reads the rows of the JSON Lines file that stands in for it.
func (b *bed) fillBuckets(job string) {
	b.t.Helper()
	for _, m := range regexp.MustCompile(`lookup: \{kv: (\w+), file: (\S+), key: (\w+)`).FindAllStringSubmatch(job, -1) {
		bucket := b.userBucket(m[1])
		for line := range strings.Lines(b.read(m[2])) {
			var row map[string]json.RawMessage
			b.check(json.Unmarshal([]byte(line), &row))
			bucket.put(strings.Trim(string(row[m[3]]), `"`), line)
		}
	}
}

// liveRows hears a job's rows as they come.
type liveRows struct {
	*bed
	job  string
	rows *nats.Subscription
}

func (b *bed) liveRows(job string) liveRows {
	b.t.Helper()
	rows, err := b.nc.SubscribeSync("riffle." + job + ".results.all")
	b.check(err)
	b.check(b.nc.Flush())
	return liveRows{b, job, rows}
}

func (l liveRows) send(customer string) {
	l.t.Helper()
	l.publish("riffle."+l.job+".in", `{"customer":"`+customer+`"}`)
}

// has waits for the next row, which must have a customer's tier, as JSON.
func (l liveRows) has(customer, tier string) {
	l.t.Helper()
	row, err := l.rows.NextMsg(patience)
	l.check(err)
	if got, want := strings.TrimSpace(string(row.Data)), `{"customer":"`+customer+`","tier":`+tier+`}`; got != want {
		l.t.Fatalf("the row is %s, want %s", got, want)
	}
}

func (l liveRows) gives(customer, tier string) {
	l.t.Helper()
	l.send(customer)
	l.has(customer, tier)
}

func (b *bed) isHeldUp(job, cause string) {
	b.t.Helper()
	b.until(job, "is held up: "+cause, func(s status) bool { return s.Failure == "" && strings.Contains(s.Why, cause) })
}

func TestAKVLookupSeesEachChangeThatWasAcknowledged(t *testing.T) {
	t.Parallel()
	for _, servers := range []int{1, 3} {
		t.Run(fmt.Sprint(servers, " servers"), func(t *testing.T) {
			t.Parallel()
			b := newNATSBed(t, servers)
			b.nodes(1)
			customers := b.userBucket("customers")
			customers.put("other", `{"tier":0}`)
			b.deploy("mapped", tiersJob)
			b.deploy("reduced", "steps: [{distinct: customer}, {lookup: {kv: customers, value: customer}}]")
			mapped, reduced := b.liveRows("mapped"), b.liveRows("reduced")
			for n := range 100 {
				tier := "null"
				switch n % 10 {
				case 3:
					b.check(customers.kv.Delete(t.Context(), "c"))
				case 7:
					b.check(customers.kv.Purge(t.Context(), "c"))
				default:
					tier = fmt.Sprint(n)
					customers.put("c", `{"tier":`+tier+`}`)
				}
				mapped.send("c")
				reduced.send("c")
				b.publish("riffle.reduced.end", "")
				mapped.has("c", tier)
				reduced.has("c", tier)
			}
		})
	}
}

func TestAKVLookupOutlastsANodeAndItsServer(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 1)
	maps, _ := b.nodes(1)
	customers := b.userBucket("customers")
	customers.put("a", `{"tier":1}`)
	customers.put("b", `{"tier":1}`)
	b.deploy("tiers", tiersJob)
	live := b.liveRows("tiers")
	live.gives("a", "1")

	maps[0].kill()
	customers.put("a", `{"tier":2}`)
	live.send("a")
	maps[0].start()
	live.has("a", "2")

	b.restartServers()
	b.check(customers.kv.Delete(t.Context(), "a"))
	live.gives("a", "null")

	b.deleteConsumers("KV_customers")
	customers.put("a", `{"tier":3}`)
	live.gives("a", "3")
	if read := b.hasRead("tiers", 4).Live.Read; read != 4 {
		t.Errorf("the job has read %d records", read)
	}
}

func TestAMissingBucketHoldsAJobUp(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	maps, _ := b.nodes(1)
	deploy := b.start("riffle", "deploy", b.write("tiers.yaml", tiersJob))
	deploy.exits(0)
	deploy.says("note: the bucket customers does not exist, and the job is held up until it does")
	live := b.liveRows("tiers")
	live.send("a")
	b.isHeldUp("tiers", "the bucket customers does not exist")
	// The job would not wait for a new bucket to be filled.
	maps[0].signal(syscall.SIGSTOP)
	b.userBucket("customers").put("a", `{"tier":1}`)
	maps[0].signal(syscall.SIGCONT)
	live.has("a", "1")

	b.check(b.js.DeleteKeyValue(t.Context(), "customers"))
	b.userBucket("customers").put("b", `{"tier":2}`)
	live.gives("a", "null")
	live.gives("b", "2")
}

func TestABucketThatOutgrowsANodeHoldsAJobUp(t *testing.T) {
	t.Parallel()
	b := newServeBed(t, "--memory", "1MiB")
	customers := b.userBucket("customers")
	customers.put("a", `{"tier":1}`)
	b.deploy("tiers", tiersJob)
	live := b.liveRows("tiers")
	live.gives("a", "1")
	customers.put("large", `{"tier":"`+strings.Repeat("x", 300<<10)+`"}`)
	live.send("a")
	b.isHeldUp("tiers", "cannot read the bucket customers: it does not fit in memory: buckets may take a quarter of --memory, which is 256 KiB")
	b.check(customers.kv.Delete(t.Context(), "large"))
	live.has("a", "1")
}

func TestAKVLookupInABatch(t *testing.T) {
	t.Parallel()
	g := newRolesBed(t)
	g.as("node", "mapnode")
	g.as("node", "reducenode")
	customers := g.userBucket("customers")
	customers.put("7", `{"tier":"gold"}`)
	customers.put("a=20b", `{"tier":"basic"}`)
	customers.put("bad", `"gold"`)
	g.write("in.jsonl", `{"customer":7}`+"\n"+`{"customer":"a b","tier":1}`+"\n"+`{"customer":"bad"}`+"\n"+`{"customer":"new"}`+"\n")
	const want = `{"customer":7,"tier":"gold"}` + "\n" + `{"customer":"a b","tier":1,"lookup_tier":"basic"}` + "\n" + `{"customer":"new","tier":null}` + "\n"
	g.as("deployer", "riffle", "deploy", g.write("tiers.yaml", tiersJob)).exits(0)
	g.as("producer", "producer", "tiers", "in.jsonl", "--batch", "b").exits(0)
	for _, command := range []string{"results tiers --batch b", "run tiers.yaml in.jsonl"} {
		p := g.as("reader", "riffle", strings.Fields(command)...)
		same(t, command, p.exits(3), want)
		p.says(`in.jsonl:3: the value of the key "bad" in the bucket customers is no JSON object: it is text`)
	}
	if log := g.servers[0].stderr.String(); strings.Contains(log, "Violation") {
		t.Errorf("the server refused something:\n%s", chatter.ReplaceAllString(log, ""))
	}
}

func TestRunAndTestTakeAFileOrAServer(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.userBucket("customers").put("a", `{"tier":"in the bucket"}`)
	const test = "\ntests: [{name: t, records: [{customer: a}], want: [{tier: in the bucket}]}]"
	b.write("in.jsonl", `{"customer":"a"}`)
	b.write("customers.csv", "id,tier\na,in the file\n")
	b.write("bucket.yaml", tiersJob+test)
	b.write("gone.yaml", strings.Replace(tiersJob, "customers", "gone", 1)+test)
	b.write("file.yaml", "steps: {lookup: {kv: customers, file: customers.csv, key: id, value: customer}}"+strings.Replace(test, "bucket", "file", 1))
	for _, c := range []struct {
		command string
		code    int
		want    string
	}{
		{"check bucket.yaml", 0, "lookup {kv: customers, value: customer}"},
		{"run bucket.yaml in.jsonl", 2, "bucket.yaml looks up keys in the bucket customers; give --server"},
		{"test bucket.yaml", 2, "bucket.yaml looks up keys in the bucket customers; give --server"},
		{"run bucket.yaml in.jsonl --server URL", 0, `{"customer":"a","tier":"in the bucket"}`},
		{"test bucket.yaml --server URL", 0, "1 test passed"},
		{"run gone.yaml in.jsonl --server URL", 1, "the bucket gone does not exist"},
		{"test gone.yaml --server URL", 1, "the bucket gone does not exist"},
		{"run file.yaml in.jsonl", 0, `{"customer":"a","tier":"in the file"}`},
		{"test file.yaml", 0, "1 test passed"},
		{"run file.yaml in.jsonl --server URL", 0, "so --server is not used"},
	} {
		p := b.command("riffle", strings.Fields(strings.Replace(c.command, "URL", urlOf(b.addresses...), 1))...)
		p.env = slices.DeleteFunc(p.env, func(variable string) bool { return strings.HasPrefix(variable, "NATS_URL=") })
		if got := p.start().exits(c.code) + p.stderr.String(); !strings.Contains(got, c.want) {
			t.Errorf("riffle %s says\n%s\nwant\n%s", c.command, got, c.want)
		}
	}
}

func TestTheJobOfTheLookupsPageIsTheExample(t *testing.T) {
	job := (&bed{t: t}).blocks("docs/lookups.md", "yaml")[0]
	if !slices.ContainsFunc(readExamples(t), func(e example) bool { return e.body == job }) {
		t.Errorf("no example has this job:\n%s", job)
	}
}
