//go:build linux || darwin

package output

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func wantMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	info, err := os.Lstat(path)
	must(t, err)
	if info.Mode() != want {
		t.Errorf("%s has the mode %v, want %v", path, info.Mode(), want)
	}
}

func TestModesAreKeptOrFollowTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o027))
	enter(t, tree{"old": "", "out/all.jsonl": ""})
	must(t, os.Chmod("old", 0o664))
	must(t, os.Chmod("out/all.jsonl", 0o600))
	for _, path := range []string{"old", "new", "out", "fresh/"} {
		must(t, write(t, path, Options{}, "all", `{}`).Commit())
	}
	for path, want := range map[string]fs.FileMode{
		"old": 0o664, "new": 0o640, "out/all.jsonl": 0o600, "fresh": fs.ModeDir | 0o750, "fresh/all.jsonl": 0o640,
	} {
		wantMode(t, path, want)
	}
}

func TestLinksThatTheUserNamesAreFollowed(t *testing.T) {
	enter(t, tree{"real/old": "old", "links/": ""})
	for link, target := range map[string]string{
		"chain": "links/old", "links/old": "../real/old", "links/new": "../real/new", "links/dir": "../real/dir/", "loop": "loop",
	} {
		must(t, os.Symlink(target, link))
	}
	for _, path := range []string{"chain", "links/new", "links/dir/"} {
		must(t, write(t, path, Options{}, "all", `{}`).Commit())
	}
	for _, path := range []string{"loop", "loop/"} {
		_, err := Create(path, Options{})
		wantError(t, err, "too many levels")
	}
	wantTree(t, tree{
		"chain": "(link)", "loop": "(link)", "links/": "", "links/old": "(link)", "links/new": "(link)", "links/dir": "(link)",
		"real/": "", "real/old": "{}\n", "real/new": "{}\n", "real/dir/": "", "real/dir/all.jsonl": "{}\n",
	})
}

func TestALinkThatTheDataNamesIsReplaced(t *testing.T) {
	enter(t, tree{"outside": "mine", "out/": ""})
	must(t, os.Symlink("../outside", "out/a.jsonl"))
	must(t, write(t, "out", Options{}, "a", `{}`).Commit())
	wantTree(t, tree{"outside": "mine", "out/": "", "out/a.jsonl": "{}\n"})
}

func TestAFIFOIsWrittenDirectly(t *testing.T) {
	enter(t, nil)
	must(t, syscall.Mkfifo("fifo", 0o600))
	reader, err := os.OpenFile("fifo", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	defer reader.Close()
	must(t, write(t, "fifo", Options{}, "all", `{}`).Commit())
	got, err := io.ReadAll(reader)
	must(t, err)
	wantText(t, string(got), "{}\n")
	wantMode(t, "fifo", fs.ModeNamedPipe|0o600)
}

func TestADescriptorThatLeadsToAFileIsAppendedTo(t *testing.T) {
	enter(t, tree{"log": "earlier\n"})
	log, err := os.OpenFile("log", os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer log.Close()
	path := fmt.Sprintf("/dev/fd/%d", log.Fd())
	must(t, write(t, path, Options{}, "all", `{"n":1}`).Commit())

	stdout := os.Stdout
	os.Stdout = log
	defer func() { os.Stdout = stdout }()
	must(t, write(t, path, Options{}, "all", `{"n":2}`).Commit())
	_, err = log.WriteString("still open\n")
	must(t, err)
	wantTree(t, tree{"log": "earlier\n{\"n\":1}\n{\"n\":2}\nstill open\n"})
}

func TestTenThousandInterleavedOutputsNeedFewFilesAndLittleMemory(t *testing.T) {
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 256, Max: limit.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()

	const outputs, rounds = 10_000, 5
	filler := strings.Repeat("x", 800)
	enter(t, nil)
	w := write(t, "out/", Options{Format: named("csv"), Labelled: true})
	var row []byte
	for n := range outputs * rounds {
		row = fmt.Appendf(row[:0], `{"partition":%d,"n":%d,"s":"%s"}`, n%outputs, n, filler)
		must(t, w.WriteJSON(strconv.Itoa(n%outputs), row))
	}
	held := 0
	for _, q := range w.sink.(*folder).rows.queues {
		held += cap(q.rows)
	}
	if held > maxQueuedBytes {
		t.Errorf("%d bytes are in memory", held)
	}
	must(t, w.Commit())
	for output := range outputs {
		want := "n,s\n"
		for round := range rounds {
			want += fmt.Sprintf("%d,%s\n", round*outputs+output, filler)
		}
		if got, err := os.ReadFile(fmt.Sprintf("out/%d.csv", output)); string(got) != want {
			t.Fatalf("output %d: got %q, %v", output, got, err)
		}
	}
}
