//go:build unix

package e2e

import (
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/wire"
)

// balanceJob keeps each account's balance while that is not 0, and has the given output.
func balanceJob(output string) string {
	return "lanes: 1\npartitions: 2\nsteps:\n  - aggregate: {by: account, values: {balance: sum(amount)}}\n  - filter: balance != 0\noutput: {" + output + "}\n"
}

func payment(account string, amount int) string {
	return fmt.Sprintf(`{"account":%q,"amount":%d}`, account, amount)
}

func balanceRow(account string, balance int) string {
	return fmt.Sprintf(`{"account":%q,"balance":%d}`, account, balance)
}

// printsTable waits until `riffle results` gives some text.
func (b *bed) printsTable(job, want string) {
	b.t.Helper()
	var got string
	defer func() { same(b.t, "the table of "+job, got, want) }()
	eventually(b.t, job+" has its table", func() bool {
		got = b.run("riffle", "results", job)
		return got == want
	})
}

func TestATableIsPrintedAsRunPrintsIt(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", "steps:\n  - aggregate: {by: [region, account], values: {balance: sum(amount)}}\n  - sort: balance desc\n  - partition: {by: region}\noutput: {update: 20ms}\n")
	records := linesOf(3000, func(i int) string {
		return fmt.Sprintf(`{"region":"r%d","account":"=a %d","amount":%d}`, i%3, scatter(i, 700), i%50)
	})
	b.run("producer", "j", "--live", b.write("in.jsonl", records))
	b.printsTable("j", b.run("riffle", "run", "j.yaml", "in.jsonl"))
	for _, format := range formats.OutputNames() {
		same(t, "the table as "+format, b.run("riffle", "results", "j", "--format", format), b.run("riffle", "run", "j.yaml", "in.jsonl", "--format", format))
	}
	b.run("riffle", "results", "j", "-o", "live/", "--format", "csv")
	b.run("riffle", "run", "j.yaml", "in.jsonl", "-o", "run/", "--format", "csv")
	same(t, "the files", filesText(t, b.dir+"/live/*"), filesText(t, b.dir+"/run/*"))

	sent := b.start("producer", "j", b.write("one.jsonl", `{"region":"r9","account":"z","amount":1}`), "--batch", "b")
	sent.exits(0)
	sent.says("no part of the job's table")
	same(t, "the batch", b.run("riffle", "results", "j", "--batch", "b"), b.run("riffle", "run", "j.yaml", "one.jsonl"))
	same(t, "the table after the batch", b.run("riffle", "results", "j"), b.run("riffle", "run", "j.yaml", "in.jsonl"))
	if why := b.status("j").Why; !strings.Contains(why, "a table that follows the input") {
		t.Errorf("the status says: %s", why)
	}
}

func TestFollowingATableGivesItsRowsAndThenItsChanges(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", balanceJob("update: 20ms"))
	b.publish("riffle.j.in", payment("b", 2)+"\n"+payment("a", 1))
	b.printsTable("j", balanceRow("a", 1)+"\n"+balanceRow("b", 2)+"\n")
	lines, cells := b.start("riffle", "results", "j", "--follow"), b.start("riffle", "results", "j", "--follow", "--format", "csv")
	lines.prints(`"b"`)
	cells.prints("put,b")
	b.publish("riffle.j.in", payment("a", -1)+"\n"+payment("b", 5))
	lines.prints(`7}`)
	cells.prints(",7")
	cells.signal(syscall.SIGTERM)
	same(t, "the changes as CSV", cells.exits(0), "_op,account,balance\nput,a,1\nput,b,2\ndelete,a,\nput,b,7\n")

	b.replace("j", balanceJob(""), "--force").exits(0)
	same(t, "the changes", lines.exits(1), `{"_op":"put","account":"a","balance":1}
{"_op":"put","account":"b","balance":2}
{"_op":"delete","account":"a"}
{"_op":"put","account":"b","balance":7}
`)
	lines.says("has no table any more")
	if rows := b.run("riffle", "results", "j"); strings.Contains(rows, `{"account":"a"}`) {
		t.Errorf("a change of the old table is printed as a row: %s", rows)
	}
}

func TestATerminalShowsTheTableAsItIsNow(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", balanceJob("update: 20ms"))
	p := b.command("riffle", "results", "j", "--follow")
	cmd := exec.CommandContext(t.Context(), p.args[0], p.args[1:]...)
	cmd.Dir, cmd.Env = p.dir, p.env
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 8, Cols: 120})
	b.check(err)
	defer terminal.Close()
	var shown transcript
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(&shown, terminal) // a terminal that was closed gives an error
	}()
	shows := func(text string) (screen string) {
		eventually(t, "the terminal shows "+text, func() bool {
			screens := strings.Split(shown.String(), "\x1b[H")
			last, isWhole := strings.CutSuffix(screens[len(screens)-1], "\x1b[J")
			screen = strings.ReplaceAll(last, "\x1b[K\r\n", "\n")
			return isWhole && strings.Contains(screen, text)
		})
		return screen
	}
	shows("0 rows")
	b.publish("riffle.j.in", `{"account":"`+controlsJSON+`","amount":1}`+"\n"+payment("gone", 2))
	showsHarmlessly(t, "the table", shows("2 rows after update 1"))
	b.publish("riffle.j.in", payment("gone", -2)+"\n"+linesOf(50, func(i int) string { return payment(fmt.Sprint("h", i), 1) }))
	if screen := shows("51 rows after update 2"); strings.Contains(screen, "gone") || strings.Count(screen, "\n") > 7 || !strings.HasSuffix(screen, "…\n") {
		t.Errorf("the terminal shows:\n%s", screen)
	}
	b.check(cmd.Process.Signal(syscall.SIGINT))
	<-copied
	b.check(cmd.Wait())
}

func TestHalfAnUpdateIsNeverShown(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", balanceJob("update: 1s"))
	same(t, "the table of a job that has not run", b.run("riffle", "results", "j"), "")
	store := b.open("j")
	out, err := store.OpenResults(t.Context())
	b.check(err)
	write := func(results ...wire.Result) {
		for _, r := range results {
			r.Sequence = out.Last() + 1
			b.check(out.Write(t.Context(), &r))
		}
		b.check(out.Flush(t.Context()))
	}
	put := func(account, data string, update uint64, last bool, piece wire.Fraction) wire.Result {
		return wire.Result{Kind: wire.ResultChange, Output: wire.DefaultOutput, Data: []byte(data), Piece: piece, Change: wire.Change{Key: account, Update: update, Last: last}}
	}
	subscriber, err := b.nc.SubscribeSync("riffle.j.results.>")
	b.check(err)
	b.check(b.nc.Flush())
	snapshot := (&wire.TableRow{Output: wire.DefaultOutput, Key: "a", Row: []byte(balanceRow("a", 1))}).Append(wire.BeginSnapshotPart(nil, wire.Version, 4))
	half := wire.Result{Kind: wire.ResultSnapshot, First: 1, EndsSnapshot: true, Data: snapshot[:9], Piece: wire.Fraction{Number: 1, Of: 2}}
	write(half)
	same(t, "the table of half a snapshot", b.run("riffle", "results", "j"), "")
	half.Data, half.Piece.Number = snapshot[9:], 2
	last := balanceRow("b", -2)
	write(half, put("a", balanceRow("a", 2), 5, false, wire.Fraction{}), wire.Result{Kind: wire.ResultReject, Data: []byte("{}")},
		put("b", last[:5], 5, true, wire.Fraction{Number: 1, Of: 2}))
	same(t, "the table during an update", b.run("riffle", "results", "j"), balanceRow("a", 1)+"\n")
	write(put("b", last[5:], 5, true, wire.Fraction{Number: 2, Of: 2}))
	same(t, "the table after it", b.run("riffle", "results", "j"), balanceRow("a", 2)+"\n"+last+"\n")

	first, err := subscriber.NextMsg(patience)
	b.check(err)
	h := first.Header
	same(t, "a subscriber's first message", fmt.Sprint(h["Riffle-Key"], h["Riffle-Op"], h["Riffle-Update"], h["Riffle-Last"]), "[a] [put] [5] []")

	b.check(store.Trim(t.Context(), store.ResultsStream(), 4))
	purged := b.start("riffle", "results", "j")
	same(t, "a table whose snapshot was purged", purged.exits(1), "")
	purged.says("has lost the start of the table")
}

func TestKeepLimitsOnlyTheHistoryOfATable(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", balanceJob("update: 10ms, keep: 1s"))
	maps, reduces := b.nodes(1)
	b.publish("riffle.j.in", payment("old", 1))
	b.printsTable("j", balanceRow("old", 1)+"\n")
	for i := range 20 {
		b.publish("riffle.j.in", payment("busy", 1))
		b.printsTable("j", balanceRow("busy", i+1)+"\n"+balanceRow("old", 1)+"\n")
	}
	eventually(t, "only the snapshot is left", func() bool { return b.streamState("_results").Msgs == 1 })
	b.publish("riffle.j.in", payment("busy", 1))
	want := balanceRow("busy", 21) + "\n" + balanceRow("old", 1) + "\n"
	b.printsTable("j", want)
	maps[0].kill()
	reduces[0].kill()
	outlast(2 * time.Second)
	same(t, "the table with no nodes", b.run("riffle", "results", "j"), want)

	for output, maxAge := range map[string]time.Duration{"keep: 1h": time.Hour, "update: 1s, keep: 2h": 0} {
		b.replace("j", balanceJob(output), "--force").exits(0)
		if got := b.configs("j_results")[0].MaxAge; got != maxAge {
			t.Errorf("with %s the results have a max_age of %s", output, got)
		}
	}
}

func TestTheDashboardDropsADeletedRow(t *testing.T) {
	t.Parallel()
	b, address := newBed(t), freeAddress(t)
	b.start("riffle", "serve", "--server", urlOf(b.addresses...), "--http", address).says("msg=ready")
	b.deploy("j", balanceJob("kv: balances, update: 20ms"))
	b.publish("riffle.j.in", payment("a", 1))
	b.printsTable("j", balanceRow("a", 1)+"\n")
	b.panel(address, "/live?job=j", `{"text":"a"}`)
	b.publish("riffle.j.in", payment("a", -1))
	b.printsTable("j", "")
	b.measures(address, `riffle_output_left_out{job_name="j",output="kv"} 0`)
	b.panel(address, "/live?job=j", `"rows":[]`)
}

func TestATableHasTheFieldsOfRowsFromBeforeAReplace(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	const job = "lanes: 1\ninput: {time: t, delay: 0s}\noutput: {update: 20ms}\nsteps:\n  - window: 1m\n  - aggregate: {values: {n: count()}}\n"
	b.deploy("j", job+"  - select: {old: n}\n")
	b.publish("riffle.j.in", `{"t":"2027-01-01T00:00:00Z"}`, `{"t":"2027-01-01T00:05:00Z"}`)
	b.printsTable("j", `{"old":1}`+"\n"+`{"old":1}`+"\n")
	b.replace("j", job+"  - select: {new: n}\n").exits(0)
	b.printsTable("j", `{"old":1}`+"\n"+`{"new":1}`+"\n")
	same(t, "the table as CSV", b.run("riffle", "results", "j", "--format", "csv"), "old,new\n1,\n,1\n")
}
