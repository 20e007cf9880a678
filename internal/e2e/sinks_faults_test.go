//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Two owners meet where a node is cut off in the middle of its writes, for longer than a stream knows
// a message's ID, and those arrive after another node has gone on.
func TestOutputsOutlastKillsAndStaleOwners(t *testing.T) {
	t.Parallel()
	for _, servers := range []int{1, 3} {
		t.Run(fmt.Sprint(servers, " servers"), func(t *testing.T) {
			t.Parallel()
			outlastOwners(newNATSBed(t, servers), servers)
		})
	}
}

func outlastOwners(b *bed, replicas int) {
	const accounts = 20
	t := b.t
	for _, name := range []string{"alone", "shared"} {
		b.stream(jetstream.StreamConfig{Name: name, Subjects: []string{name + ".>"}, Duplicates: 100 * time.Millisecond, Replicas: replicas})
	}
	_, err := b.js.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "balances", History: 64, Replicas: replicas})
	b.check(err)
	b.deploy("table", balanceJob(`kv: balances, update: 50ms, subject: "shared.changes.{account}"`))
	b.deploy("rows", "lanes: 1\npartitions: 1\noutput: {subject: alone.rows}\n")
	b.start("mapnode")
	link := newProxy(t, b.addresses[0])
	stale := b.start("reducenode", "--server", link.url())

	ctx, stop := context.WithCancel(t.Context())
	var feeding sync.WaitGroup
	defer feeding.Wait()
	defer stop()
	var rounds int
	feeding.Go(func() {
		for ; ctx.Err() == nil; rounds++ {
			records := linesOf(accounts, func(i int) string { return fmt.Sprintf(`{"account":"a%d","amount":1,"round":%d}`, i, rounds) })
			for subject, data := range map[string]string{"riffle.table.in": records, "riffle.rows.in": records, "shared.theirs": "{}"} {
				if _, err := b.js.Publish(t.Context(), subject, []byte(data)); err != nil {
					t.Errorf("publishing to %s: %v", subject, err)
				}
			}
			outlast(100 * time.Millisecond)
		}
	})
	goesOn := func() {
		alone, shared := b.streamState("alone").Msgs, b.streamState("KV_balances").LastSeq
		eventually(t, "the outputs go on", func() bool {
			return b.streamState("alone").Msgs > alone+2*accounts && b.streamState("KV_balances").LastSeq > shared+2*accounts
		})
	}
	goesOn()
	for _, cue := range []string{"PUB $KV.balances.", "PUB alone.rows", "PUB shared.changes."} {
		link.stallAt(cue)
		eventually(t, "the node is cut off at "+cue, link.isStalled)
		other := b.start("reducenode")
		b.until("table", "has moved", func(s status) bool {
			return s.tasksByNode()[""] == 0 && !strings.Contains(fmt.Sprint(s.Tasks), fmt.Sprint("-", stale.cmd.Process.Pid, "-"))
		})
		goesOn()
		link.stall(false)
		b.staffed("table", 3)
		other.kill()
		b.staffed("table", 2)
		b.staffed("rows", 2)
		goesOn()
	}
	stop()
	feeding.Wait()

	want := map[string]string{}
	for i := range accounts {
		want[fmt.Sprint("a", i)] = balanceRow(fmt.Sprint("a", i), rounds)
	}
	b.bucketComesTo("balances", want)
	onlyRises(t, "the bucket", b.storedOn("KV_balances", ">", accounts))
	b.outputsAreUpToDate("table")
	changes := b.storedOn("shared", "shared.changes.*", accounts)
	onlyRises(t, "the stream of changes", changes)
	if published := b.storedOn("riffle_table_results", "riffle.table.results.all", accounts); len(changes) != len(published) {
		t.Errorf("the stream has %d changes of %d", len(changes), len(published))
	}
	b.hasRead("rows", int64(rounds*accounts))
	b.outputsAreUpToDate("rows")
	same(t, "the rows", bodies(b.storedOn("alone", ">", rounds*accounts)), b.run("riffle", "results", "rows"))
}

// onlyRises wants each account's balance to be above its last.
func onlyRises(t testing.TB, where string, messages []jetstream.Msg) {
	t.Helper()
	last := map[string]int{}
	for _, m := range messages {
		var row struct {
			Account string
			Balance int
		}
		if err := json.Unmarshal(m.Data(), &row); err != nil || row.Balance <= last[row.Account] {
			t.Fatalf("%s has %s after a balance of %d, with the error %v", where, m.Data(), last[row.Account], err)
		}
		last[row.Account] = row.Balance
	}
}
