//go:build unix

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/riffle/riffle/internal/dashboard/results"
	"github.com/riffle/riffle/internal/wire"
)

// panel waits until the dashboard's answer to a path has some text.
func (b *bed) panel(address, path, text string) (body string) {
	b.t.Helper()
	defer func() {
		if b.t.Failed() {
			b.t.Logf("%s gives %.1000s", path, body)
		}
	}()
	eventually(b.t, path+" has "+text, func() bool {
		_, body = b.get(address, path, "")
		return strings.Contains(body, text)
	})
	return body
}

func TestViewersShareADashboardThatOnlyReads(t *testing.T) {
	t.Parallel()
	g, address := newRolesBed(t), freeAddress(t)
	g.deploy("rows", "lanes: 1")
	g.deploy("table", "{lanes: 1, partitions: 1, output: {update: 20ms}, steps: [{aggregate: {values: {total: sum(n)}}}]}")
	g.nodes(1)
	g.publish("riffle.rows.in", `{"n":7}`, "bad")
	g.publish("riffle.table.in", `{"n":8}`)
	g.run("producer", "rows", g.write("in.jsonl", `{"n":9}`), "--batch", "may")
	g.run("riffle", "results", "rows", "--batch", "may")
	created, err := g.nc.SubscribeSync("$JS.API.CONSUMER.CREATE.>")
	g.check(err)
	g.check(g.nc.Flush())
	g.as("reader", "riffle", "serve", "--server", urlOf(g.addresses...), "--no-nodes", "--http", address).says("msg=ready")

	panels := map[string]string{"/view?job=rows": `"state":"running"`, "/live?job=rows": `"text":"7"`, "/live?job=table": `"text":"8"`,
		"/batch?job=rows&batch=may": `"text":"9"`, "/batches?job=rows": `"batch":"may"`, "/rejects?job=rows": "bad", "/rejects?job=rows&kind=invalid": "bad"}
	var viewers sync.WaitGroup
	for range 20 {
		viewers.Go(func() {
			for path, text := range panels {
				g.panel(address, path, text)
			}
		})
	}
	viewers.Wait()
	g.check(g.nc.Flush())
	var consumers int
	for n, _, _ := created.Pending(); n > 0; n-- {
		if m, err := created.NextMsg(patience); err == nil && strings.HasPrefix(m.Reply, "_INBOX.reader.") {
			consumers++
		}
	}
	if consumers == 0 || consumers >= 20 {
		t.Errorf("20 viewers have made %d consumers", consumers)
	}
	for path, want := range map[string]string{"job=rows": "n\n7\n", "job=table&format=jsonl": `{"total":8}` + "\n", "job=rows&batch=may": "n\n9\n"} {
		same(t, path, g.panel(address, "/download?"+path, want), want)
	}
	if log := g.servers[0].stderr.String(); strings.Contains(log, "Violation") {
		t.Errorf("the server refused something:\n%s", chatter.ReplaceAllString(log, ""))
	}
}

func TestTheDashboardStartsAnewAtAReplace(t *testing.T) {
	t.Parallel()
	address := freeAddress(t)
	b := newServeBed(t, "--http", address)
	b.deploy("j", "{lanes: 1, steps: [{select: {old: n}}]}")
	b.publish("riffle.j.in", `{"n":1}`)
	b.run("producer", "j", b.write("in.jsonl", `{"n":2}`), "--batch", "may")
	b.run("riffle", "results", "j", "--batch", "may")
	b.panel(address, "/live?job=j", `"columns":[{"name":"old"}]`)
	b.replace("j", "{lanes: 1, steps: [{select: {new: n}}]}").exits(0)
	b.publish("riffle.j.in", `{"n":3}`)
	if live := b.panel(address, "/live?job=j", `"columns":[{"name":"new"}]`); !strings.Contains(live, `"replaced":true`) {
		t.Errorf("nothing tells of the earlier rows: %s", live)
	}
	for query, want := range map[string]string{"": "old,new\n1,\n,3\n", "&batch=may": "old\n2\n"} {
		_, got := b.get(address, "/download?job=j"+query, "")
		same(t, "the download", got, want)
	}
}

func TestADownloadThatFailsDoesNotLookWhole(t *testing.T) {
	t.Parallel()
	address := freeAddress(t)
	b := newServeBed(t, "--http", address)
	b.deploy("j", "lanes: 1")
	rows := countingRows(100_000)
	b.run("producer", "j", b.write("in.jsonl", rows), "--batch", "may")
	const path = "/download?job=j&batch=may&format=jsonl"
	b.panel(address, path, rows)
	download := func(protocol string) (*http.Response, string, error) {
		conn, err := net.Dial("tcp", address)
		b.check(err)
		defer conn.Close()
		_, err = fmt.Fprintf(conn, "GET %s %s\r\nHost: localhost\r\n\r\n", path, protocol)
		b.check(err)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		b.check(err)
		text, err := io.ReadAll(response.Body)
		return response, string(text), err
	}
	if response, text, err := download("HTTP/1.0"); err != nil || text != rows || response.ContentLength != int64(len(rows)) {
		t.Errorf("with no chunks there are %d bytes of %d, and the error %v", len(text), response.ContentLength, err)
	}
	for query, want := range map[string]int{"job=j&batch=../%22%0d%0a": 404, "job=%22": 404, "job=j&format=exe": 400} {
		if code, _ := b.get(address, "/download?"+query, ""); code != want {
			t.Errorf("%s gives %d, want %d", query, code, want)
		}
	}

	stream, err := b.js.Stream(t.Context(), "riffle_j_results")
	b.check(err)
	b.check(stream.DeleteMsg(t.Context(), 3))
	if _, text, err := download("HTTP/1.1"); err == nil || text == "" {
		t.Errorf("a batch that lacks a message gives %d bytes, and the error %v", len(text), err)
	}
	if response, text, _ := download("HTTP/1.0"); response.StatusCode == http.StatusOK || !strings.Contains(text, "have expired") {
		t.Errorf("with no chunks it gives %s: %.100s", response.Status, text)
	}
}

func TestTheDashboardReadsBackToTheStartOfALargeWindow(t *testing.T) {
	t.Parallel()
	const rows = 110_000
	address := freeAddress(t)
	b := newServeBed(t, "--http", address)
	b.deploy("j", "lanes: 1\npartitions: 2\ninput: {time: ts, idle: never}\nsteps: [{window: 1m}, {aggregate: {by: id, values: {n: sum(n)}}}]")
	var records strings.Builder
	for id := range rows {
		fmt.Fprintln(&records, atWith(1, `"id":%d,"n":%d`, id, rows-id))
	}
	b.run("producer", "j", b.write("in.jsonl", records.String()+at(90)), "--live")
	b.until("j", "has published the window", func(s status) bool { return s.Live.Results == rows })
	var live results.Live
	b.check(json.Unmarshal([]byte(b.panel(address, "/live?job=j", `"text"`)), &live))
	if grid := live.Grid; grid.Total != rows || grid.Held >= rows || grid.Rows[0][1].Text != fmt.Sprint(rows) {
		t.Errorf("the window starts with %+v, of %+v", grid.Rows[0][1], grid.Paging)
	}
}

func TestTheLastResultsOnASubjectAreFoundAmongOthers(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", "lanes: 1")
	var read int64
	for _, rows := range []int{400, 1, 3} {
		b.publish("riffle.j.in", countingRows(rows)+strings.Repeat("bad\n", 100))
		read += int64(rows + 100)
		b.hasRead("j", read)
	}
	store := b.open("j")
	for _, wanted := range []uint64{1, 2, 5, 100, 404, 1000} {
		after, err := store.SeekLast(t.Context(), "results.>", 0, wire.Sequence(read), wanted)
		b.check(err)
		reader, err := store.ReadResults(t.Context(), "results.>", after)
		b.check(err)
		_, err = reader.Next(t.Context())
		reader.Close()
		if found := reader.Pending + 1; err != nil || found < min(wanted, 404) || found > 2*wanted {
			t.Errorf("%d follow where %d are wanted, with the error %v", found, wanted, err)
		}
	}
}
