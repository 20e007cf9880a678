//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const exportingPage = "docs/exporting.md"

func TestTheRecipesForPublishing(t *testing.T) {
	t.Parallel()
	needsNATSTool(t)
	b := newServeBed(t)
	s := b.shell()
	s.follow(readText(t, "../../docs/publishing.md"))

	// Neither a stream that keeps its messages nor dedupe forgets an ID in a restart.
	b.whileServersAreDown(func() {})
	s.succeeds(`nats publish --jetstream shop.orders -H Nats-Msg-Id:order-3 '{"amount":10}'
nats publish --jetstream shop.orders -H Nats-Msg-Id:order-5 '{"amount":100}'
nats publish --jetstream riffle.payments.in -H Nats-Msg-Id:pay-1 '{"amount":5}'
nats publish --jetstream riffle.payments.in -H Nats-Msg-Id:pay-3 '{"amount":100}'`)
	b.printsTable("orders", `{"orders":5,"amount":142}`+"\n")
	b.printsTable("payments", `{"payments":3,"amount":113}`+"\n")
}

// salesShell has followed the first recipe for exporting, which leaves a job with one row.
func salesShell(t *testing.T, env ...string) *shell {
	needsNATSTool(t)
	s := newServeBed(t).shell(env...)
	s.follow(section(t, exportingPage, "Archiving in a stream"))
	return s
}

// sell gives the job of the recipes a row for each of some shops, whose names need quoting everywhere.
func (s *shell) sell(first, last int) {
	s.t.Helper()
	s.publish("riffle.sales.in", linesOf(last-first+1, func(i int) string {
		return fmt.Sprintf(`{"ts":"2026-03-01T10:00:00Z","shop":"=O'Hara, \"%04d\"\n\\.\n","amount":%[1]d}`, first+i)
	}))
	s.publish("riffle.sales.end", "")
}

// hasSold waits until the job has so many rows, and returns them.
func (s *shell) hasSold(count int) (rows string) {
	s.t.Helper()
	eventually(s.t, fmt.Sprint("the job has ", count, " rows"), func() bool {
		rows = s.run("riffle", "results", "sales")
		return strings.Count(rows, "\n") == count
	})
	return rows
}

func TestTheRecipesForArchiving(t *testing.T) {
	t.Parallel()
	s := salesShell(t)
	s.follow(section(t, exportingPage, "Archiving in files"))
	s.sell(1, 50)
	s.whileServersAreDown(func() {})
	s.sell(51, 99)
	want := s.hasSold(100)
	// The second run finds nothing new.
	s.succeeds("sh archive.sh sales; sh archive.sh sales")
	s.storedOn("ARCHIVE", ">", 100)
	s.storedOn("HISTORY", ">", 100)
	s.run("riffle", "remove", "sales", "--yes")

	same(t, "the stream on the job's subject", bodies(s.storedOn("ARCHIVE", ">", 100)), want)
	same(t, "the copy of the job's stream", bodies(s.storedOn("HISTORY", ">", 100)), want)
	same(t, "the files", s.run("riffle", "run", s.write("report.yaml", "steps: [{drop: _position}]"), "sales/"), want)
}

// postgres is a database on loopback.
type postgres struct {
	*process
	// env leads psql to it.
	env []string
}

func startPostgres(t *testing.T) *postgres {
	needsTool(t, "psql", "Debian has it in the package postgresql")
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is valid
	if onPath, err := exec.LookPath("initdb"); err == nil {
		found = append(found, onPath)
	}
	if found == nil {
		t.Skip("PostgreSQL's initdb is not on the PATH; Debian has it in the package postgresql")
	}
	b := &bed{t: t}
	var err error
	// Another user could not reach a folder of the test's own.
	b.dir, err = os.MkdirTemp("", "riffle-postgres-*") //nolint:usetesting // see above
	b.check(err)
	t.Cleanup(func() { _ = os.RemoveAll(b.dir) })
	var asUser []string
	if os.Geteuid() == 0 {
		// PostgreSQL refuses to run as root.
		const nobody = 65534
		b.check(os.Chown(b.dir, nobody, nobody))
		asUser = []string{"setpriv", fmt.Sprint("--reuid=", nobody), fmt.Sprint("--regid=", nobody), "--clear-groups", "--pdeathsig=KILL"}
	}
	command := func(name string, args ...string) *process {
		words := slices.Concat(asUser, []string{filepath.Join(filepath.Dir(found[len(found)-1]), name), "-D", "data"}, args)
		return b.program(words[0], words[1:]...)
	}
	command("initdb", "--username", "riffle", "--auth", "trust", "--encoding", "UTF8", "--no-sync").start().exits(0)
	host, port, _ := strings.Cut(freeAddress(t), ":")
	db := &postgres{command("postgres", "-h", host, "-p", port, "-k", ""), []string{"PGHOST=" + host, "PGPORT=" + port, "PGUSER=riffle", "PGDATABASE=postgres", "PAGER=cat"}}
	db.start().says("ready to accept connections")
	t.Cleanup(db.crash)
	return db
}

// crash ends the database with no shutdown, so that it has to recover.
func (db *postgres) crash() {
	db.signal(syscall.SIGQUIT)
	db.wait()
}

func TestTheRecipesForPostgreSQL(t *testing.T) {
	t.Parallel()
	db := startPostgres(t)
	s := salesShell(t, db.env...)
	s.follow(section(t, exportingPage, "Sending rows to PostgreSQL"))

	// Two scripts race, while each of the three parts is killed.
	const loop = "while sleep 0.1; do sh forward.sh || true; done"
	first, second := s.open(loop), s.open(loop)
	const count = `psql -XAtc 'SELECT count(*) FROM sales'`
	s.sell(1, 300)
	s.shows(count, "301\n")
	s.sell(301, 600)
	db.crash()
	db.start()
	s.sell(601, 900)
	first.stop(syscall.SIGKILL)
	s.servers[0].kill()
	s.servers[0].start()
	s.reconnected()
	s.sell(901, 999)
	s.hasSold(1000)
	s.shows(count, "1000\n")
	second.stop(syscall.SIGKILL)
	s.succeeds(`psql -Xc "COPY (SELECT shop, sales, total FROM sales ORDER BY _position) TO STDOUT (FORMAT csv, HEADER)" > stored.csv`)
	s.write("results.jsonl", s.hasSold(1000))
	same(t, "the stored rows", s.read("stored.csv"),
		s.run("riffle", "run", s.write("columns.yaml", "steps: [{select: [shop, sales, total]}]"), "results.jsonl", "--format", "csv", "--raw"))

	setUp, copying, _ := strings.Cut(section(t, exportingPage, "Copying a table to PostgreSQL"), "Replace the whole copy")
	s.follow(setUp)
	for _, total := range []int{4, 8} {
		s.publish("riffle.totals.in", `{"shop":"Quay","amount":4}`)
		s.printsTable("totals", fmt.Sprintf(`{"shop":"Quay","total":%d}`+"\n", total))
		s.follow(copying)
		s.shows(`psql -XAtc 'SELECT * FROM totals'`, fmt.Sprint("Quay|", total, "\n"))
	}
}
