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

// atWith is a record of a time and some more fields.
func atWith(second float64, fields string, args ...any) string {
	return strings.TrimSuffix(at(second), "}") + "," + fmt.Sprintf(fields, args...) + "}"
}

// dashboard starts one that runs no tasks.
func (b *bed) dashboard() (serve *process, address string) {
	b.t.Helper()
	address = freeAddress(b.t)
	serve = b.start("riffle", "serve", "--server", urlOf(b.addresses...), "--no-nodes", "--http", address)
	serve.says("msg=ready")
	return serve, address
}

func TestTheDashboardInABrowser(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror=alert(1)><b>bold</b>`
	page, b := newBrowser(t), newBed(t)
	serve, address := b.dashboard()
	page.open("http://" + address + "/")
	page.shows("#empty", "No job is deployed.")

	b.deploy("pages", leaders)
	page.press("#all-jobs", "pages")
	page.shows("#head", "pages stuck No mapnode and no reducenode is running")
	page.until(`document.activeElement.id == "name"`)
	page.shows("#stages", "map stuck")
	page.shows("#live", "No live result yet.")

	b.nodes(1)
	hit := func(second float64, url string) string { return atWith(second, `"url":%q,"id":9007199254740993`, url) }
	b.publish("riffle.pages.in", hit(1, "/a"), hit(61, markup), hit(62, markup), hit(63, "/a"), hit(130, "/a"), markup)
	b.run("producer", "pages", b.write("in.jsonl", hit(1, "/a")), "--batch", "whole")
	b.run("producer", "pages", "in.jsonl", "--batch", "half", "--part", "1/2")
	page.step("users' text stays text", func(t *testing.T) {
		page.shows("#live-title", "Leaders 2026-03-01 10:01:00 to 10:02:00 UTC")
		page.shows("#live", "1 "+markup+" 9007199254740993 2 2 /a 9007199254740993 1")
		page.until(`[...document.querySelectorAll("#live .bar")].map((e) => e.style.getPropertyValue("--share")).join() == "100%,50%"`)
		page.shows("#trend .u-legend", markup)
		page.shows("#counters", "page "+markup+" 2")
		page.shows("#rejects", "riffle.pages.in, message 6")
		page.shows("#rejects", markup)
		page.shows("#batches", "part 2/2 of the batch half has not ended")
		page.shows("#batches", "whole 1 0 1")
		page.shows("#totals", "Read 8 Results 4 Rejected 1")
		same(t, "the elements from records", page.value(`document.querySelectorAll("main img, main b").length`), "0")
	})

	page.step("light, dark and narrow", func(t *testing.T) {
		background := func(scheme string) string {
			page.call("Emulation.setEmulatedMedia", fmt.Sprintf(`{"features":[{"name":"prefers-color-scheme","value":%q}]}`, scheme))
			return page.value(`getComputedStyle(document.body).backgroundColor`)
		}
		if light := background("light"); light == background("dark") {
			t.Errorf("the page is %s in light and in dark", light)
		}
		page.call("Emulation.setDeviceMetricsOverride", `{"width":340,"height":700,"deviceScaleFactor":1,"mobile":false}`)
		page.until(`innerWidth == 340 && document.documentElement.scrollWidth <= 340 && [...document.querySelectorAll("canvas")].every((c) => c.width < 340)`)
		page.call("Emulation.clearDeviceMetricsOverride", `{}`)
	})

	page.step("another job takes neither the page nor the focus", func(*testing.T) {
		page.press("#jobs", "pages")
		b.deploy("alarms", "{on_error: fail, lanes: 1, steps: [{select: url}]}")
		page.shows("#jobs", "alarms running")
		page.until(`document.title.startsWith("pages") && document.activeElement.hash == "#pages"`)
	})

	page.step("choosing a job keeps the focus and the charts", func(*testing.T) {
		const firstSample = `plots.findLast((p) => p.root.parentNode?.id == "throughput").data[0][0]`
		since := page.value(firstSample)
		page.press("#jobs", "alarms")
		page.shows("#head", "alarms running")
		page.until(`document.activeElement.hash == "#alarms" && document.activeElement.ariaCurrent == "page" && ` + firstSample + " > " + since)
		page.press("#jobs", "pages")
		page.charts("throughput", "plot.data[0][0]", since)
		page.shows("#trend .u-legend", markup)
	})

	page.step("the overview has states in words, and lags", func(*testing.T) {
		b.publish("riffle.alarms.in", "not JSON")
		page.press("#jobs", "All jobs")
		page.until(`/alarms\sfailed\s[\d.]+ s\s.*The job has stopped: riffle.alarms.in, message 1.*\spages\srunning\s[\d.]+ s\s/s.test(document.getElementById("all-jobs").innerText)`)
		page.shows("#jobs", "alarms failed · lag")
		page.value(`location.hash = "gone"`)
		page.shows("#empty", "No job is deployed as gone.")
		page.visit("pages")
	})

	away := func(cause string) {
		page.shows("#outage", "Disconnected: "+cause)
		page.until(`document.title.startsWith("pages (away)") && !document.querySelector(".running, .waiting")`)
	}
	back := func() {
		page.until(`document.getElementById("outage").hidden && document.title.startsWith("pages (running)")`)
	}
	page.step("a paused server is away", func(*testing.T) {
		b.servers[0].signal(syscall.SIGSTOP)
		away("the NATS server is away")
		b.servers[0].signal(syscall.SIGCONT)
		back()
		serve.signal(syscall.SIGSTOP)
		away("riffle serve does not answer")
		serve.signal(syscall.SIGCONT)
		back()
	})

	page.step("a stopped server leaves a gap in the rates", func(*testing.T) {
		// Each run of numbers in the rate is an n, and each of nulls a dash.
		const runs = `plot.data[1].map((rate) => rate === null ? "-" : "n").join("").replace(/(.)\1+/g, "$1")`
		page.charts("throughput", runs+`.at(-1)`, `"n"`)
		page.value(`window.before = ((plot) => ` + runs + `)(plots.findLast((p) => p.root.parentNode?.id == "throughput"))`)
		b.servers[0].kill()
		away("the NATS server is away")
		b.servers[0].start()
		page.charts("throughput", runs+`.startsWith(before + "-n") && !plot.series[1].spanGaps`, "true")
	})
}

func TestTheDashboardAnswersOnlyToItsOwnNames(t *testing.T) {
	t.Parallel()
	address := freeAddress(t)
	b := newServeBed(t, "--no-nodes", "--http", address, "--http-host", "riffle.test")
	b.deploy("j", "{lanes: 1}")
	for host, want := range map[string]int{address: 200, "localhost:1": 200, "[::1]": 200, "riffle.test": 200,
		"other.test": 403, "localhost.other.test": 403, "127.0.0.1.other.test:80": 403} {
		for _, path := range []string{"/", "/view", "/live?job=j", "/batches?job=j", "/rejects?job=j", "/download?job=j"} {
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
		_, view := b.get(address, "/live?job=top-pages", "")
		return strings.Contains(view, `{"text":"/p/0"}`)
	})
	live.signal(syscall.SIGTERM)
	live.exits(0)
	if left, _ := os.ReadDir(b.dir); len(left) > 0 {
		t.Errorf("it has left %v", left)
	}
}
