//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/riffle/riffle/internal/wire"
)

// BenchmarkRecordToBucket times every record from its publish until a watcher of the bucket has a value that counts it.
func BenchmarkRecordToBucket(b *testing.B) {
	const perMillisecond, millis, keys = 20, 30_000, 1000
	bed := newNATSBed(b, 1)
	bed.deploy("j", "steps: [{aggregate: {by: k, values: {n: count(), bytes: sum(bytes)}}}]\noutput: {kv: totals, update: 100ms}")
	bed.nodes(1)
	bed.staffed("j", 2)
	kv, err := bed.js.KeyValue(b.Context(), "totals")
	bed.check(err)
	watcher, err := kv.WatchAll(b.Context())
	bed.check(err)
	defer func() { _ = watcher.Stop() }()
	// Record i has the key i % keys.
	var sent [millis]atomic.Pointer[time.Time]
	all := make(chan []time.Duration)
	go func() {
		var waits []time.Duration
		var counted [keys]int
		for entry := range watcher.Updates() {
			var row struct{ K, N int }
			if entry == nil || json.Unmarshal(entry.Value(), &row) != nil {
				continue
			}
			for n := &counted[row.K]; *n < row.N; *n++ {
				waits = append(waits, time.Since(*sent[(*n*keys+row.K)/perMillisecond].Load()))
			}
			if len(waits) == millis*perMillisecond {
				all <- waits
			}
		}
	}()
	began := time.Now()
	for ms := range millis {
		outlast(time.Until(began.Add(time.Duration(ms) * time.Millisecond)))
		sent[ms].Store(new(time.Now()))
		for i := ms * perMillisecond; i < (ms+1)*perMillisecond; i++ {
			bed.check(bed.nc.Publish("riffle.j.in", fmt.Appendf(nil, `{"k":%d,"bytes":%d}`, i%keys, ms)))
		}
	}
	select {
	case waits := <-all:
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(percentile(waits, 50), "p50-ms")
		b.ReportMetric(percentile(waits, 99), "p99-ms")
	case <-time.After(patience):
		b.Fatal("the bucket has not counted all records")
	}
}

// BenchmarkUpdateOfALargeTable times a message for 100 random keys until the last of their changes, in a large table and a small one.
func BenchmarkUpdateOfALargeTable(b *testing.B) {
	const changed, updates = 100, 200
	bed, random := newNATSBed(b, 1), rand.New(rand.NewPCG(1, 1))
	bed.nodes(1)
	payments := func(count int, account func(i int) int) string {
		return linesOf(count, func(i int) string { return payment(fmt.Sprintf("%016x", uint64(account(i))*0x9E3779B97F4A7C15), 1) })
	}
	table := func(name string, rows int) contender {
		bed.deploy(name, "steps: [{aggregate: {by: account, values: {balance: sum(amount)}}}]\noutput: {update: 10ms}")
		bed.run("producer", name, "--live", bed.write(name+".jsonl", payments(rows, func(i int) int { return i })))
		bed.until(name, "has all of its rows", func(s status) bool { return s.Live.Results == int64(rows) })
		bed.lastChange(name)
		ended := make(chan struct{}, 1)
		_, err := bed.nc.Subscribe("riffle."+name+".results.>", func(m *nats.Msg) {
			if last, _ := strconv.ParseBool(m.Header.Get(wire.LastHeader)); last {
				ended <- struct{}{}
			}
		})
		bed.check(err)
		return contender{name, func(int) (total time.Duration) {
			for range updates {
				outlast(15 * time.Millisecond)
				text := payments(changed, func(int) int { return random.IntN(rows) })
				total += timed(func() {
					bed.check(bed.nc.Publish("riffle."+name+".in", []byte(text)))
					<-ended
				})
			}
			return total / updates
		}}
	}
	compare(b, table("large", 5_000_000), table("small", 50_000))
}
