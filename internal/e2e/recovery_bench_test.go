//go:build unix

package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	steadyJob = `
input: {time: ts, delay: 0s}
steps:
  - window: 1s
  - aggregate: {by: k, values: {n: count(), users: count_distinct(user)}}
  - top: {n: 1, order: n desc}
`
	// Each of the four lanes gets one message of steadyRecords for each window.
	steadyRecords = 50
	windowEvery   = 20 * time.Millisecond
)

// steady is a job under steady traffic, with two nodes of each role. Each window gives one row.
type steady struct {
	*bed
	maps, reduces []*process
	sent, rows    atomic.Int64
	// longestGap is the longest time between two rows since it was last reset.
	longestGap atomic.Int64
}

func newSteady(b *testing.B) *steady {
	s := &steady{bed: newBed(b)}
	s.deploy("j", steadyJob)
	s.maps, s.reduces = s.nodes(2)
	s.staffed("j", 4)
	last := time.Now()
	_, err := s.nc.Subscribe("riffle.j.results.>", func(*nats.Msg) {
		s.longestGap.Store(max(s.longestGap.Load(), int64(time.Since(last))))
		last = time.Now()
		s.rows.Add(1)
	})
	s.check(err)
	var feeding sync.WaitGroup
	feeding.Go(func() { s.feedUntil(b.Context()) })
	b.Cleanup(feeding.Wait)
	s.caughtUp()
	return s
}

func (s *steady) feedUntil(ctx context.Context) {
	tick := time.NewTicker(windowEvery)
	defer tick.Stop()
	for ; ctx.Err() == nil; <-tick.C {
		window := s.sent.Add(1)
		for lane := range 4 {
			var text []byte
			for i := range steadyRecords {
				text = fmt.Appendf(text, `{"ts":%d,"k":"k%d","user":"u%d-%d"}`+"\n", 1_700_000_000+window, i, window, lane)
			}
			_ = s.nc.Publish(fmt.Sprint("riffle.j.in.", lane), text) // a lost message would leave its window short, not missing
		}
	}
}

// caughtUp waits for the rows of all that has been sent, and a few more.
func (s *steady) caughtUp() {
	want := s.sent.Load() + 25
	eventually(s.t, "rows flow", func() bool { return s.rows.Load() >= want })
}

// pause ends a node, and returns how long no row came. It then starts the node again.
func (s *steady) pause(node *process, signal syscall.Signal) time.Duration {
	s.longestGap.Store(0)
	node.signal(signal)
	node.wait()
	s.caughtUp()
	gap := time.Duration(s.longestGap.Load())
	node.start()
	s.staffed("j", 4)
	s.caughtUp()
	return gap
}

func percentile(all []time.Duration, percent int) float64 {
	slices.Sort(all)
	return float64(all[(len(all)-1)*percent/100]) / float64(time.Millisecond)
}

func BenchmarkRecovery(b *testing.B) {
	for name, signal := range map[string]syscall.Signal{"SIGKILL": syscall.SIGKILL, "SIGTERM": syscall.SIGTERM} {
		b.Run(name, func(b *testing.B) {
			s := newSteady(b)
			var gaps []time.Duration
			for _, node := range slices.Repeat(slices.Concat(s.maps, s.reduces), 3) {
				gaps = append(gaps, s.pause(node, signal))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(percentile(gaps, 50), "median-ms")
			b.ReportMetric(percentile(gaps, 100), "worst-ms")
		})
	}
}

// BenchmarkTenThousandWindows restarts one node of each role now and then, and measures the
// memory of the other, which runs throughout.
func BenchmarkTenThousandWindows(b *testing.B) {
	const step, last = 2000, 10_000
	s := newSteady(b)
	for windows := int64(step); windows <= last; windows += step {
		var storedBytes int64
		for ; s.rows.Load() < windows; outlast(time.Second) {
			storedBytes = max(storedBytes, s.status("j").WorkingBytes)
		}
		b.Logf("%5d windows: mapnode %d MiB, reducenode %d MiB, working storage at most %.1f MiB, pause at SIGTERM of a mapnode %d ms, of a reducenode %d ms",
			windows, s.residentMiB(s.maps[0]), s.residentMiB(s.reduces[0]), float64(storedBytes)/(1<<20),
			s.pause(s.maps[1], syscall.SIGTERM).Milliseconds(), s.pause(s.reduces[1], syscall.SIGTERM).Milliseconds())
	}
	b.ReportMetric(0, "ns/op")
}

func (b *bed) residentMiB(p *process) int {
	printed, err := exec.Command("ps", "-o", "rss=", "-p", fmt.Sprint(p.cmd.Process.Pid)).Output()
	b.check(err)
	kib, err := strconv.Atoi(strings.TrimSpace(string(printed)))
	b.check(err)
	return kib >> 10
}
