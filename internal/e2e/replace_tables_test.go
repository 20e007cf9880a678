//go:build unix

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

// changesOf returns the rows of all changes that a job has published.
func (b *bed) changesOf(job string) string {
	b.t.Helper()
	return bodies(b.storedOn("riffle_"+job+"_results", "riffle."+job+".results.>", 1))
}

// stopInTable runs the lane of j that reads a table, until it has committed only some of the rows.
func (b *bed) stopInTable() {
	b.t.Helper()
	job, lane, link := b.open("j"), wire.Task{Index: 1}, newProxy(b.t, b.addresses[0])
	link.stallAt(slices.Repeat([]string{"PUB " + job.Private("frames."), "PUB " + job.CommitSubject(lane) + " "}, 2)...)
	node := b.start("mapnode", "--memory", "1MiB", "--server", link.url())
	eventually(b.t, "the lane is about to commit again", link.isStalled)
	node.kill()
	link.cut()
	m, err := job.LastCommit(b.t.Context(), lane)
	b.check(err)
	commit, err := wire.Decode[wire.Commit](m.Data)
	b.check(err)
	if !commit.Lane.Unsettled {
		b.t.Fatalf("the last commit is not in the middle of the table: %+v", commit.Lane)
	}
}

// tableJob counts a table's rows, and needs all of each to do so.
func tableJob(input string, partitions int) string {
	return fmt.Sprintf("lanes: 1\npartitions: %d\ninput: {%s}\nsteps: [{aggregate: {values: {rows: count(), total: sum(n), pads: count_distinct(pad)}}}]\n"+
		"output: {update: 20ms}\n", partitions, input)
}

func TestAForcedReplacePublishesNoPartOfATableThatItReads(t *testing.T) {
	t.Parallel()
	const keys = 100
	for name, input := range map[string]string{"a bucket": "kv: stock", "the table of another job": "stream: riffle_up_results"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBed(t)
			b.userBucket("stock")
			const up = "lanes: 1\npartitions: 1\ninput: {kv: stock}\noutput: {update: 20ms}\n"
			// With no nodes, a job runs only while it is being replaced.
			var runs int
			runUntil := func(name, job, row string, count int) {
				eventually(t, name+" has "+row, func() bool {
					runs++
					b.replaced(name, strings.Replace(job, "20ms", fmt.Sprint(20+runs, "ms"), 1), nil)
					return strings.Count(b.run("riffle", "results", name), row) == count
				})
			}
			fill := func(n int) (row string) {
				for key := range keys {
					b.publish(fmt.Sprint("$KV.stock.", key), fmt.Sprintf(`{"n":%d,"pad":%q}`, n, strings.Repeat("x", 30_000)))
				}
				if strings.Contains(input, "_up_") {
					runUntil("up", up, fmt.Sprintf(`"n":%d`, n), keys)
				}
				return fmt.Sprintf(`{"rows":%d,"total":%d,"pads":1}`, keys, n*keys)
			}
			force := []string{"--force"}
			first := fill(1)
			b.deploy("j", tableJob(input, 1))
			b.replaced("j", tableJob(input, 2), force)
			b.stopInTable()
			b.replaced("j", tableJob(input, 3), force)
			runUntil("j", tableJob(input, 2), first, 1)

			second := fill(2)
			b.stopInTable()
			b.replaced("j", tableJob(input, 1), force)
			b.nodes(1)
			b.printsTable("j", rowsOf(second))
			same(t, "all that readers saw", b.changesOf("j"), rowsOf(first, second))
		})
	}
}

func TestAForcedReplaceDoesNotWaitForABucketThatIsGone(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.stream(jetstream.StreamConfig{Name: "PAY", Subjects: []string{"pay"}})
	b.userBucket("tiers").put("a", `{"tier":"gold"}`)
	const job = "inputs: {pay: {subjects: pay}, tiers: {kv: tiers}}\nsteps:\n" +
		"- join: {left: {input: pay, key: account}, right: {input: tiers, key: _key}, type: left}\n" +
		"- aggregate: {by: tier, values: {total: sum(amount)}}\noutput: {update: 20ms}\n"
	b.deploy("j", job)
	b.check(b.js.DeleteKeyValue(t.Context(), "tiers"))
	b.publish("pay", payment("a", 1), payment("b", 2))
	b.nodes(1)
	b.until("j", "has read the payments", func(s status) bool { return s.Totals.Read == 2 })
	b.userBucket("others").put("a", `{"tier":"silver"}`)
	b.replaced("j", strings.Replace(job, "kv: tiers", "kv: others", 1), []string{"--force"})
	want := rowsOf(`{"tier":null,"total":2}`, `{"tier":"silver","total":1}`)
	b.printsTable("j", want)
	same(t, "all that readers saw", b.changesOf("j"), want)
}

func TestAReplaceSaysThatANewTableIsRead(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.stream(jetstream.StreamConfig{Name: "PAY", Subjects: []string{"pay"}})
	b.userBucket("tiers").put("a", `{"tier":"gold"}`)
	const pay, frame = "pay: {subjects: pay, steps: [{aggregate: {by: account, values: {total: sum(amount)}}}]}", "}\noutput: {update: 20ms}\n"
	b.deploy("j", "inputs: {"+pay+frame)
	b.publish("pay", payment("a", 1))
	const reads, follows = "(keep each key's last record) begins with the rows that its input has now", ") is worked out again from the rows before it"
	b.replaced("j", "inputs: {"+pay+", tiers: {kv: tiers}"+frame+
		"steps: [{join: {left: {input: pay, key: account}, right: {input: tiers, key: _key}}}, {select: [tier, total]}]", nil, "keeps its state", reads, follows)
	b.printsTable("j", rowsOf(`{"tier":"gold","total":1}`))

	b.deploy("k", "steps: [{select: a}]")
	b.replaced("k", "input: {kv: tiers}\nsteps: [{aggregate: {values: {n: count()}}}]\noutput: {update: 20ms}", nil, reads, follows)
	b.printsTable("k", rowsOf(`{"n":1}`))
}
