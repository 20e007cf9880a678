//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheNexmarkQueries(t *testing.T) {
	t.Parallel()
	b := &bed{t: t, dir: t.TempDir()}
	b.check(os.CopyFS(b.dir, os.DirFS("../../examples/nexmark")))
	jobs, _ := filepath.Glob(filepath.Join(b.dir, "q*.yaml")) // the pattern is sound
	page, command := readText(t, "../../docs/nexmark.md"), regexp.MustCompile(`(?m)^#   riffle (run .*)`)
	for _, job := range jobs {
		if link := "(../examples/nexmark/" + filepath.Base(job) + ")"; !strings.Contains(page, link) {
			t.Errorf("the page lacks the link %s", link)
		}
		if m := command.FindStringSubmatch(readText(t, job)); m != nil {
			run := b.start("riffle", strings.Fields(m[1])...)
			if run.exits(0)+filesText(t, filepath.Join(b.dir, "out", "*")) == "" {
				t.Errorf("riffle %s gives nothing", m[1])
			}
			if said := run.stderr.String(); strings.Contains(said, "warning") {
				t.Errorf("riffle %s says %s", m[1], said)
			}
			b.check(os.RemoveAll(filepath.Join(b.dir, "out")))
		}
	}
	tests := b.start("riffle", append([]string{"test"}, jobs...)...)
	if printed := tests.exits(0) + tests.stderr.String(); !strings.Contains(printed, "25 tests passed") {
		t.Error(printed)
	}
}

func TestTheNexmarkQueriesGiveLiveResultsWithNoMarker(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.check(os.CopyFS(b.dir, os.DirFS("../../examples/nexmark")))
	want := map[string]string{}
	for n := range 24 {
		name, inputs := fmt.Sprint("q", n), []string{"bid.jsonl"}
		text := "lanes: 1\npartitions: 2\n" + b.read(name+".yaml")
		if m := regexp.MustCompile(`(?m)^#   riffle run \S+ ([^-\n]*)`).FindStringSubmatch(text); m != nil {
			inputs = strings.Fields(m[1])
			want[name] = b.run("riffle", append([]string{"run", name + ".yaml"}, inputs...)...)
		}
		b.deploy(name, text)
		b.run("producer", append([]string{name, "--live"}, inputs...)...)
	}
	eventually(t, "q12 has its window", func() bool { return strings.Contains(b.run("riffle", "results", "q12"), `"bid_count"`) })
	for name, rows := range want {
		b.printsTable(name, rows)
	}
}
