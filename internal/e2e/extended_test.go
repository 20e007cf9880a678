//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	_ "github.com/riffle/riffle" // a change in it must outdate a cached pass
)

// buildProgram builds a user's module against this checkout, beside the stock commands.
func buildProgram(t *testing.T, name, source string) {
	t.Helper()
	b := &bed{t: t, dir: t.TempDir()}
	b.write("main.go", source)
	b.inModule(name, "build", "-ldflags=-w", "-o", filepath.Join(os.Getenv(binVariable), name))
}

// inModule makes the bed's folder a module that uses this checkout, and runs the go command there with no network.
func (b *bed) inModule(name string, args ...string) string {
	b.t.Helper()
	const module = "github.com/riffle/riffle"
	checkout, err := filepath.Abs("../..")
	b.check(err)
	b.write("go.sum", readText(b.t, "../../go.sum"))
	b.write("go.mod", strings.Replace(readText(b.t, "../../go.mod"), module, "example.com/"+name, 1)+
		fmt.Sprintf("\nrequire %s v0.0.0\nreplace %[1]s => %q\n", module, checkout))
	command := exec.Command("go", args...)
	command.Dir, command.Env = b.dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	printed, err := command.CombinedOutput()
	if err != nil {
		b.t.Fatalf("%s: %v\n%s", command, err, printed)
	}
	return string(printed)
}

var extendedOnce sync.Once

// buildExtended builds the program of testdata/extended, unless another test has.
func buildExtended(t *testing.T) {
	t.Helper()
	extendedOnce.Do(func() { buildProgram(t, "extended", readText(t, "testdata/extended/main.go")) })
}

const extendedJob = `partitions: 2
steps:
  - map: pages
  - aggregate: {by: ip, values: {views: count(), favorite: commonest(page)}}
  - reduce: {with: above_average, by: {net: network(ip)}, order: views desc}
`

// visits is a table with a title, whose header only the map step's fields can find.
func visits(count int) string {
	return "Visits;by day\nIP;Trail\n" + linesOf(count, func(i int) string {
		switch i {
		case 100:
			return "10.0.0.1;/a>>/b"
		case 200:
			return "nowhere;/a"
		}
		visitor := i * i % 20011
		return fmt.Sprintf("10.0.%d.%d;%s/page%d", visitor/250, visitor%250, strings.Repeat(fmt.Sprintf("/page%d>", i%7), i%5), i%11)
	})
}

func TestAUsersProgramGivesTheSameBytesOnSeparateNodes(t *testing.T) {
	t.Parallel()
	buildExtended(t)
	b := newBed(t)
	b.write("nets.yaml", extendedJob)
	b.write("visits.csv", visits(40_000))
	flags := []string{"--format", "csv", "--rejects", "rejects.jsonl"}
	want := b.start("extended", append([]string{"run", "nets.yaml", "visits.csv", "--memory", "1MiB"}, flags...)...).exits(3)
	wantRejects := b.read("rejects.jsonl")
	if !strings.HasPrefix(want, "net,ip,views,favorite\n10.0.0.0/24,10.0.0.") || strings.Count(want, "\n") < 400 ||
		!regexp.MustCompile(`^.*"pages: panic at main.go:\d+: runtime error.*"line":103.*\n.*"network: ParseAddr.*\n$`).MatchString(wantRejects) {
		t.Fatalf("run gave\n%.300s\n%s", want, wantRejects)
	}

	// The stock commands cannot deploy or run the job, and do all else.
	b.start("riffle", "deploy", "nets.yaml").exits(2)
	b.run("extended", "deploy", "nets.yaml")
	stock, _ := b.nodes(1)
	stock[0].says("leaving the job to other nodes")
	b.run("producer", "nets", "visits.csv", "--batch", "b")
	b.until("nets", "says what its nodes lack", func(s status) bool {
		return strings.HasSuffix(s.Why, "lacks the Go reducer above_average, the Go aggregate commonest, the Go function network, the Go map step pages")
	})

	link := newProxy(t, b.addresses[0])
	link.stallAt(".frames.0.2.", ".commit.1.")
	b.start("extended", "mapnode")
	victim := b.start("extended", "reducenode", "--server", link.url())
	eventually(t, "a reduce task has sent rows and is about to commit", link.isStalled)
	victim.kill()
	link.cut()
	b.start("extended", "reducenode", "--memory", "1MiB")

	same(t, "the results", b.start("riffle", append([]string{"results", "nets", "--batch", "b"}, flags...)...).exits(3), want)
	same(t, "the rejects", b.read("rejects.jsonl"), wantRejects)
	same(t, "riffle rejects", b.run("riffle", "rejects", "nets"), wantRejects)
	if why := b.staffed("nets", 2).Why; strings.Contains(why, "the Go ") {
		t.Errorf("the status still says %q", why)
	}
}

func TestTheGoPageWorksAsItIsWritten(t *testing.T) {
	t.Parallel()
	page := readText(t, "../../docs/go.md")
	block := func(language string) string {
		_, rest, _ := strings.Cut(page, "```"+language+"\n")
		text, _, _ := strings.Cut(rest, "```")
		return text
	}
	buildProgram(t, "shop", block("go"))
	b := &bed{t: t, dir: t.TempDir()}
	b.write("shares.yaml", block("yaml"))
	session := regexp.MustCompile(`(?s)^\$ cat sales.csv\n(.*)\$ \./shop ([^\n]+)\n(.*)`).FindStringSubmatch(block("console"))
	if session == nil {
		t.Fatal("the page shows no run")
	}
	b.write("sales.csv", session[1])
	same(t, "the page's results", b.run("shop", strings.Fields(session[2])...), session[3])
	b.run("shop", "test", "shares.yaml")
}
