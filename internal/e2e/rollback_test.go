//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

var allRollbacks = flag.Bool("rollbacks", false, "have TestChaosRollback try every case, and not a few")

// The two ways into a job.
const (
	usersSubject = "hits"
	ownSubject   = "riffle.j.in"
)

// rollbackJob has so many groups that it needs frames and checkpoints.
const rollbackJob = `
lanes: 1
partitions: 2
input: {time: ts, subjects: hits, delay: 5s, idle: never}
steps:
  - window: 1m
  - aggregate: {by: [user, url], values: {hits: count(), bytes: sum(bytes)}}
`

// passingJob has rows whose order and messages follow the lanes' commits, which a replay does not repeat.
const passingJob = "{lanes: 1, input: {subjects: hits}}"

// rollbackCase is one way for a stream to fall back to an older copy of itself, as after a power loss.
type rollbackCase struct {
	// victim is part of the stream's name.
	victim   string
	replicas int
	// oneReplica rolls back one server's folder. Otherwise all go back, with the stream's Raft logs.
	oneReplica bool
	// killsNodes has the nodes go down with the servers. Otherwise they remember what the stream has lost.
	killsNodes bool
	// afterEnd waits until the job has given all its rows, so that no later write shows the loss.
	afterEnd bool
	// slight loses only a few small messages of passingJob, so that nothing has been trimmed since the copy.
	slight bool
}

func (c rollbackCase) String() string {
	name := fmt.Sprint(c.replicas, "-server/", c.victim)
	for i, has := range []bool{c.oneReplica, c.killsNodes, c.afterEnd, c.slight} {
		if has {
			name += []string{",one-replica", ",nodes-killed", ",after-end", ",slight"}[i]
		}
	}
	return name
}

func rollbackCases() (cases []rollbackCase) {
	if !*allRollbacks {
		return []rollbackCase{
			{victim: "source", replicas: 1, slight: true},
			{victim: "input", replicas: 1, slight: true, killsNodes: true},
			{victim: "commits", replicas: 1, slight: true},
			{victim: "results", replicas: 1, slight: true, killsNodes: true},
			{victim: "frames", replicas: 1, killsNodes: true},
			{victim: "blobs", replicas: 1},
		}
	}
	for _, victim := range []string{"source", "input", "commits", "results", "frames", "blobs"} {
		ways := []rollbackCase{
			{replicas: 1}, {replicas: 1, killsNodes: true}, {replicas: 1, afterEnd: true},
			{replicas: 3}, {replicas: 3, killsNodes: true}, {replicas: 3, oneReplica: true},
		}
		// Small messages give neither frames nor checkpoints.
		if victim != "frames" && victim != "blobs" {
			ways = append(ways, rollbackCase{replicas: 1, slight: true}, rollbackCase{replicas: 1, slight: true, killsNodes: true},
				rollbackCase{replicas: 3, slight: true}, rollbackCase{replicas: 3, slight: true, oneReplica: true})
		}
		for _, c := range ways {
			c.victim = victim
			cases = append(cases, c)
		}
	}
	return cases
}

// rollback sends the same events as live traffic, by both ways in, and as a batch of three parts:
// one before the copy is made, one that the copy lacks, and one after it is put back.
type rollback struct {
	*bed
	rollbackCase
	events []string
	// sent counts the events that were sent live.
	sent    int
	workers []*process
	// folders are those that go back, from the bed's own.
	folders []string
}

func TestChaosRollback(t *testing.T) {
	t.Parallel()
	events := webEvents(t, 100_000)
	for _, c := range rollbackCases() {
		t.Run(c.String(), func(t *testing.T) {
			t.Parallel()
			r := &rollback{bed: newNATSBed(t, c.replicas), rollbackCase: c, events: events}
			r.tell()
		})
	}
}

func (r *rollback) tell() {
	r.stream(jetstream.StreamConfig{Name: "source", Subjects: []string{usersSubject}, Replicas: r.replicas})
	job := rollbackJob
	if r.slight {
		job = passingJob
	}
	r.deploy("j", job)
	r.workers = []*process{r.start("mapnode", "-v", "--memory", "4MiB"), r.start("reducenode", "-v", "--memory", "4MiB")}
	// A lane that has had no record follows the others, and its first could be late.
	r.sendLive(1, usersSubject, ownSubject)
	r.hasRead("j", int64(r.sent))
	r.sendLive(4, usersSubject, ownSubject)
	r.sendPart(1).exits(0)
	r.hasRead("j", int64(r.sent))

	r.copyFolders()
	copied := r.written()
	ways := []string{usersSubject, ownSubject}
	// The job's own input is trimmed at once, and that gap would give the loss in another stream away.
	if r.slight && r.victim != "input" {
		ways = []string{usersSubject}
	} else {
		r.sendPart(2).exits(0)
	}
	const fewestSteps = 3
	for step := 0; step < fewestSteps || r.written() == copied; step++ {
		r.sendLive(1, ways...)
		// What the server loses before the job has read it, nobody can miss.
		r.hasRead("j", int64(r.sent))
	}
	if r.afterEnd {
		r.sendRest()
		if why := r.outcome(); why != "" {
			r.t.Fatalf("the job has stopped before any fault: %s", why)
		}
	}
	r.putFoldersBack()
	if !r.afterEnd {
		r.sendRest()
	}
	if why := r.outcome(); why != "" {
		r.t.Logf("the job has stopped: %s", why)
	} else {
		r.t.Log("every row is exact")
	}
}

// share returns how many events go in a message.
func (r *rollback) share() int {
	if r.slight {
		return 2
	}
	return 1000
}

// sendLive sends some messages to each subject, in turn.
func (r *rollback) sendLive(messages int, subjects ...string) {
	for _, subject := range slices.Repeat(subjects, messages) {
		if r.sent+r.share() > len(r.events) {
			r.t.Fatal("the events have run out, and the stream has not grown")
		}
		r.publishSurely(subject, strings.Join(r.events[r.sent:r.sent+r.share()], ""))
		r.sent += r.share()
	}
}

// publishSurely outlasts an election.
func (r *rollback) publishSurely(subject, text string) {
	eventually(r.t, subject+" is acknowledged", func() bool {
		ctx, cancel := context.WithTimeout(r.t.Context(), 2*time.Second)
		defer cancel()
		_, err := r.js.Publish(ctx, subject, []byte(text), jetstream.WithMsgID(fmt.Sprint(r.sent)))
		return err == nil
	})
}

func (r *rollback) sendPart(n int) *process {
	eventsPerPart := 5 * r.share()
	file := r.write(fmt.Sprint(n, ".jsonl"), strings.Join(r.events[(n-1)*eventsPerPart:n*eventsPerPart], ""))
	return r.start("producer", "j", file, "--batch", "b", "--part", fmt.Sprint(n, "/3"))
}

// sendRest sends more messages than were lost, so that a stream's sequences come round again.
func (r *rollback) sendRest() {
	// A part may be sent twice. These fail if the job has stopped.
	r.sendPart(2)
	r.sendPart(3)
	r.sendLive(8, usersSubject, ownSubject)
	r.publishSurely("riffle.j.end", "")
}

// victims returns the streams that go back. A cluster has several for frames.
func (r *rollback) victims() (victims []*jetstream.StreamInfo) {
	list := r.js.ListStreams(r.t.Context())
	for info := range list.Info() {
		if strings.Contains(info.Config.Name, r.victim) {
			victims = append(victims, info)
		}
	}
	r.check(list.Err())
	return victims
}

// written counts the messages that the victims have ever stored.
func (r *rollback) written() (messages uint64) {
	for _, info := range r.victims() {
		messages += info.State.LastSeq
	}
	return messages
}

// copyFolders pauses the servers, so that the copy is what a crash could have left.
func (r *rollback) copyFolders() {
	for _, info := range r.victims() {
		for i := range r.addresses {
			store := fmt.Sprintf("s%d/jetstream/", i)
			stream := store + "TEST/streams/" + info.Config.Name
			switch {
			case r.replicas == 1 || r.oneReplica && info.Cluster.Leader == fmt.Sprint("s", i):
				r.folders = append(r.folders, stream)
			case !r.oneReplica:
				r.folders = append(r.folders, stream, store+"$SYS/_js_/"+info.Cluster.RaftGroup)
			}
		}
	}
	if len(r.folders) == 0 {
		r.t.Fatal("no folder is found to roll back")
	}
	for _, s := range r.servers {
		s.signal(syscall.SIGSTOP)
		defer s.signal(syscall.SIGCONT)
	}
	for _, folder := range r.folders {
		// A signal takes a moment, in which a file can still go.
		eventually(r.t, folder+" is copied", func() bool {
			older := filepath.Join(r.dir, "older", folder)
			return os.RemoveAll(older) == nil && os.CopyFS(older, os.DirFS(filepath.Join(r.dir, folder))) == nil
		})
	}
}

func (r *rollback) putFoldersBack() {
	down := r.servers
	if r.killsNodes {
		down = slices.Concat(down, r.workers)
	}
	for _, p := range down {
		p.kill()
	}
	for _, folder := range r.folders {
		r.check(os.RemoveAll(filepath.Join(r.dir, folder)))
		r.check(os.Rename(filepath.Join(r.dir, "older", folder), filepath.Join(r.dir, folder)))
	}
	for _, p := range down {
		p.start()
	}
	r.reconnected()
}

// outcome waits until the job has given every row, or has stopped, and then returns why. Either way no row may be wrong.
func (r *rollback) outcome() string {
	wantLive := r.run("riffle", "run", "j.yaml", r.write("live.jsonl", strings.Join(r.events[:r.sent], "")))
	wantBatch := r.run("riffle", "run", "j.yaml", "1.jsonl", "2.jsonl", "3.jsonl")
	batch := r.start("riffle", "results", "j", "--batch", "b")
	defer batch.kill()
	var s status
	var live string
	defer func() {
		if r.t.Failed() {
			r.t.Logf("%d of %d live bytes are stored, and the last status is %+v", len(live), len(wantLive), s)
		}
	}()
	eventually(r.t, "the job has given every row, or has stopped", func() bool {
		outlast(500 * time.Millisecond)
		asked := r.start("riffle", "status", "j", "--json")
		if asked.wait() != 0 {
			return false
		}
		s = status{}
		r.check(json.Unmarshal([]byte(asked.stdout.String()), &s))
		results := r.start("riffle", "results", "j")
		code := results.wait()
		live = results.stdout.String()
		r.isPartOf(live, wantLive)
		return s.Failure != "" || code == 0 && len(live) == len(wantLive) && !batch.running()
	})
	if batch.wait() == 0 || s.Failure == "" {
		same(r.t, "the batch", batch.exits(0), wantBatch)
	}
	return s.Failure
}

// isPartOf wants the first rows of a job that has an order, and otherwise any of its rows, once each.
func (r *rollback) isPartOf(live, want string) {
	if !r.slight {
		same(r.t, "the live rows so far", live, want[:min(len(live), len(want))])
		return
	}
	for row := range strings.Lines(live) {
		if !strings.Contains(want, row) || strings.Count(live, row) > 1 {
			r.t.Fatalf("this live row is wrong, or there twice: %s", row)
		}
	}
}
