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

func newSalesBed(t *testing.T) *bed {
	b := newServeBed(t)
	b.deploy("sales", readText(t, "../../examples/services/sales.yaml"))
	return b
}

// program is as command, for what is not one of Riffle's commands.
func (b *bed) program(path string, args ...string) *process {
	p := b.command("", args...)
	p.args[0], p.env = path, append(p.env, "PATH="+os.Getenv("PATH"))
	return p
}

func TestTheExampleServices(t *testing.T) {
	t.Parallel()
	b := newSalesBed(t)
	b.run("riffle", "test", "sales.yaml")
	if printed, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-w", "-o", b.dir, "../../examples/services/...").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, printed)
	}
	// The second reader must see only the second publisher's sales. Each 20 sales take 210.
	for _, want := range []int{1000, 60} {
		b.program(filepath.Join(b.dir, "publish"), "-sales", fmt.Sprint(want)).start().exits(0)
		reader := b.program(filepath.Join(b.dir, "read")).start()
		var sales, total int
		eventually(t, "the reader has printed all sales", func() bool {
			sales, total = 0, 0
			for line := range strings.Lines(reader.stdout.String()) {
				var minute, shop string
				var took, count int
				_, _ = fmt.Sscanf(line, "%s %s took %d in %d sales", &minute, &shop, &took, &count) // the sums tell
				sales, total = sales+count, total+took
			}
			return sales >= want || !reader.running()
		})
		reader.signal(syscall.SIGTERM)
		printed := reader.exits(0)
		if sales != want || total != want/20*210 {
			t.Fatalf("for %d sales the reader printed:\n%s", want, printed)
		}
	}
}

func TestTheExampleInShell(t *testing.T) {
	t.Parallel()
	needsNATSTool(t)
	b := newSalesBed(t)
	printed := b.program("/bin/sh", b.write("sales.sh", readText(t, "../../examples/services/sales.sh"))).start().exits(0)
	same(t, "the script's output", strings.ReplaceAll(printed, "\n\n", "\n"),
		`{"window_start":"2026-05-04T09:00:00Z","window_end":"2026-05-04T09:01:00Z","shop":"Mill","sales":1,"total":5}
{"window_start":"2026-05-04T09:00:00Z","window_end":"2026-05-04T09:01:00Z","shop":"Quay","sales":2,"total":7}
{"window_start":"2026-05-01T12:00:00Z","window_end":"2026-05-01T12:01:00Z","shop":"Market","sales":2,"total":10}
{"read":2,"rejected":0,"late":0,"results":1,"counters":{}}
`)
}
