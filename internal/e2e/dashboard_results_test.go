//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// underAPath returns the address of a dashboard behind a reverse proxy, which serves nothing outside that path.
func underAPath(t *testing.T, address string) string {
	routes := http.NewServeMux()
	routes.Handle("/tools/riffle/", http.StripPrefix("/tools/riffle", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})))
	proxy := httptest.NewServer(routes)
	t.Cleanup(func() {
		proxy.CloseClientConnections()
		proxy.Close()
	})
	return proxy.URL + "/tools/riffle/"
}

// manyPages has 600 URLs in one window. Their hits follow neither their order nor its reverse, and /p/100 to /p/102 lead.
func manyPages() string {
	var records []string
	for i := range 600 {
		for range 1 + i%3 + 4*max(0, min(i-99, 1)*(103-i)) {
			records = append(records, atWith(1, `"url":"/p/%03d"`, i))
		}
	}
	return strings.Join(append(records, atWith(70, `"url":"/next"`)), "\n")
}

func TestTheDashboardShowsAnyJobsResultsBehindAProxy(t *testing.T) {
	t.Parallel()
	const (
		small  = "lanes: 1\npartitions: 2\ninput: {time: ts, delay: 0s, idle: never}\n"
		byURL  = small + "steps:\n- window: 1m\n- aggregate: {by: url, values: {hits: count()}}\n"
		values = "plot.data.slice(1)"
	)
	address := freeAddress(t)
	page, b := newBrowser(t), newServeBed(t, "--http", address)
	for name, job := range map[string]string{
		"all": byURL, "top": byURL + "- top: {n: 500, order: hits desc}", "best": small + "steps: [{top: {n: 3, order: score desc}}]",
		"status":   small + "steps:\n- window: 1m\n- aggregate: {by: [url, status], values: {n: count(), bytes: sum(bytes)}}",
		"sessions": small + "steps:\n- window: {gap: 10s}\n- aggregate: {by: user, values: {n: count()}}",
		"table":    small + "output: {update: 20ms}\nsteps: [{aggregate: {by: id, values: {total: sum(n)}}}]",
		"minutes":  small + "steps:\n- window: 1m\n- aggregate: {values: {n: count(), bytes: sum(bytes)}}",
		"copy":     "lanes: 1", "parts": "{lanes: 1, steps: [{partition: {by: n % 2}}]}",
	} {
		b.deploy(name, job)
	}
	b.publish("riffle.all.in", manyPages())
	b.publish("riffle.top.in", manyPages())
	hit := func(second float64, status, bytes int) string {
		return atWith(second, `"url":"/a","status":%d,"bytes":%d`, status, bytes)
	}
	b.publish("riffle.status.in", hit(1, 200, 1), hit(2, 200, 1), hit(3, 404, 70), hit(61, 200, 5))
	b.publish("riffle.sessions.in", atWith(1, `"user":"ann"`), atWith(4, `"user":"ann"`), atWith(7, `"user":"bo"`), atWith(50, `"user":"ann"`))
	page.open(underAPath(t, address))
	downloads := t.TempDir()
	page.call("Browser.setDownloadBehavior", fmt.Sprintf(`{"behavior":"allow","downloadPath":%q}`, downloads))
	downloaded := func(within, name string) (text []byte) {
		page.press(within, "CSV")
		eventually(page.t, name+" is saved", func() bool {
			text, _ = os.ReadFile(filepath.Join(downloads, name))
			return len(text) > 0
		})
		return text
	}
	page.shows("#all-jobs", "table running")

	page.step("600 URLs have their real leaders", func(*testing.T) {
		for job, rows := range map[string]int{"all": 600, "top": 500} {
			page.visit(job)
			page.shows("#live", fmt.Sprint("Rows 1–15 of ", rows))
			page.shows("#live", "# url hits 1 /p/100 14 2 /p/101 11 3 /p/102 5 4 /p/002 3")
			page.press("#live", "Last page")
			page.shows("#live", fmt.Sprintf("–%d of %[1]d", rows))
			page.until(`document.activeElement.ariaLabel == "Last page"`)
		}
	})

	page.step("a numeric key is no measure, and one window has its time", func(*testing.T) {
		page.visit("status")
		page.charts("trend", "[plot.series.slice(1).map((s) => s.label), "+values+"]", `[["/a · 200","/a · 404"],[[2],[1]]]`)
		page.charts("trend", "[plot.axes[0]._values, plot.scales.x.max - plot.scales.x.min <= 60]", `[["2026-03-01 10:01:00 UTC"],true]`)
		page.choose("Measure", "bytes")
		page.charts("trend", values, "[[2],[70]]")
		page.shows("#live", "1 /a 404 1 70 2 /a 200 2 2")
		page.choose("Order", "In the job's order")
		b.publish("riffle.status.in", hit(121, 200, 1))
		page.charts("trend", "[plot.axes[0]._values, "+values+"]", `[["10:01","10:02"],[[2,5]]]`)
		page.press("#live-controls", "Older")
		page.shows("#live", "1 /a 200 2 2 2 /a 404 1 70")
	})

	page.step("a marker's top has the best first", func(*testing.T) {
		page.visit("best")
		for want, scores := range map[string][]int{"1 9 2 8 3 7": {7, 9, 1, 8}, "1 30 2 20 3 10": {10, 30, 20}} {
			for _, score := range scores {
				b.publish("riffle.best.in", fmt.Sprintf(`{"score":%d}`, score))
			}
			b.publish("riffle.best.end", "")
			page.shows("#live", "# score "+want+" Rows: 3")
		}
	})

	page.step("sessions show their start", func(*testing.T) {
		page.visit("sessions")
		page.shows("#live", "window_start window_end user n 2026-03-01T10:00:07Z 2026-03-01T10:00:17Z bo 1 2026-03-01T10:00:01Z 2026-03-01T10:00:14Z ann 2")
	})

	page.step("a table changes", func(t *testing.T) {
		page.visit("table")
		page.shows("#live", "The table has no rows.")
		b.publish("riffle.table.in", `{"id":"a","n":1}`+"\n"+`{"id":"b","n":2}`)
		page.shows("#live-card", "Table after update 1")
		page.shows("#live", "1 b 2 2 a 1 Rows: 2")
		b.publish("riffle.table.in", `{"id":"a","n":5}`)
		page.shows("#live", "1 a 6 2 b 2 Rows: 2")
		same(t, "the download", string(downloaded("#live", "table-live.csv")), "id,total\na,6\nb,2\n")
	})

	page.step("live rows have all their fields, and pages that stay", func(*testing.T) {
		wide := func(fields int) (row string) {
			for i := range fields {
				row += fmt.Sprintf(`,"f%d":%[1]d`, i)
			}
			return "{" + row[1:] + "}"
		}
		b.publish("riffle.copy.in", wide(203)+"\n"+countingRows(15))
		page.visit("copy")
		page.shows("#live", "n 14 13 12")
		page.press("#live", "Next page")
		page.shows("#live", "f30 f31")
		page.shows("#live", "Rows 16–16 of 16")
		page.shows("#live", "The rows have 3 more fields. A download has them all.")
		b.publish("riffle.copy.in", `{"n":99}`)
		page.shows("#totals", "Results 17")
		page.shows("#live", "Rows 16–16 of 16")
		page.press("#live", "First page")
		page.shows("#live", "n 99 14")
	})

	page.step("the first page follows the rows, however one gets back to it", func(*testing.T) {
		for minute := range 17 {
			b.publish("riffle.minutes.in", hit(float64(60*minute), 200, 100+minute))
		}
		page.visit("minutes")
		page.shows("#live", "Rows 1–15 of 16")
		page.press("#live", "Next page")
		page.shows("#live", "Rows 16–16 of 16")
		page.choose("Measure", "bytes")
		b.publish("riffle.minutes.in", hit(17*60, 200, 1))
		page.shows("#live", "Rows 1–15 of 17")
	})

	page.step("batches have rows, pages and a download", func(t *testing.T) {
		for i := range 11 {
			b.publishWith("riffle.parts.in", fmt.Sprintf(`{"n":%d}`, i), "Riffle-Batch", fmt.Sprint("small-", i))
			b.publishWith("riffle.parts.end", "", "Riffle-Batch", fmt.Sprint("small-", i))
		}
		b.run("riffle", "results", "parts", "--batch", "small-10")
		b.run("producer", "parts", b.write("in.jsonl", `{"n":0,"note":"=1+1"}`+"\n"+countingRows(40_000)), "--batch", "may")
		page.visit("parts")
		page.shows("#batch-card", "Batch may 40,001 records read, 0 rejected # partition n note 1 0 0 =1+1 2 0 0 3 1 1")
		page.press("#batch", "Last page")
		page.shows("#batch", "40001 1 39999 Rows 40,001–40,001 of 40,001")
		page.press("#batch", "Previous page")
		page.shows("#batch", "n 39951 1 39949 39952")
		text := string(downloaded("#batch", "parts-may.csv"))
		if want := b.run("riffle", "results", "parts", "--batch", "may", "--format", "csv"); text != want || !strings.Contains(text, "'=1+1") {
			t.Errorf("the download is %.100q, want %.100q", text, want)
		}
		page.shows("#batches", "Ended batches 1–10 of 12")
		page.press("#batches", "Next page")
		page.shows("#batches", "Ended batches 11–12 of 12")
		page.visit("copy")
		page.shows("#batches", "None.")
		page.visit("parts")
		page.shows("#batch-card", "Batch may")

		// A later batch takes the place of the first page only.
		b.run("producer", "parts", b.write("in.jsonl", `{"n":1}`), "--batch", "later")
		page.shows("#batches", "Ended batches 11–13 of 13")
		page.press("#batch", "First page")
		page.shows("#batch-card", "Batch later")

		page.press("#batches", "small-0")
		page.shows("#batch-card", "Batch small-0 1 record read")
		page.until(`document.activeElement.id == "batch-title"`)
		page.visit("parts/june")
		page.shows("#batch", "The batch june has not ended, or is no longer kept")
	})
}

func countingRows(count int) string {
	var rows strings.Builder
	for n := range count {
		fmt.Fprintf(&rows, "{\"n\":%d}\n", n)
	}
	return rows.String()
}
