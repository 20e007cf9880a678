//go:build unix

package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riffle/riffle/internal/wire"
)

func TestOneRecordThenSilence(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", countJob("delay: 0s, idle: 1s", "2s"))
	b.publish("riffle.j.in", at(1))
	b.resultsAre("j", row("10:00:00", 1))
}

func TestALaneWithNoRecordsHoldsNothingBack(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", countJob("idle: 1h", "1m"))
	b.publish("riffle.j.in.2", at(1), at(2), at(65))
	b.resultsAre("j", row("10:00:00", 2))
}

func TestAStalledFetchIsNotIdleness(t *testing.T) {
	t.Parallel()
	const idle = 4 * time.Second
	b := newBed(t)
	b.deploy("j", countJob("delay: 0s, idle: "+idle.String(), "1s"))
	link := newProxy(t, b.addresses[0])
	b.start("mapnode", "--server", link.url())
	b.start("reducenode")
	b.staffed("j", 2)
	// The first row shows that the lane has the second record.
	rows, err := b.nc.SubscribeSync("riffle.j.results.>")
	b.check(err)
	b.publish("riffle.j.in", at(0), at(1))
	_, err = rows.NextMsg(patience)
	b.check(err)
	link.stall(true)
	b.publish("riffle.j.in", at(1.1), at(1.2))
	outlast(idle + 2*time.Second)
	link.stall(false)
	b.resultsAre("j", row("10:00:00", 1)+row("10:00:01", 3))
	same(t, "rejects", b.run("riffle", "rejects", "j"), "")
}

func TestAServerOutageIsNotIdleness(t *testing.T) {
	t.Parallel()
	const idle = 5 * time.Second
	b := newBed(t)
	b.deploy("j", countJob("delay: 0s, idle: "+idle.String(), "1s"))
	b.nodes(1)
	b.publish("riffle.j.in", at(0), at(1))
	b.resultsAre("j", row("10:00:00", 1))
	b.servers[0].kill()
	outlast(idle + time.Second)
	b.servers[0].start()
	b.reconnected()
	// A lane that took the outage for silence would close the window at its first look.
	outlast(1500 * time.Millisecond)
	b.publish("riffle.j.in", at(1.1), at(1.2))
	b.resultsAre("j", row("10:00:00", 1)+row("10:00:01", 3))
	same(t, "rejects", b.run("riffle", "rejects", "j"), "")
}

func TestARecordDatedTomorrowMakesNoOtherLate(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", countJob("delay: 5m", "1m"))
	now := time.Now()
	b.publish("riffle.j.in", stamped(now), stamped(now.Add(24*time.Hour)), stamped(now), stamped(now))
	b.publish("riffle.j.end", "")
	if s := b.until("j", "has two rows", func(s status) bool { return s.Live.Results == 2 }); s.Live.Late != 0 {
		t.Errorf("%d records were late", s.Live.Late)
	}
	if rows := strings.Fields(b.run("riffle", "results", "j")); !strings.HasSuffix(rows[0], `"n":3}`) || !strings.HasSuffix(rows[1], `"n":1}`) {
		t.Errorf("rows %q, want 3 records today and 1 tomorrow", rows)
	}
}

func TestALateRecordIsCountedAndCanBeReadBack(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", countJob("delay: 5s", "1m"))
	b.publish("riffle.j.in", at(1), at(64), at(59), at(65))
	b.resultsAre("j", row("10:00:00", 2))
	b.publish("riffle.j.in", at(30), at(130))
	b.resultsAre("j", row("10:00:00", 2)+row("10:01:00", 2))
	if got, want := b.until("j", "counts its rows", func(s status) bool { return s.Live.Results == 2 }).Live.Totals,
		(wire.Totals{Read: 6, Late: 1, Results: 2}); got != want {
		t.Errorf("totals %+v, want %+v", got, want)
	}
	var late wire.Reject
	b.check(json.Unmarshal([]byte(b.run("riffle", "rejects", "j")), &late))
	if late.Kind != "late" || late.Record != at(30) || late.Source != "riffle.j.in" {
		t.Errorf("the reject is %+v", late)
	}
}

func TestFiveOldRecordsGiveOneRow(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	job := countJob("delay: 0s, idle: 1s", "1m")
	b.deploy("together", job)
	b.deploy("apart", job)
	// Each lane falls idle between records, and event time then goes on from the last, not from today.
	records := []string{at(10), at(20), at(30), at(40), at(58)}
	b.publish("riffle.together.in", records...)
	for i, record := range records {
		if i > 0 {
			outlast(2 * time.Second)
		}
		b.publish("riffle.apart.in", record)
	}
	b.resultsAre("together", row("10:00:00", 5))
	b.resultsAre("apart", row("10:00:00", 5))
}

func TestOneMoreRecordAfterALongPause(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", "steps: [{aggregate: {values: {n: count()}}}]")
	b.publish("riffle.j.in", slices.Repeat([]string{"{}"}, 1001)...)
	b.nodes(1)
	b.hasRead("j", 1001)
	// In a pause long enough, the server forgets consumers.
	for stream := range b.js.StreamNames(t.Context()).Name() {
		b.deleteConsumers(stream)
	}
	outlast(3 * time.Second)
	b.publish("riffle.j.in", "{}")
	b.publish("riffle.j.end", "")
	b.resultsAre("j", `{"n":1002}`+"\n")
}

func TestAMarkerEmitsWhatIsOpenAndStartsAfresh(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", countJob("idle: never", "1m"))
	b.publish("riffle.j.in", at(1), at(3600))
	b.publish("riffle.j.end", "")
	b.publish("riffle.j.in.1", at(2), at(3))
	b.publish("riffle.j.end", "")
	b.resultsAre("j", row("10:00:00", 1)+row("11:00:00", 1)+row("10:00:00", 2))
}

func TestABatchLeavesLiveWindowsAlone(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", countJob("idle: never", "1m"))
	b.publish("riffle.j.in", at(1), at(2))
	id := b.run("producer", "j", b.write("replay.jsonl", at(7200)+"\n"+at(3)+"\n"))
	same(t, "the batch", b.run("riffle", "results", "j", "--batch", strings.TrimSpace(id)), row("10:00:00", 1)+row("12:00:00", 1))
	b.publish("riffle.j.in", at(4), at(70))
	b.resultsAre("j", row("10:00:00", 3))
}
