//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

const leaders = `
input: {time: ts, idle: never}
steps:
  - counters: {page: url}
  - window: 1m
  - aggregate: {by: [url], values: {largest: max(id), hits: count()}}
  - top: {n: 2, order: hits desc}
`

func TestTheDashboardInABrowser(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror=alert(1)><b>bold</b>`
	page, b, address := newBrowser(t), newBed(t), freeAddress(t)
	serve := b.start("riffle", "serve", "--server", urlOf(b.addresses...), "--no-nodes", "--http", address)
	serve.says("msg=ready")
	page.call("Page.navigate", fmt.Sprintf(`{"url":"http://%s/"}`, address))
	page.shows("#empty", "No job is deployed.")

	b.deploy("pages", leaders)
	page.shows("#head", "pages stuck No mapnode and no reducenode is running")
	page.shows("#stages", "4 with no node")
	page.shows("#results", "No live result yet.")

	b.nodes(1)
	hit := func(second float64, url string) string {
		return fmt.Sprintf(`%s,"url":%q,"id":9007199254740993}`, strings.TrimSuffix(at(second), "}"), url)
	}
	b.publish("riffle.pages.in", hit(1, "/a"), hit(61, markup), hit(62, markup), hit(63, "/a"), hit(130, "/a"), markup)
	b.run("producer", "pages", b.write("in.jsonl", hit(1, "/a")), "--batch", "whole")
	b.run("producer", "pages", "in.jsonl", "--batch", "half", "--part", "1/2")
	page.shows("#results-title", "Leaderboard the window that ended 2026-03-01T10:02:00Z")
	page.shows("#results", markup+" 9007199254740993 2 /a 9007199254740993 1")
	page.until(`[...document.querySelectorAll("#results .bar")].map((e) => e.style.getPropertyValue("--share")).join() == "100%,50%"`)
	page.shows("#trend .u-legend", markup)
	page.shows("#counters", "page "+markup+" 2")
	page.shows("#rejects", "invalid riffle.pages.in, message 6")
	page.shows("#rejects", markup)
	page.shows("#batches", "part 2/2 of the batch half has not ended")
	page.shows("#batches", "whole 1 0 1 done")
	page.shows("#totals", "Read 8 Results 4 Rejected 1")
	page.shows("#stages", "Reduce 2 8 partitions top {n: 2, order: hits desc}")
	same(t, "the charts", page.value(`document.querySelectorAll(".chart canvas").length`), "3")
	same(t, "the elements from records", page.value(`document.querySelectorAll("main img, main b").length`), "0")

	background := func(scheme string) string {
		page.call("Emulation.setEmulatedMedia", fmt.Sprintf(`{"features":[{"name":"prefers-color-scheme","value":%q}]}`, scheme))
		return page.value(`getComputedStyle(document.body).backgroundColor`)
	}
	if light := background("light"); light == background("dark") {
		t.Errorf("the page is %s in light and in dark", light)
	}
	page.call("Emulation.setDeviceMetricsOverride", `{"width":340,"height":700,"deviceScaleFactor":1,"mobile":false}`)
	page.until(`innerWidth == 340 && document.documentElement.scrollWidth <= 340 && [...document.querySelectorAll("canvas")].every((c) => c.width < 340)`)

	b.deploy("sums", countJob("idle: never", "1m")+"  - set: {window_end: window_start + 60}\n")
	b.deploy("strict", "{on_error: fail, steps: [{select: url}]}")
	b.publish("riffle.sums.in", at(1), at(61), at(62), at(130))
	b.publish("riffle.strict.in", hit(1, markup))
	page.shows("#jobs", "sums")
	page.value(`document.querySelector("[href='#sums']").click()`)
	page.shows("#results", "2026-03-01T10:02:00Z 2 2026-03-01T10:01:00Z 1")
	page.value(`location.hash = "strict"`)
	page.shows("#results", markup)
	b.publish("riffle.strict.in", "not JSON")
	page.shows("#head", "strict failed The job has stopped: riffle.strict.in, message 2")
	page.value(`location.hash = "gone"`)
	page.shows("#empty", "No job is deployed as gone.")

	same(t, "the faults", page.value("faults"), "[]")
	same(t, "what came from elsewhere", page.value(`performance.getEntriesByType("resource").filter((r) => !r.name.startsWith(origin)).length`), "0")
	b.servers[0].kill()
	page.shows("#outage", "Disconnected: the NATS server is away")
	serve.kill()
	page.shows("#outage", "Disconnected: riffle serve does not answer")
	b.servers[0].start()
	serve.start()
	page.until(`document.getElementById("outage").hidden`)
}

func TestTheDashboardAnswersOnlyToItsOwnNames(t *testing.T) {
	t.Parallel()
	address := freeAddress(t)
	b := newServeBed(t, "--no-nodes", "--http", address, "--http-host", "riffle.test")
	for host, want := range map[string]int{address: 200, "localhost:1": 200, "[::1]": 200, "riffle.test": 200,
		"other.test": 403, "localhost.other.test": 403, "127.0.0.1.other.test:80": 403} {
		for _, path := range []string{"/", "/view"} {
			if code, _ := b.get(address, path, host); code != want {
				t.Errorf("%s as %s gives %d, want %d", path, host, code, want)
			}
		}
	}
}

func TestMakeLiveShowsTraffic(t *testing.T) {
	t.Parallel()
	b, bin := &bed{t: t, dir: t.TempDir()}, t.TempDir()
	b.check(exec.Command("go", "build", "-o", bin, "../../bench/genevents").Run())
	for _, name := range []string{"riffle", "producer"} {
		b.check(os.Symlink(filepath.Join(os.Getenv(binVariable), name), filepath.Join(bin, name)))
	}
	script, err := filepath.Abs("../../bench/live/run.sh")
	b.check(err)
	live := &process{t: t, dir: b.dir, args: []string{script, bin}, env: []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + b.dir}}
	// Only a signal that the script can catch ends what it has started.
	defer live.start().wait()
	defer live.signal(syscall.SIGTERM)
	live.prints("Ctrl-C")
	address := regexp.MustCompile(`dashboard is at http://(\S+)`).FindStringSubmatch(live.stdout.String())[1]
	eventually(t, "the dashboard has a leader", func() bool {
		_, view := b.get(address, "/view", "")
		return strings.Contains(view, `{"name":"url","text":"/p/0"}`)
	})
	live.signal(syscall.SIGTERM)
	live.exits(0)
	if left, _ := os.ReadDir(b.dir); len(left) > 0 {
		t.Errorf("it has left %v", left)
	}
}
