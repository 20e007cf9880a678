//go:build unix

package e2e

import (
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestALiveProducerRidesOutARestart(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", "{}")
	producer, in := b.piped("producer", "j", "--live", "--input-format", "csv")
	b.feed(in, "id,name\n1,a\n")
	want := `{"id":1,"name":"a"}` + "\n"
	b.resultsAre("j", want)
	b.servers[0].kill()
	b.feed(in, "2,b\n")
	producer.says("the server is away")
	b.servers[0].start()
	b.feed(in, "3,c")
	b.check(in.Close())
	producer.exits(0)
	b.resultsAre("j", want+`{"id":2,"name":"b"}`+"\n"+`{"id":3,"name":"c"}`+"\n")
}

func TestSpeedPacesByEventTime(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", countJob("delay: 0s, idle: never", "1m"))
	b.write("old.jsonl", strings.Join([]string{at(0), at(30), at(60), at(120), at(360_000)}, "\n"))
	began := time.Now()
	producer := b.start("producer", "j", "old.jsonl", "--live", "--speed", "60x")
	b.resultsAre("j", row("10:00:00", 2)+row("10:01:00", 1))
	if took := time.Since(began); took < 2*time.Second || !producer.running() {
		t.Errorf("two minutes of records came within %v, and the last is held back: %t", took, producer.running())
	}
}

func TestSendingAgainFinishesABatchThatWasCutOff(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("pages", topPages)
	text := strings.Join(webEvents(t, 30_000), "")
	want := b.run("riffle", "run", "pages.yaml", b.write("all.jsonl", text))
	first, in := b.piped("producer", "pages", "--batch", "b")
	b.feed(in, text[:len(text)-1000])
	b.start("riffle", "results", "pages", "--batch", "b").says("the batch b has had no marker yet")
	first.signal(syscall.SIGKILL)

	b.run("producer", "pages", "all.jsonl", "--batch", "b")
	same(t, "the batch", b.run("riffle", "results", "pages", "--batch", "b"), want)
	other := b.start("producer", "pages", b.write("other.jsonl", at(0)), "--batch", "b")
	other.exits(1)
	other.says("other content")
}

func TestOtherContentIsNeverSplicedIn(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("pages", topPages)
	lines := webEvents(t, 30_000)
	first, in := b.piped("producer", "pages", "--batch", "b")
	b.feed(in, strings.Join(lines, ""))
	b.until("pages", "has the batch", func(s status) bool { return len(s.OpenBatches) > 0 })
	first.kill()
	second := b.start("producer", "pages", b.write("other.jsonl", strings.Join(lines[1:], "")), "--batch", "b")
	second.exits(1)
	second.says("other content")
	results := b.start("riffle", "results", "pages", "--batch", "b")
	same(t, "rows", results.exits(1), "")
	results.says("other content")
}
