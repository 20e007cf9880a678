//go:build unix

package e2e

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

// idleJobs deploys jobs that have had a record, in a window that stays open, and waits until they are at rest.
func (b *bed) idleJobs(count int) {
	b.t.Helper()
	for n := range count {
		b.deploy(fmt.Sprint("j", n), countJob(fmt.Sprintf("subjects: hits.j%d, idle: 1s", n), "1d"))
		b.publish(fmt.Sprintf("riffle.j%d.in", n), at(1))
	}
	for n := range count {
		b.hasRead(fmt.Sprint("j", n), 1)
	}
}

// countMessages counts all requests and replies that clients can see.
func (b *bed) countMessages() *atomic.Int64 {
	var count atomic.Int64
	_, err := b.nc.Subscribe(">", func(*nats.Msg) { count.Add(1) })
	b.check(err)
	return &count
}

func TestIdleJobsAskLittleAndWakeAtOnce(t *testing.T) {
	t.Parallel()
	const jobs, span, mostASecond = 5, 5 * time.Second, 6
	b := newServeBed(t)
	b.idleJobs(jobs)
	count := b.countMessages()
	eventually(t, "the jobs are at rest", func() bool {
		count.Store(0)
		outlast(span)
		return float64(count.Load()) <= mostASecond*jobs*span.Seconds()
	})
	// Nothing tells a task that its consumer has gone while it was not asking for messages.
	job := b.open("j0")
	b.deleteConsumers(job.InputStream())
	b.deleteConsumers(job.LogStream())
	b.publish("riffle.j0.in", at(2))
	b.publish("riffle.j0.end", "")
	b.resultsAre("j0", row("00:00:00", 2))
}

// cpuTime returns what a running process has used. It needs Linux.
func cpuTime(t testing.TB, p *process) time.Duration {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid))
	if err != nil {
		t.Skip(err)
	}
	const userField, tick = 13, 10 * time.Millisecond
	var total time.Duration
	for _, field := range strings.Fields(string(stat))[userField:][:2] {
		ticks, _ := strconv.Atoi(field) // the kernel writes numbers
		total += time.Duration(ticks) * tick
	}
	return total
}

func BenchmarkFiftyIdleJobs(b *testing.B) {
	const settle, span = 15 * time.Second, time.Minute
	bed := newEmbeddedBed(b)
	bed.idleJobs(50)
	outlast(settle)
	count := bed.countMessages()
	for b.Loop() {
		count.Store(0)
		before := cpuTime(b, bed.servers[0])
		outlast(span)
		b.ReportMetric(100*(cpuTime(b, bed.servers[0])-before).Seconds()/span.Seconds(), "%-of-a-core")
		b.ReportMetric(float64(count.Load())/span.Seconds(), "messages/s")
	}
}
