package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const stockJob = "lanes: 1\npartitions: 2\ninput: {kv: stock}\nsteps:\n  - aggregate: {by: shelf, values: {items: set(_key), most: max(n)}}\noutput: {update: 20ms}\n"

func TestABucketIsReadAsATable(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 1)
	maps, _ := b.nodes(1)
	stock := b.userBucket("stock")
	for n := range 50 {
		stock.put("a.1", fmt.Sprintf(`{"shelf":"x","n":%d}`, 50-n))
	}
	stock.put("b", "\n{\n  \"shelf\": \"x\",\n  \"n\": 5\n}\n")
	stock.put("c", `{"shelf":"y","n":7}`)
	b.deploy("stock", stockJob)
	b.printsTable("stock", `{"shelf":"x","items":["a.1","b"],"most":5}`+"\n"+`{"shelf":"y","items":["c"],"most":7}`+"\n")

	stock.put("c", `{"shelf":"x","n":2}`)
	b.check(stock.kv.Delete(t.Context(), "b"))
	stock.put("d", `[1]`)
	b.printsTable("stock", `{"shelf":"x","items":["a.1","c"],"most":2}`+"\n")
	b.publish("riffle.stock.in", `{"_key":"e","shelf":"z"}`)
	eventually(t, "both records are rejected", func() bool {
		rejects := b.run("riffle", "rejects", "stock")
		return strings.Contains(rejects, "the value is no JSON object") && strings.Contains(rejects, "the input is the table in stock")
	})

	// No message is left to tell of this delete.
	maps[0].kill()
	b.check(stock.kv.Purge(t.Context(), "c"))
	b.check(stock.kv.PurgeDeletes(t.Context(), jetstream.DeleteMarkersOlderThan(-1)))
	stock.put("f", `{}`)
	maps[0].start()
	b.printsTable("stock", `{"shelf":null,"items":["f"],"most":null}`+"\n"+`{"shelf":"x","items":["a.1"],"most":1}`+"\n")

	b.check(b.js.DeleteKeyValue(t.Context(), "stock"))
	b.userBucket("stock").put("g", `{"shelf":"x","n":9}`)
	b.printsTable("stock", `{"shelf":"x","items":["g"],"most":9}`+"\n")
}

func TestABadValueInABucketRemovesItsRowAndNoOther(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	stock := b.userBucket("stock")
	for _, key := range []string{"a", "b", "c", "d", "e"} {
		stock.put(key, `{"n":1}`)
	}
	b.deploy("j", "input: {kv: stock, types: {n: number}}\nsteps:\n  - aggregate: {values: {keys: list(_key), n: sum(n)}}\noutput: {update: 20ms}\n")
	b.printsTable("j", `{"keys":["a","b","c","d","e"],"n":5}`+"\n")
	stock.put("b", `text`)
	stock.put("c", `{"n":"text"}`)
	stock.put("d", `{"n":1`)
	stock.put("e", `{"n":1}`+"\n"+`{"_key":"a","n":100}`)
	stock.put("f", `{"_key":"a","n":2}`)
	b.printsTable("j", `{"keys":["a","f"],"n":3}`+"\n")
	b.until("j", "has rejected four values", func(s status) bool { return s.Totals.Rejected == 4 })
}

func TestTheStatusShowsWhatEachStepOfATableHolds(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", balanceJob("update: 20ms"))
	b.publish("riffle.j.in", payment("a", 1)+"\n"+payment("b", 2))
	b.until("j", "holds two groups", func(s status) bool { return len(s.Held) == 1 && s.Held[0].Step == "aggregate" && s.Held[0].Keys == 2 })
}

func TestARowGoesWithItsKeysTimeToLive(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	kv, err := b.js.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "stock", TTL: 2 * time.Second})
	b.check(err)
	b.deploy("stock", stockJob)
	stock := userBucket{b, kv}
	stock.put("a", `{"shelf":"x","n":1}`)
	b.printsTable("stock", `{"shelf":"x","items":["a"],"most":1}`+"\n")
	eventually(t, "only the key that is put again stays", func() bool {
		stock.put("b", `{"shelf":"x","n":2}`)
		return b.run("riffle", "results", "stock") == `{"shelf":"x","items":["b"],"most":2}`+"\n"
	})
	b.printsTable("stock", "")
}

func TestKeysThatHaveLeftABucketLeaveNoState(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	stock := b.userBucket("stock")
	stock.put("first", `{"n":0}`)
	b.deploy("j", "partitions: 1\ninput: {kv: stock}\nsteps: [{aggregate: {values: {n: sum(n)}}}]\noutput: {update: 20ms}\n")
	const rounds, keys, keyBytes = 10, 100, 200
	for round := range rounds {
		key := func(i int) string { return fmt.Sprintf("%0*d", keyBytes, round*keys+i) }
		for i := range keys {
			stock.put(key(i), `{"n":1}`)
		}
		b.printsTable("j", fmt.Sprintf("{\"n\":%d}\n", keys))
		for i := range keys {
			b.check(stock.kv.Delete(t.Context(), key(i)))
		}
		b.printsTable("j", `{"n":0}`+"\n")
	}
	// The hash table of recent changes still has the name of each, and the timers would double that.
	b.until("j", "holds no timer for most keys", func(s status) bool { return s.Held[0].Keys == 1 && s.Held[0].Bytes < rounds*keys*keyBytes*3/2 })
}

func TestTheLatestRecordOfAnyStreamHoldsAKey(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.stream(jetstream.StreamConfig{Name: "busy", Subjects: []string{"busy"}})
	b.stream(jetstream.StreamConfig{Name: "quiet", Subjects: []string{"quiet"}})
	for n := range 5 {
		b.publish("busy", fmt.Sprintf(`{"id":%d,"from":"busy"}`, n%2))
	}
	b.publish("quiet", `{"id":0,"from":"quiet"}`)
	b.deploy("j", "input: {subjects: [busy, quiet], start: all}\noutput: {update: 20ms, key: id}\n")
	b.printsTable("j", rowsOf(`{"id":1,"from":"busy"}`, `{"id":0,"from":"quiet"}`))
}

func TestALiveRecordReplacesThatOfABackfillHoweverOldItIs(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.stream(jetstream.StreamConfig{Name: "feed", Subjects: []string{"feed"}})
	b.publish("feed", `{"id":1,"v":"before the start"}`)
	outlast(10 * time.Millisecond)
	start := time.Now().UTC().Format(time.RFC3339Nano)
	b.publish("feed", `{"id":1,"v":"live"}`)
	job := b.write("j.yaml", "input: {subjects: feed, start: '"+start+"', key: id}\noutput: {update: 20ms}\n")
	b.run("riffle", "deploy", job, "--backfill", b.write("old.jsonl", rowsOf(`{"id":1,"v":"file"}`, `{"id":2,"v":"file"}`)))
	b.printsTable("j", rowsOf(`{"id":1,"v":"live"}`, `{"id":2,"v":"file"}`))
}

func TestADeployCreatesTheBucketThatItsJobReads(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	deploy := b.start("riffle", "deploy", b.write("stock.yaml", stockJob))
	deploy.exits(0)
	deploy.says("there was no KV bucket stock")
	kv, err := b.js.KeyValue(t.Context(), "stock")
	b.check(err)
	userBucket{b, kv}.put("a", `{"shelf":"x","n":1}`)
	b.printsTable("stock", `{"shelf":"x","items":["a"],"most":1}`+"\n")
}

const accountsJob = "lanes: 1\npartitions: 2\ninput: {stream: riffle_j_results}\nsteps:\n  - aggregate: {values: {accounts: count(), total: sum(balance)}}\noutput: {update: 20ms}\n"

func TestAJobReadsAnothersTableAsATable(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 1)
	maps, _ := b.nodes(1)
	b.deploy("j", balanceJob("update: 20ms, keep: 1s"))
	b.publish("riffle.j.in", payment("old", 100)+"\n"+payment("bank", -100))
	b.printsTable("j", balanceRow("bank", -100)+"\n"+balanceRow("old", 100)+"\n")
	eventually(t, "only a snapshot has the rows", func() bool {
		results, err := b.js.Stream(t.Context(), "riffle_j_results")
		b.check(err)
		return results.CachedInfo().State.FirstSeq > 3
	})

	b.deploy("sum", accountsJob)
	b.printsTable("sum", `{"accounts":2,"total":0}`+"\n")
	follower := b.start("riffle", "results", "sum", "--follow")
	follower.prints(`"accounts":2`)
	for round := range 30 {
		if round == 15 {
			maps[0].kill()
			maps[0].start()
		}
		b.publish("riffle.j.in", linesOf(200, func(i int) string { return payment(fmt.Sprint("a", i), 1-2*(i%2)) })+payment("old", -round)+"\n"+payment("bank", round))
	}
	b.publish("riffle.j.in", payment("old", 335)+"\n"+payment("bank", -335))
	b.printsTable("sum", `{"accounts":200,"total":0}`+"\n")
	follower.prints(`"accounts":200`)
	for line := range strings.Lines(follower.stdout.String()) {
		if !strings.HasSuffix(line, `"total":0}`+"\n") {
			t.Errorf("a reader saw %s", line)
		}
	}
}

func TestAJobStopsWhereTheOneThatItReadsBeginsToUpdate(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", balanceJob(""))
	b.deploy("sum", accountsJob)
	b.replace("j", balanceJob("update: 20ms"), "--force").exits(0)
	b.publish("riffle.j.in", payment("a", 1))
	eventually(t, "the job stops", func() bool { return strings.Contains(b.status("sum").Why, "now updates its results") })
	b.publish("riffle.j.in", payment("a", 1))
	b.replace("sum", accountsJob, "--force").exits(0)
	b.printsTable("sum", `{"accounts":1,"total":2}`+"\n")
}

func TestAChangeFeedIsJoinedAndAggregated(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", `
inputs:
  orders: {subjects: [cdc.orders], key: id, deleted: op == "d"}
  users: {subjects: [cdc.users], key: id}
steps:
  - join: {left: {input: orders, key: user}, right: {input: users, key: id}, type: left}
  - aggregate: {by: city, values: {total: sum(amount), middle: median(amount)}}
output: {update: 20ms}
`)
	b.check(b.nc.Publish("cdc.orders", []byte(`{"id":1,"user":7,"amount":10}`+"\n"+`{"id":2,"user":7,"amount":30}`+"\n"+`{"id":3,"user":8,"amount":5}`)))
	b.printsTable("j", `{"city":null,"total":45,"middle":10}`+"\n")
	b.check(b.nc.Publish("cdc.users", []byte(`{"id":7,"city":"Oslo"}`+"\n"+`{"id":8,"city":"Rome"}`)))
	b.printsTable("j", `{"city":"Oslo","total":40,"middle":20}`+"\n"+`{"city":"Rome","total":5,"middle":5}`+"\n")
	b.check(b.nc.Publish("cdc.users", []byte(`{"id":7,"city":"Rome"}`)))
	b.check(b.nc.Publish("cdc.orders", []byte(`{"id":2,"op":"d"}`+"\n"+`{"id":1,"user":7,"amount":11}`)))
	b.printsTable("j", `{"city":"Rome","total":16,"middle":8}`+"\n")
}

func TestARowIsRetractedWithWhatItFoundInABucket(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	tiers := b.userBucket("tiers")
	tiers.put("a", `{"tier":"gold"}`)
	b.deploy("j", "steps:\n  - aggregate: {by: account, values: {balance: sum(amount)}}\n  - lookup: {kv: tiers, value: account}\n"+
		"  - aggregate: {by: tier, values: {total: sum(balance)}}\noutput: {update: 20ms}\n")
	b.publish("riffle.j.in", payment("a", 5)+"\n"+payment("b", 1))
	b.printsTable("j", `{"tier":null,"total":1}`+"\n"+`{"tier":"gold","total":5}`+"\n")
	tiers.put("a", `{"tier":"silver"}`)
	b.publish("riffle.j.in", payment("a", 2))
	b.printsTable("j", `{"tier":null,"total":1}`+"\n"+`{"tier":"silver","total":7}`+"\n")
}
