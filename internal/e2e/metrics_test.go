//go:build unix

package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
)

// get asks a node at an address, by the given name if there is one.
func (b *bed) get(address, path, host string) (code int, body string) {
	b.t.Helper()
	request, err := http.NewRequestWithContext(b.t.Context(), http.MethodGet, "http://"+address+path, nil)
	b.check(err)
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	b.check(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	b.check(err)
	return response.StatusCode, string(text)
}

// measures waits until a node's metrics have all of some lines.
func (b *bed) measures(address string, lines ...string) (metrics string) {
	b.t.Helper()
	defer func() {
		if b.t.Failed() {
			b.t.Logf("the last metrics:\n%s", metrics)
		}
	}()
	eventually(b.t, "the metrics have "+strings.Join(lines, ", "), func() bool {
		_, metrics = b.get(address, "/metrics", "")
		return !slices.ContainsFunc(lines, func(line string) bool { return !strings.Contains(metrics, "\n"+line+"\n") })
	})
	return metrics
}

func TestANodeServesMetricsAndProbes(t *testing.T) {
	t.Parallel()
	b, address := newBed(t), freeAddress(t)
	b.deploy("j", "input: {time: ts}\nsteps:\n  - counters: {big: n > 1, tag: tag}\n  - window: 1m\n  - aggregate: {values: {n: count()}}\n")
	b.publish("riffle.j.in", `{"ts":"2026-03-01T10:00:01Z","n":2,"tag":"a\"\n"}`, "not JSON", at(70), at(2))
	node := b.start("reducenode", "--http", address, "--http-host", "node.test", "--log-format", "json")
	node.says(`"msg":"connected"`)
	b.measures(address, "riffle_node_ready 1", "riffle_status_up 1", `riffle_tasks_unowned{job_name="j",role="map"} 4`,
		`riffle_tasks_unowned{job_name="j",role="reduce"} 0`, `riffle_lane_backlog_messages{job_name="j",lane="0"} 4`)

	b.start("mapnode")
	b.run("producer", "j", b.write("in.jsonl", at(1)+"\n"+at(61)), "--batch", "b")
	metrics := b.measures(address, `riffle_records_read_total{job_name="j"} 6`, `riffle_records_rejected_total{job_name="j"} 1`,
		`riffle_records_late_total{job_name="j"} 1`, `riffle_results_total{job_name="j"} 3`, `riffle_lane_lag_seconds{job_name="j",lane="0"} 0`,
		`riffle_late_delay_needed_seconds{job_name="j"} 15`, `riffle_stage_lag_seconds{job_name="j",stage="1"} 0`, `riffle_job_lag_seconds{job_name="j"} 0`,
		`riffle_counted_total{counter="big",job_name="j",value="true"} 1`, `riffle_counted_total{counter="tag",job_name="j",value="a\"\n"} 1`)
	if problems, err := promlint.New(strings.NewReader(metrics)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("the metrics are not as Prometheus likes: %v %v", problems, err)
	}
	manual, err := os.ReadFile("../../docs/operations.md")
	b.check(err)
	for line := range strings.Lines(metrics) {
		if name := strings.Fields(line); name[1] == "TYPE" && !strings.HasPrefix(name[2], "riffle_process_") && !strings.Contains(string(manual), "`"+name[2]+"`") {
			t.Errorf("the manual lacks %s", name[2])
		}
		if !strings.HasPrefix(line, "# ") && !strings.HasPrefix(line, "riffle_") {
			t.Errorf("a metric is named %s", line)
		}
	}

	for _, c := range []struct {
		path, host string
		want       int
	}{{"/healthz", "other.test", 200}, {"/readyz", "other.test", 200}, {"/metrics", "other.test", 403}, {"/metrics", "Node.test:80", 200}, {"/", "", 404}} {
		if code, _ := b.get(address, c.path, c.host); code != c.want {
			t.Errorf("%s as %q gives %d, want %d", c.path, c.host, code, c.want)
		}
	}

	b.servers[0].kill()
	b.measures(address, "riffle_node_ready 0", "riffle_status_up 0")
	healthy, _ := b.get(address, "/healthz", "")
	if ready, _ := b.get(address, "/readyz", ""); healthy != 200 || ready != 503 {
		t.Errorf("with no server, /healthz gives %d and /readyz %d", healthy, ready)
	}
	node.signal(syscall.SIGTERM)
	node.exits(0)
	node.loggedJSON()
}

func (p *process) loggedJSON() {
	p.t.Helper()
	for line := range strings.Lines(p.stderr.String()) {
		if !json.Valid([]byte(line)) {
			p.t.Errorf("%s logged %s", p, line)
		}
	}
}

func TestServeLogsNothingButJSON(t *testing.T) {
	t.Parallel()
	b := &bed{t: t, dir: t.TempDir()}
	serve := b.start("riffle", "serve", b.write("j.yaml", "steps: [{distinct: all}]"), "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--log-format", "json")
	serve.says(`"msg":"working on the job","job":"j"`)
	serve.says(`"msg":"deployed j`)
	serve.signal(syscall.SIGTERM)
	serve.exits(0)
	serve.loggedJSON()
}
