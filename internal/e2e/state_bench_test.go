//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

// appendID writes the nth of many IDs, which have 16 hexadecimal digits and come in no order.
func appendID(dst []byte, n int) []byte {
	return fmt.Appendf(dst, "%016x", uint64(n)*0x9E3779B97F4A7C15)
}

// BenchmarkDedupeMemory reports the peak memory of a `dedupe` whose keys are far more than its budget holds. Every tenth record repeats an earlier one.
func BenchmarkDedupeMemory(b *testing.B) {
	const keys = 20_000_000
	bed := newNATSBed(b, 1)
	file, err := os.Create(filepath.Join(bed.dir, "in.csv"))
	bed.check(err)
	out, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 1))
	_, _ = out.WriteString("ts,id\n") // Flush reports a failure
	for n := range keys {
		_, _ = fmt.Fprintf(out, "%d,e%s\n", 1_700_000_000_000+n, appendID(nil, n))
		if n%9 == 8 {
			_, _ = fmt.Fprintf(out, "%d,e%s\n", 1_700_000_000_000+n, appendID(nil, random.IntN(n)))
		}
	}
	bed.check(out.Flush())
	bed.check(file.Close())
	for name, job := range map[string]string{"for-good": "steps: [dedupe: id]", "within": "input: {time: ts}\nsteps: [dedupe: {by: id, within: 24h}]"} {
		b.Run(name, func(b *testing.B) {
			run := bed.command("riffle", "run", bed.write("job.yaml", job), "in.csv", "--memory", "128MiB", "-o", "out.csv")
			var peak int
			took := timed(func() { peak = peakMiB(run.start()) })
			run.exits(0)
			if rows := strings.Count(bed.read("out.csv"), "\n") - 1; rows != keys {
				b.Errorf("%d rows came, want %d", rows, keys)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(took.Seconds(), "s")
			b.ReportMetric(float64(peak), "peak-MiB")
		})
	}
}

// peakMiB follows a process to its end. What the kernel reports then would start from the peak of its parent.
func peakMiB(p *process) int {
	var kib int
	for ; p.running(); outlast(10 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)) // it may just have ended
		if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
			_, _ = fmt.Sscan(rest, &kib) // a number follows
		}
	}
	return kib >> 10
}

// heldKeys is a job that keeps a running total for each of many keys, and gives a row only for a probe.
type heldKeys struct {
	*bed
	reducer *process
	rows    *nats.Subscription
	// checkpoints counts those that have been stored, and storedBytes all of their frames and their runs'.
	checkpoints, storedBytes atomic.Int64
}

func newHeldKeys(b *testing.B, keys int) *heldKeys {
	h := &heldKeys{bed: newNATSBed(b, 1)}
	h.deploy("j", "steps: [running: {by: id, values: {total: sum(n)}}, filter: n == 0]")
	_, reduces := h.nodes(1)
	h.reducer = reduces[0]
	h.staffed("j", 2)
	var err error
	h.rows, err = h.nc.SubscribeSync("riffle.j.results.>")
	h.check(err)
	h.send(keys, func(n int) int { return n })
	var lastHead string
	_, err = h.nc.Subscribe("_riffle.*.blob.>", func(m *nats.Msg) {
		h.storedBytes.Add(int64(len(m.Data)))
		if strings.Contains(m.Subject, ".blob.1.") && m.Subject != lastHead {
			h.checkpoints.Add(1)
			lastHead = m.Subject
		}
	})
	h.check(err)
	return h
}

// send publishes records with the keys that pick gives, and returns once the job has dealt with all.
func (h *heldKeys) send(records int, pick func(n int) int) {
	const perMessage = 1000
	var text []byte
	for n := range records {
		text = append(appendID(append(text, `{"id":"`...), pick(n)), `","n":1}`+"\n"...)
		if (n+1)%perMessage == 0 || n+1 == records {
			h.publish("riffle.j.in", string(text))
			text = text[:0]
		}
		if (n+1)%(1000*perMessage) == 0 {
			h.probe()
		}
	}
	h.probe()
}

// probe returns the total of the first key.
func (h *heldKeys) probe() string {
	h.publish("riffle.j.in", fmt.Sprintf(`{"id":"%s","n":0}`, appendID(nil, 0)))
	row, err := h.rows.NextMsg(patience)
	h.check(err)
	return string(row.Data)
}

// processorTime returns how much the reducenode has used.
func (h *heldKeys) processorTime() time.Duration {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", h.reducer.cmd.Process.Pid))
	h.check(err)
	const userAt, tick = 13, 10 * time.Millisecond
	var total time.Duration
	for _, field := range strings.Fields(string(stat))[userAt : userAt+2] {
		ticks, err := strconv.Atoi(field)
		h.check(err)
		total += time.Duration(ticks) * tick
	}
	return total
}

// BenchmarkHeldKeys sends the same traffic to a job that holds few keys and to one that holds many, and then traffic on all
// keys of each. Last it kills the only reducenode, and times the next row from when another is started.
func BenchmarkHeldKeys(b *testing.B) {
	const few, records = 100_000, 5_000_000
	for _, keys := range []int{few, 10_000_000} {
		b.Run(strconv.Itoa(keys), func(b *testing.B) {
			h, random := newHeldKeys(b, keys), rand.New(rand.NewPCG(1, 1))
			b.ReportMetric(0, "ns/op")
			for _, traffic := range []struct {
				name string
				keys int
			}{{"same", few}, {"all", keys}} {
				used, checkpoints, bytes := h.processorTime(), h.checkpoints.Load(), h.storedBytes.Load()
				took := timed(func() { h.send(records, func(int) int { return random.IntN(traffic.keys) }) })
				b.ReportMetric(float64(took)/records, traffic.name+"-ns/record")
				b.ReportMetric(float64(h.processorTime()-used)/records, traffic.name+"-reducenode-ns/record")
				b.ReportMetric(float64(h.storedBytes.Load()-bytes)/float64(h.checkpoints.Load()-checkpoints)/1024, traffic.name+"-KiB/checkpoint")
				b.ReportMetric(float64(h.storedBytes.Load()-bytes)/records, traffic.name+"-stored-B/record")
			}
			b.ReportMetric(float64(h.residentMiB(h.reducer)), "resident-MiB")
			before := h.probe()
			b.ReportMetric(timed(func() {
				h.reducer.kill()
				h.start("reducenode")
				same(b, "the total after a crash", h.probe(), before)
			}).Seconds(), "resume-s")
		})
	}
}

// BenchmarkDedupeLatency times each record's row from its publish, in a job with no `time`.
func BenchmarkDedupeLatency(b *testing.B) {
	for _, perMillisecond := range []int{2, 20} {
		b.Run(fmt.Sprintf("nats-server/%d000", perMillisecond), func(b *testing.B) { timeDedupe(b, newNATSBed(b, 1), perMillisecond) })
		b.Run(fmt.Sprintf("serve/%d000", perMillisecond), func(b *testing.B) { timeDedupe(b, newBed(b), perMillisecond) })
	}
}

func timeDedupe(b *testing.B, bed *bed, perMillisecond int) {
	const millis = 20_000
	bed.deploy("j", "steps: [dedupe: {by: id, within: 24h}, select: sent]")
	bed.nodes(1)
	bed.staffed("j", 2)
	began, waits := time.Now(), make(chan time.Duration, perMillisecond*millis)
	_, err := bed.nc.Subscribe("riffle.j.results.>", func(m *nats.Msg) {
		var sent time.Duration
		_, _ = fmt.Sscanf(string(m.Data), `{"sent":%d}`, &sent) // another row shows as a long wait
		waits <- time.Since(began) - sent
	})
	bed.check(err)
	for n := range cap(waits) {
		outlast(time.Until(began.Add(time.Duration(n/perMillisecond) * time.Millisecond)))
		bed.check(bed.nc.Publish("riffle.j.in", fmt.Appendf(nil, `{"id":"%s","sent":%d}`, appendID(nil, n), time.Since(began))))
	}
	all := make([]time.Duration, cap(waits))
	for i := range all {
		all[i] = <-waits
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(percentile(all, 50), "p50-ms")
	b.ReportMetric(percentile(all, 99), "p99-ms")
}
