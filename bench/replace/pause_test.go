// Package replace measures how long a job's results pause when it is replaced, with other partitions, and keeps many keys.
//
//	make build && go test ./bench/replace -bench Pause -benchtime 1x
package replace

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

var (
	keys = flag.Int("keys", 1_000_000, "how many keys each job holds")
	runs = flag.Int("runs", 5, "how many replaces of each job are timed")
	bin  = flag.String("bin", "../../bin", "the folder with riffle and producer")
)

// In each job, a record of the key "probe" gives a result at once.
var jobs = []struct{ name, text string }{
	{"running", "steps: [{running: {by: k, values: {total: sum(n)}}}, {filter: \"k == 'probe'\"}]"},
	{"table", "steps: [{aggregate: {by: k, values: {total: sum(n)}}}]\noutput: {update: 100ms}"},
}

const (
	probeEvery = 20 * time.Millisecond
	patience   = 2 * time.Minute
)

func BenchmarkPause(b *testing.B) {
	for _, job := range jobs {
		b.Run(job.name, func(b *testing.B) {
			s := serve(b)
			s.check(s.deploy(job.text, 2))
			s.load()
			var pauses []time.Duration
			for i := range *runs {
				pauses = append(pauses, s.longestPause(func() error { return s.deploy(job.text, 3-i%2) }))
			}
			b.Log(pauses)
			slices.Sort(pauses)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(pauses[len(pauses)/2].Seconds(), "median-s")
			b.ReportMetric(pauses[len(pauses)-1].Seconds(), "longest-s")
		})
	}
}

// server is a `riffle serve` with one job, "j".
type server struct {
	b        *testing.B
	dir, url string
	conn     *nats.Conn
	results  *nats.Subscription
	probes   int
}

func (s *server) check(err error) {
	s.b.Helper()
	if err != nil {
		s.b.Fatal(err)
	}
}

func (s *server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.b.Context(), filepath.Join(*bin, name), args...)
	cmd.Env = append(os.Environ(), "NATS_CONTEXT=", "NATS_URL="+s.url)
	return cmd
}

func serve(b *testing.B) *server {
	s := &server{b: b, dir: b.TempDir()}
	cmd := s.command("riffle", "serve", "--listen", "127.0.0.1:0", "--http", "off", "--data", filepath.Join(s.dir, "data"))
	stderr, err := cmd.StderrPipe()
	s.check(err)
	s.check(cmd.Start())
	b.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it
	url := regexp.MustCompile(`nats://\S+`)
	for lines := bufio.NewScanner(stderr); s.url == "" && lines.Scan(); {
		s.url = url.FindString(lines.Text())
	}
	if s.url == "" {
		b.Fatal("riffle serve did not start")
	}
	go func() { _, _ = io.Copy(io.Discard, stderr) }()
	s.conn, err = nats.Connect(s.url)
	s.check(err)
	b.Cleanup(s.conn.Close)
	return s
}

func finish(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

func (s *server) deploy(job string, partitions int) error {
	path := filepath.Join(s.dir, "j.yaml")
	if err := os.WriteFile(path, fmt.Appendf(nil, "lanes: 1\npartitions: %d\n%s\n", partitions, job), 0o600); err != nil {
		return err
	}
	return finish(s.command("riffle", "deploy", "--replace", path))
}

// load returns when the job holds all keys, and has published their rows.
func (s *server) load() {
	var records strings.Builder
	for k := range *keys {
		fmt.Fprintf(&records, `{"k":"key-%d","n":1}`+"\n", k)
	}
	producer := s.command("producer", "j", "--live")
	producer.Stdin = strings.NewReader(records.String())
	s.check(finish(producer))
	var err error
	s.results, err = s.conn.SubscribeSync("riffle.j.results.>")
	s.check(err)
	s.check(s.results.SetPendingLimits(-1, -1))
	// The first probe may be in the middle of the keys' last update.
	for range 2 {
		s.longestPause(func() error { return nil })
	}
}

// longestPause sends probes while something is done, and until the job has counted one that was sent after that.
// It returns the longest time between two results that count probes.
func (s *server) longestPause(do func() error) (longest time.Duration) {
	done := make(chan error, 1)
	go func() { done <- do() }()
	var awaited string
	var sent time.Time
	for began, last := time.Now(), time.Now(); time.Since(began) < patience; {
		if awaited == "" && time.Since(sent) >= probeEvery {
			sent = time.Now()
			s.probes++
			s.check(s.conn.Publish("riffle.j.in", []byte(`{"k":"probe","n":1}`)))
			if len(done) > 0 {
				s.check(<-done)
				awaited = fmt.Sprintf(`"total":%d}`, s.probes)
			}
		}
		m, err := s.results.NextMsg(probeEvery)
		if errors.Is(err, nats.ErrTimeout) {
			continue
		}
		s.check(err)
		if text := string(m.Data); strings.Contains(text, `"probe"`) {
			longest, last = max(longest, time.Since(last)), time.Now()
			if awaited != "" && strings.Contains(text, awaited) {
				return longest
			}
		}
	}
	s.b.Fatalf("the job has not counted all %d probes", s.probes)
	return 0
}
