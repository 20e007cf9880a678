//go:build unix

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/riffle/riffle/client"
	"github.com/riffle/riffle/internal/wire"
)

// liveSender is a sender as `riffle status --json` prints it.
type liveSender struct {
	Name        string
	Lane        int
	WaitedFor   bool    `json:"waited_for"`
	HoldSeconds float64 `json:"hold_seconds"`
}

func (b *bed) liveSenders(job string) []liveSender {
	b.t.Helper()
	var s struct{ Senders []liveSender }
	b.check(json.Unmarshal([]byte(b.run("riffle", "status", job, "--json")), &s))
	return s.Senders
}

// waitedFor waits until a job misses its only sender.
func (b *bed) waitedFor(job string) liveSender {
	b.t.Helper()
	var all []liveSender
	eventually(b.t, job+" waits for a sender", func() bool {
		all = b.liveSenders(job)
		return len(all) == 1 && all[0].WaitedFor
	})
	return all[0]
}

// recordLines returns a line for each of some seconds after 10:00.
func recordLines(seconds ...float64) (text string) {
	for _, s := range seconds {
		text += at(s) + "\n"
	}
	return text
}

func TestAProducerThatIsCutOffKeepsItsWindow(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", countJob("delay: 0s, idle: 1s", "1m"))
	link := newProxy(t, b.addresses[0])
	producer, in := b.piped("producer", "j", "--live", "--lane", "1", "--server", link.url())
	link.stallAt("Riffle-Chunk", "Riffle-Quiet")
	b.feed(in, recordLines(57, 58))
	// The cut comes in a quiet spell, and another lane goes on meanwhile.
	eventually(t, "a heartbeat is held up", link.isStalled)
	b.publish("riffle.j.in", at(30), at(70))
	b.feed(in, recordLines(59))
	if s := b.waitedFor("j"); s.Lane != 1 || s.HoldSeconds != 300 || !strings.HasPrefix(s.Name, "producer-") {
		t.Errorf("the sender is %+v", s)
	}
	if text := b.run("riffle", "status", "j"); !strings.Contains(text, "lane 1 waits for the sender producer-") || !strings.Contains(text, "the limit is 5m") {
		t.Errorf("the status is\n%s", text)
	}
	link.stall(false)
	// It is still connected, and its silence closes the window.
	b.resultsAre("j", row("10:00:00", 4))
	b.check(in.Close())
	producer.exits(0)
	if all := b.liveSenders("j"); all != nil {
		t.Errorf("after its goodbye the job has the senders %+v", all)
	}
}

func TestAClientThatIsCutOffKeepsItsWindowThroughAReplace(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", countJob("delay: 0s, idle: 2s", "1m"))
	link := newProxy(t, b.addresses[0])
	nc, err := nats.Connect(link.url(), nats.Name("till"), nats.MaxReconnects(-1))
	b.check(err)
	t.Cleanup(nc.Close)
	job, err := client.Open(t.Context(), nc, "j")
	b.check(err)
	live, err := job.Live(client.Options{Lane: 3, Hold: time.Hour})
	b.check(err)
	eventually(t, "the job knows the sender", func() bool { return len(b.liveSenders("j")) == 1 })
	link.stall(true)
	b.check(live.PublishBytes(t.Context(), []byte(at(59))))
	b.replace("j", "lanes: 2\n"+countJob("delay: 0s, idle: 1s", "1m")).exits(0)
	b.publish("riffle.j.in", at(30), at(70))
	if s := b.waitedFor("j"); s.Lane != 1 || s.HoldSeconds != 3600 || !strings.HasPrefix(s.Name, "till-") {
		t.Errorf("the sender is %+v", s)
	}
	link.stall(false)
	b.check(errors.Join(live.Flush(t.Context()), live.Close(t.Context())))
	b.resultsAre("j", row("10:00:00", 2))
}

func TestAKilledProducerIsWaitedForUpToItsLimit(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", countJob("delay: 0s, idle: 1s", "1m"))
	producer, in := b.piped("producer", "j", "--live", "--hold", "6s")
	b.feed(in, recordLines(55, 55))
	b.hasRead("j", 2)
	producer.kill()
	b.resultsAre("j", row("10:00:00", 2))
	eventually(t, "the sender is forgotten", func() bool { return b.liveSenders("j") == nil })
}

func TestRecordsLostBeforeAnyLaneHasReadThemStopTheJob(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 1)
	b.deploy("j", "{lanes: 1}")
	stored, err := b.nc.SubscribeSync("riffle.j.in.0")
	b.check(err)
	producer, in := b.piped("producer", "j", "--live", "--no-wait")
	// A sender's next message shows that it has had the ack for the one before.
	send := func(from, to int) {
		b.feed(in, seriesRows(from, to))
		eventually(t, "the records are acknowledged", func() bool {
			m, err := stored.NextMsg(time.Second)
			return err == nil && m.Header.Get(wire.ChunkHeader) != ""
		})
		eventually(t, "a heartbeat follows", func() bool {
			m, err := stored.NextMsg(time.Second)
			return err == nil && m.Header.Get(wire.QuietHeader) != ""
		})
	}
	send(1, 2)
	fallBack := b.copyStream("_input")
	b.reconnected()
	send(3, 4)
	fallBack()
	b.reconnected()
	b.feed(in, seriesRows(5, 6))
	b.nodes(1)
	b.stopsWith("j", "input was lost", "the sender producer-", "riffle deploy --replace")
	b.run("riffle", "deploy", "--replace", "j.yaml")
	b.feed(in, seriesRows(7, 7))
	b.check(in.Close())
	producer.exits(0)
	b.resultsAre("j", seriesRows(1, 2)+seriesRows(5, 7))
}

func TestASenderBeyondALanesLimitIsToldOf(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", countJob("delay: 0s", "1m"))
	b.publish("riffle.j.in.0", at(1), at(70))
	for i := range wire.MaxLiveSenders {
		h := wire.Header{Sender: fmt.Sprint("s", i), Heartbeat: true}
		_, err := b.js.PublishMsg(t.Context(), &nats.Msg{Subject: "riffle.j.in.0", Header: h.Fields()})
		b.check(err)
	}
	producer := b.start("producer", "j", "--live", b.write("late.jsonl", recordLines(2)))
	producer.says("this producer cannot know whether they were its own")
	producer.exits(0)
	if text := b.run("riffle", "status", "j"); !strings.Contains(text, "lane 0 has had more than 128 senders") {
		t.Errorf("the status is\n%s", text)
	}
}
