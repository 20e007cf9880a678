//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// releaseCommit is the last release's, which stores releasedFormat.
const releaseCommit = "fa32890"

// installRelease returns the folder of that release's commands, which it builds once, into the user's cache.
func installRelease(t *testing.T) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	bin := filepath.Join(cache, "riffle", "release", releaseCommit)
	if _, err := os.Stat(bin); err == nil {
		return bin
	}
	source, archive := t.TempDir(), filepath.Join(t.TempDir(), "release.tar.gz")
	if printed, err := exec.Command("git", "-C", "../..", "archive", "-o", archive, releaseCommit).CombinedOutput(); err != nil {
		t.Skipf("this checkout lacks the history of the release: %v\n%s", err, printed)
	}
	unfinished := fmt.Sprint(bin, "-", os.Getpid())
	install := exec.Command("sh", "-c", `tar -xzf "$0" && go install -ldflags=-w ./cmd/...`, archive)
	install.Dir, install.Env = source, append(os.Environ(), "GOBIN="+unfinished)
	if printed, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	if err := os.Rename(unfinished, bin); err != nil {
		t.Fatal(err)
	}
	return bin
}

const upgradedJob = `input: {time: ts, delay: 0s, idle: never}
lanes: 1
partitions: 2
steps:
  - window: {size: 20s, every: 10s}
  - aggregate: {by: key, values: {n: count(), ids: set(id)}}
  - top: {n: 2, order: n desc}
`

func TestOldAndNewNodesSideBySide(t *testing.T) {
	t.Parallel()
	release, b := installRelease(t), newNATSBed(t, 1)
	old := func(name string, args ...string) *process {
		return b.program(filepath.Join(release, name), args...).start()
	}
	var all strings.Builder
	var sent int64
	send := func() {
		for range 50 {
			line := fmt.Sprintf(`{"ts":%d,"id":%d,"key":"k%d"}`+"\n", 1_600_000_000+sent/2, sent, sent*sent%5)
			all.WriteString(line)
			b.publish("riffle.j.in", line)
			sent++
		}
	}
	old("riffle", "deploy", b.write("j.yaml", upgradedJob)).exits(0)
	oldMap, oldReduce := old("mapnode"), old("reducenode")
	send()
	b.hasRead("j", sent)

	// New nodes leave the job to old ones for as long as those can run it.
	newMap, newReduce := b.start("mapnode"), b.start("reducenode")
	newMap.says("waiting to migrate")
	newReduce.says("waiting to migrate")
	send()
	b.hasRead("j", sent)
	b.formatIs("j", releasedFormat)

	// An old node that has only paused must find that the job has gone on without it.
	oldReduce.signal(syscall.SIGSTOP)
	send()
	newReduce.says("working on the job")
	oldMap.says("a newer Riffle wrote it, in format 2")
	send()
	oldReduce.signal(syscall.SIGCONT)
	send()
	oldReduce.says("a newer Riffle wrote it, in format 2")
	refused := old("riffle", "deploy", "j.yaml")
	refused.exits(1)
	refused.says("upgrade it")

	send()
	b.publish("riffle.j.end", "")
	b.resultsAre("j", b.run("riffle", "run", "j.yaml", b.write("all.jsonl", all.String())))
	if !oldMap.running() || !oldReduce.running() || b.status("j").Failure != "" {
		t.Errorf("an old node has ended, or the job has stopped: %+v", b.status("j"))
	}
}

func TestOneNewNodeTakesNoJobAway(t *testing.T) {
	t.Parallel()
	b := newStoredBed(t, storedArchive(1), "--no-nodes")
	b.start("mapnode").says("waiting to migrate")
	b.until("sort", "says what it waits for", func(s status) bool { return strings.Contains(s.Why, "a mapnode and a reducenode of this release") })
	b.formatIs("sort", 1)
}
