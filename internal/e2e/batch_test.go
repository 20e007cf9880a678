//go:build unix

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/riffle/riffle/bench/events"
)

const topPages = `
input: {time: ts}
steps:
  - counters: {status: status}
  - filter: status < 400
  - window: 1m
  - aggregate:
      by: [url]
      values: {hits: count(), visitors: count_distinct(user), latency: sum(latency)}
  - top: {n: 20, order: hits desc}
`

// webEvents returns JSON Lines that cover many minutes.
func webEvents(t testing.TB, count int) []string {
	t.Helper()
	var text strings.Builder
	if err := events.Write(&text, events.Options{Count: count, Gap: 10 * time.Millisecond}); err != nil {
		t.Fatal(err)
	}
	return strings.SplitAfter(text.String(), "\n")[:count]
}

func same(t testing.TB, what, got, want string) {
	t.Helper()
	if got == want {
		return
	}
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	at := 0
	for at < min(len(gotLines), len(wantLines))-1 && gotLines[at] == wantLines[at] {
		at++
	}
	t.Fatalf("%s: %d lines, want %d, and line %d is\n%.500s\nwant\n%.500s", what, len(gotLines)-1, len(wantLines)-1, at+1, gotLines[at], wantLines[at])
}

func TestSeparateProcessesGiveTheBytesOfRun(t *testing.T) {
	t.Parallel()
	b, lines := newBed(t), webEvents(t, 60_000)
	b.write("a.jsonl", strings.Join(lines[:25_000], ""))
	b.write("b.jsonl", strings.Join(lines[25_000:], ""))
	b.deploy("pages", topPages)
	b.nodes(2)
	want := b.run("riffle", "run", "pages.yaml", "a.jsonl", "b.jsonl", "--summary", "/dev/stdout")

	first := []string{"pages", "a.jsonl", "--batch", "march", "--part", "1/2"}
	b.run("producer", first...)
	again, second := b.start("producer", first...), b.start("producer", "pages", "b.jsonl", "--batch", "march", "--part", "2/2")
	again.exits(0)
	second.exits(0)
	results := []string{"results", "pages", "--batch", "march", "--summary", "/dev/stdout"}
	same(t, "the batch", b.run("riffle", results...), want)

	b.run("producer", first...)
	same(t, "the batch after a part was sent again", b.run("riffle", results...), want)
	same(t, "rejects", b.run("riffle", "rejects", "pages"), "")
}
