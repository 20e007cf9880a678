//go:build unix

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

const backupPage = "docs/backup.md"

var backupServers = flag.Int("backup-servers", 1, "how many servers the test of nats backup runs on")

// The jobs have open windows, keyed state and a table. The first has so many groups that it needs frames and checkpoints.
const (
	backedUpWindows = `{lanes: 2, partitions: 2, input: {time: ts, delay: 1m, idle: never},
  steps: [{running: {by: url, values: {nth: count()}}}, {window: 1m}, {aggregate: {by: [user, url], values: {nth: max(nth)}}}]}`
	backedUpTable = `{lanes: 1, partitions: 2, input: {subjects: hits}, steps: [{aggregate: {by: country, values: {bytes: sum(bytes)}}}], output: {kv: countries}}`
)

// midFlight is two jobs that get their records in three parts: one that is read before the backup,
// one that is unread in it, and one that comes after it.
type midFlight struct {
	*shell
	parts [3]string
}

func newMidFlight(t *testing.T, b *bed) *midFlight {
	m, events := &midFlight{shell: b.shell()}, webEvents(t, 30_000)
	m.parts = [3]string{strings.Join(events[:20_000], ""), strings.Join(events[20_000:25_000], ""), strings.Join(events[25_000:], "")}
	b.write("all.jsonl", strings.Join(events, ""))
	b.deploy("windows", backedUpWindows)
	b.deploy("table", backedUpTable)
	// With acks, the test knows what the backup must hold.
	b.reconfigure("riffle-in-hits", func(c *jetstream.StreamConfig) { c.NoAck = false })
	return m
}

// send appends a part to a live file, as to a log, and sends that. The part is also a part of a batch, and is published for the table.
func (m *midFlight) send(part int) {
	m.write("live.jsonl", strings.Join(m.parts[:part+1], ""))
	m.run("producer", "windows", "--live", "--no-wait", "live.jsonl")
	m.run("producer", "windows", "--batch", "b", "--part", fmt.Sprint(part+1, "/3"), "--no-wait", m.write(fmt.Sprint(part, ".jsonl"), m.parts[part]))
	for lines := range slices.Chunk(strings.SplitAfter(m.parts[part], "\n"), 1000) {
		m.publish("hits", strings.Join(lines, ""))
	}
}

// begin leaves the first part read and the second unread, and no node running.
func (m *midFlight) begin() {
	maps, reduces := m.nodes(1)
	m.send(0)
	m.hasRead("windows", 20_000)
	m.hasRead("table", 20_000)
	stopAll(maps[0], reduces[0])
	m.send(1)
}

// end sends the last part, and wants every result to be that of `riffle run`.
func (m *midFlight) end() {
	m.send(2)
	maps, reduces := m.nodes(1)
	m.publish("riffle.windows.end", "")
	want := m.run("riffle", "run", "windows.yaml", "all.jsonl")
	m.resultsAre("windows", want)
	same(m.t, "the batch", m.run("riffle", "results", "windows", "--batch", "b"), want)

	table, values := m.run("riffle", "run", "table.yaml", "all.jsonl"), map[string]string{}
	m.printsTable("table", table)
	for row := range strings.Lines(table) {
		var key struct{ Country string }
		m.check(json.Unmarshal([]byte(row), &key))
		values[key.Country] = strings.TrimSpace(row)
	}
	m.bucketComesTo("countries", values)
	stopAll(maps[0], reduces[0])
}

func stopAll(processes ...*process) {
	for _, p := range processes {
		p.signal(syscall.SIGTERM)
		p.exits(0)
	}
}

func TestJobsInMidFlightGoOnFromABackupOfServe(t *testing.T) {
	t.Parallel()
	m := newMidFlight(t, newEmbeddedBed(t, "--no-nodes"))
	m.begin()
	m.whileServersAreDown(func() { m.follow(section(t, backupPage, "Backing up `riffle serve`")) })
	m.end()
	m.whileServersAreDown(func() { m.follow(section(t, backupPage, "Restoring `riffle serve`")) })
	if read := m.status("table").Live.Read; read != 20_000 {
		t.Fatalf("the restored job has read %d records, want those before the backup", read)
	}
	m.end()
}

// A server that is frozen while its nodes are at work stands for an atomic snapshot.
func TestJobsInMidFlightGoOnFromASnapshotOfServe(t *testing.T) {
	t.Parallel()
	m := newMidFlight(t, newEmbeddedBed(t, "--no-nodes"))
	m.begin()
	maps, reduces := m.nodes(1)
	m.hasRead("table", 20_001)
	frozen(m.servers[0], func() { m.follow(section(t, backupPage, "Backing up `riffle serve`")) })
	stopAll(maps[0], reduces[0])
	m.whileServersAreDown(func() { m.follow(section(t, backupPage, "Restoring `riffle serve`")) })
	m.end()
}

func TestJobsInMidFlightGoOnFromABackupOnOtherServers(t *testing.T) {
	t.Parallel()
	needsNATSTool(t)
	m := newMidFlight(t, newNATSBed(t, *backupServers))
	m.begin()
	m.follow(section(t, backupPage, "Backing up your own server"))

	others := newNATSBed(t, *backupServers)
	others.dir = m.dir
	m.shell = others.shell()
	m.follow(section(t, backupPage, "Restoring your own server"))
	m.end()
}
