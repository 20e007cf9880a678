//go:build unix

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

// at returns a record some seconds after 10:00 on a day long past.
func at(seconds float64) string {
	return stamped(time.Date(2026, time.March, 1, 10, 0, 0, 0, time.UTC).Add(time.Duration(seconds * float64(time.Second))))
}

func stamped(t time.Time) string { return fmt.Sprintf(`{"ts":%q}`, t.UTC().Format(time.RFC3339Nano)) }

// countJob counts records by window, and gives rows that row spells.
func countJob(input, window string) string {
	return fmt.Sprintf("input: {time: ts, %s}\nsteps:\n  - window: %s\n  - aggregate: {values: {n: count()}}\n  - select: [window_start, n]\n", input, window)
}

func row(start string, n int) string {
	return fmt.Sprintf(`{"window_start":"2026-03-01T%sZ","n":%d}`+"\n", start, n)
}

// publish stores one message for each record, as any NATS client can.
func (b *bed) publish(subject string, records ...string) {
	b.t.Helper()
	var acks []jetstream.PubAckFuture
	for _, record := range records {
		ack, err := b.js.PublishAsync(subject, []byte(record))
		b.check(err)
		acks = append(acks, ack)
	}
	for _, ack := range acks {
		select {
		case <-ack.Ok():
		case err := <-ack.Err():
			b.t.Fatalf("publishing to %s: %v", subject, err)
		case <-time.After(patience):
			b.t.Fatalf("%s is not acknowledged", subject)
		}
	}
}

// stream creates a stream of the user's own.
func (b *bed) stream(config jetstream.StreamConfig) jetstream.Stream {
	b.t.Helper()
	var stream jetstream.Stream
	var err error
	// The server removes an account's folder a moment after its last stream, such as the probe, and may take a new one's along.
	const cannotCreateStore = 10049
	// A leader forgets what it knew of a server when a route to it opens, which may be after the probe.
	const noPeers = 10005
	eventually(b.t, "the servers have a place for the stream", func() bool {
		stream, err = b.js.CreateStream(b.t.Context(), config)
		return !errors.Is(err, &jetstream.APIError{ErrorCode: cannotCreateStore}) && !errors.Is(err, &jetstream.APIError{ErrorCode: noPeers})
	})
	b.check(err)
	return stream
}

// resultsAre waits until a job has as many live rows as are wanted, and compares them.
func (b *bed) resultsAre(job, want string) {
	b.t.Helper()
	same(b.t, "the results of "+job, b.awaitResults(job, want), want)
}

// awaitResults returns a job's live rows once they are as many as want has.
func (b *bed) awaitResults(job, want string) string {
	b.t.Helper()
	follower := b.start("riffle", "results", job, "--follow")
	defer follower.kill()
	eventually(b.t, job+" has emitted "+want[:min(len(want), 300)], func() bool {
		return strings.Count(follower.stdout.String(), "\n") >= strings.Count(want, "\n") || !follower.running()
	})
	return b.run("riffle", "results", job)
}

// status is what `riffle status --json` prints.
type status struct {
	Failure, Why string
	Totals       wire.Totals
	Live         wire.Summary
	OpenBatches  []wire.Progress `json:"open_batches"`
	WorkingBytes int64           `json:"working_bytes"`
	Held         []struct {
		Step        string
		Keys, Bytes int64
	}
	Tasks []struct {
		Task, Node string
		Backlog    int
		Idle       bool
	}
}

func (b *bed) status(job string) (s status) {
	b.t.Helper()
	b.check(json.Unmarshal([]byte(b.run("riffle", "status", job, "--json")), &s))
	return s
}

// until waits for a job's status to show something, and returns that status.
func (b *bed) until(job, what string, holds func(status) bool) (s status) {
	b.t.Helper()
	defer func() {
		if b.t.Failed() {
			b.t.Logf("the last status: %+v", s)
		}
	}()
	eventually(b.t, job+" "+what, func() bool {
		s = b.status(job)
		return holds(s)
	})
	return s
}

// hasRead waits until a job has accounted for so many live records.
func (b *bed) hasRead(job string, records int64) status {
	b.t.Helper()
	return b.until(job, fmt.Sprint("has read ", records), func(s status) bool { return s.Live.Read >= records })
}

// tasksByNode counts the tasks of each node. Those with none are under "".
func (s status) tasksByNode() map[string]int {
	counts := map[string]int{}
	for _, t := range s.Tasks {
		counts[t.Node]++
	}
	return counts
}

// staffed waits until all of a job's tasks are held, by so many nodes.
func (b *bed) staffed(job string, nodes int) status {
	b.t.Helper()
	return b.until(job, fmt.Sprint("has ", nodes, " nodes"), func(s status) bool {
		counts := s.tasksByNode()
		return counts[""] == 0 && len(counts) == nodes
	})
}

// outlast lets time pass, where its passing is what a test is about.
func outlast(d time.Duration) { <-time.After(d) }

// reconfigure changes the streams whose names have some text in them.
func (b *bed) reconfigure(text string, change func(*jetstream.StreamConfig)) {
	b.t.Helper()
	for info := range b.js.ListStreams(b.t.Context()).Info() {
		if strings.Contains(info.Config.Name, text) {
			change(&info.Config)
			_, err := b.js.UpdateStream(b.t.Context(), info.Config)
			b.check(err)
		}
	}
}

func (b *bed) deleteConsumers(name string) {
	b.t.Helper()
	stream, err := b.js.Stream(b.t.Context(), name)
	b.check(err)
	for consumer := range stream.ConsumerNames(b.t.Context()).Name() {
		_ = stream.DeleteConsumer(b.t.Context(), consumer) // it may have gone by itself
	}
}
