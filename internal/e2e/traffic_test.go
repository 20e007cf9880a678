//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// traffic feeds the job "mixed" through two live producers and a user's stream, and the job "echo"
// through a producer that gets killed.
type traffic struct {
	*bed
	url   string
	lanes []*process
	// sent has each feed's records, once feeding has stopped.
	sent    [3]strings.Builder
	stop    context.CancelFunc
	feeding sync.WaitGroup

	echo     *process
	echoRuns int
}

// echoRecords is how many records each of echo's producers has to send.
const echoRecords = 200

func startTraffic(b *bed, url string) *traffic {
	t := &traffic{bed: b, url: url}
	var feeds []func(string)
	for lane := range 2 {
		p, in := b.piped("producer", "mixed", "--live", "--lane", fmt.Sprint(lane), "--server", url)
		t.lanes = append(t.lanes, p)
		feeds = append(feeds, func(text string) {
			if text == "" {
				_ = in.Close()
			}
			_, _ = in.WriteString(text) // a producer that has ended fails the test
		})
	}
	feeds = append(feeds, func(text string) { b.publishOnce("hits", text, fmt.Sprint(t.sent[2].Len())) })
	// A lane that has had no record follows the others, and its first could be late.
	for i, feed := range feeds {
		feed(t.records(i, 0))
	}
	b.hasRead("mixed", int64(len(feeds)*recordsPerTick))
	ctx, stop := context.WithCancel(b.t.Context())
	t.stop = stop
	for i, feed := range feeds {
		t.feeding.Go(func() {
			for tick := 1; ctx.Err() == nil; tick++ {
				feed(t.records(i, tick))
				outlast(100 * time.Millisecond)
			}
			feed("")
		})
	}
	t.replaceEcho()
	return t
}

const recordsPerTick = 10

// records returns a feed's next records. A tick is three seconds of event time.
func (t *traffic) records(feed, tick int) string {
	var text strings.Builder
	random := rand.New(rand.NewPCG(uint64(feed), uint64(tick)))
	for range recordsPerTick {
		fmt.Fprintf(&text, `{"ts":%d,"user":"u%d","country":"c%d","status":%d,"bytes":%d}`+"\n",
			1_700_000_000+3*tick+random.IntN(3), random.IntN(3), random.IntN(2), 200+random.IntN(3), random.IntN(1e6))
	}
	t.sent[feed].WriteString(text.String())
	return text.String()
}

// publishOnce repeats a publish until it is acknowledged, and leaves doubles to the user's stream.
func (b *bed) publishOnce(subject, text, id string) {
	for text != "" && b.t.Context().Err() == nil {
		ctx, cancel := context.WithTimeout(b.t.Context(), time.Second)
		_, err := b.js.Publish(ctx, subject, []byte(text), jetstream.WithMsgID(id))
		cancel()
		if err == nil {
			return
		}
		outlast(100 * time.Millisecond)
	}
}

// replaceEcho kills echo's producer, and starts one that sends the next numbered run, record by record.
func (t *traffic) replaceEcho() {
	if t.echo != nil {
		t.echo.kill()
	}
	var in *os.File
	t.echo, in = t.piped("producer", "echo", "--live", "--server", t.url)
	t.echoRuns++
	go func(run int) {
		defer func() { _ = in.Close() }()
		for n := range echoRecords {
			if _, err := fmt.Fprintf(in, `{"run":%d,"n":%d}`+"\n", run, n); err != nil {
				return
			}
			outlast(20 * time.Millisecond)
		}
	}(t.echoRuns)
}

// finish ends the traffic, checks what came of it, and returns the live rows of "mixed".
func (t *traffic) finish() string {
	t.t.Helper()
	t.replaceEcho()
	t.stop()
	t.feeding.Wait()
	for _, p := range t.lanes {
		p.exits(0)
	}
	t.publish("riffle.mixed.end", "")
	all := t.write("live.jsonl", t.sent[0].String()+t.sent[1].String()+t.sent[2].String())
	want := t.run("riffle", "run", "mixed.yaml", all, "--summary", "summary.json")
	t.resultsAre("mixed", want)
	live := t.until("mixed", "has counted its rows", func(s status) bool { return s.Live.Results >= int64(strings.Count(want, "\n")) }).Live
	summary, err := json.Marshal(live)
	t.check(err)
	same(t.t, "the live summary", string(summary)+"\n", t.read("summary.json"))
	t.checkEcho()
	t.t.Logf("%d live records gave %d rows", live.Read, live.Results)
	return want
}

// checkEcho wants of each run its first records, in order and once each, and all of the last run.
func (t *traffic) checkEcho() {
	t.t.Helper()
	t.echo.exits(0)
	var rows string
	eventually(t.t, "echo has its last record", func() bool {
		rows = t.run("riffle", "results", "echo")
		return strings.Contains(rows, fmt.Sprintf(`{"run":%d,"n":%d}`, t.echoRuns, echoRecords-1))
	})
	next := map[int]int{}
	for line := range strings.Lines(rows) {
		var r struct{ Run, N int }
		t.check(json.Unmarshal([]byte(line), &r))
		if r.N != next[r.Run] {
			t.t.Fatalf("echo has %s where record %d of that run belongs", line, next[r.Run])
		}
		next[r.Run]++
	}
}
