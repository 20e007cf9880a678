//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

const (
	balanceSteps = `
  - explode: {side: "[0, 1]"}
  - set: {account: "side == 0 ? from : to", change: "side == 0 ? 0 - amount : amount"}
  - aggregate: {by: account, values: {balance: sum(change)}}
  - filter: balance != 0`
	totalStep = `
  - aggregate: {values: {total: "sum(balance) ?? 0", accounts: count(), richest: max(balance), middle: median(balance)}}`
	transfersInput = "lanes: 1\npartitions: 2\ninput: {subjects: [transfers.0, transfers.1], start: all}\nsteps:"
)

// bankJobs move money between accounts. The first keeps the balances, the second their total, and the third sums up the first's table.
var bankJobs = [...]struct{ name, text string }{
	{"balances", transfersInput + balanceSteps + "\noutput: {kv: balances, update: 100ms}\n"},
	{"total", transfersInput + balanceSteps + totalStep + "\noutput: {kv: total, update: 100ms}\n"},
	{"audit", "lanes: 1\npartitions: 1\ninput: {stream: riffle_balances_results, subjects: riffle.balances.results.>}\nsteps:" + totalStep + "\noutput: {update: 100ms}\n"},
}

// bank feeds those jobs on two subjects.
type bank struct {
	*bed
	sent    [2]strings.Builder
	stop    context.CancelFunc
	feeding sync.WaitGroup
}

func startBank(b *bed) *bank {
	b.stream(jetstream.StreamConfig{Name: "TRANSFERS", Subjects: []string{"transfers.*"}, Replicas: len(b.addresses), Duplicates: time.Hour})
	for _, job := range bankJobs {
		b.deploy(job.name, job.text)
	}
	ctx, stop := context.WithCancel(b.t.Context())
	k := &bank{bed: b, stop: stop}
	for feed := range k.sent {
		k.feeding.Go(func() {
			for random := rand.New(rand.NewPCG(uint64(feed), 0)); ctx.Err() == nil; outlast(200 * time.Millisecond) {
				text := linesOf(3, func(int) string {
					return fmt.Sprintf(`{"from":"a%d","to":"a%d","amount":%d}`, random.IntN(12), random.IntN(12), 1+random.IntN(3))
				})
				k.sent[feed].WriteString(text)
				b.publishOnce(fmt.Sprint("transfers.", feed), text, fmt.Sprint(feed, "/", k.sent[feed].Len()))
			}
		})
	}
	return k
}

// finish ends the transfers. Each table must then be that of `riffle run`, and must have added up to 0 after every update.
func (k *bank) finish() {
	k.t.Helper()
	k.stop()
	k.feeding.Wait()
	file := k.write("transfers.jsonl", k.sent[0].String()+k.sent[1].String())
	balances, total := k.run("riffle", "run", "balances.yaml", file), k.run("riffle", "run", "total.yaml", file)
	k.printsTable("balances", balances)
	k.printsTable("total", total)
	k.printsTable("audit", total)
	want := map[string]string{}
	for row := range strings.Lines(balances) {
		want[k.moneyOf([]byte(row)).Account] = strings.TrimSpace(row)
	}
	k.bucketComesTo("balances", want)
	k.bucketComesTo("total", map[string]string{"all": strings.TrimSpace(total)})
	for _, job := range bankJobs {
		k.t.Logf("%s added up to 0 after each of %d updates", job.name, k.alwaysAddsUp(job.name))
	}
}

type money struct {
	Account        string
	Balance, Total int
}

func (k *bank) moneyOf(row []byte) (m money) {
	k.t.Helper()
	k.check(json.Unmarshal(row, &m))
	return m
}

// alwaysAddsUp reads all of a job's changes as a plain client would, and returns how many updates they are.
func (k *bank) alwaysAddsUp(job string) (updates int) {
	k.t.Helper()
	table := map[string]money{}
	for _, m := range k.storedOn("riffle_"+job+"_results", "riffle."+job+".results.>", 1) {
		if got := m.Headers().Get(wire.UpdateHeader); got != fmt.Sprint(updates+1) {
			k.t.Fatalf("%s has a change of update %s after update %d", job, got, updates)
		}
		// A delete has no amount.
		table[m.Headers().Get(wire.KeyHeader)] = k.moneyOf(m.Data())
		if m.Headers().Get(wire.LastHeader) == "" {
			continue
		}
		updates++
		var sum int
		for _, row := range table {
			sum += row.Balance + row.Total
		}
		if sum != 0 {
			k.t.Fatalf("after update %d, %s adds up to %d: %v", updates, job, sum, table)
		}
	}
	return updates
}
