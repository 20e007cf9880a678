//go:build unix

package cli_test

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// process is one `riffle run` in a folder of its own, which is also its TMPDIR.
type process struct {
	*exec.Cmd
	t      *testing.T
	stderr bytes.Buffer
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newProcess(t *testing.T, job string, args ...string) *process {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, "riffle", append([]string{"run", "job.yaml"}, args...)...), t: t}
	p.Dir, p.Stderr = t.TempDir(), &p.stderr
	p.Env = append(os.Environ(), "TMPDIR="+p.Dir)
	p.write("job.yaml", []byte(job))
	return p
}

func (p *process) write(name string, data []byte) {
	check(p.t, os.WriteFile(filepath.Join(p.Dir, name), data, 0o666))
}

func (p *process) exits(code int) {
	p.t.Helper()
	err := p.Wait()
	if p.ProcessState.ExitCode() != code {
		p.t.Fatalf("want the exit code %d, and got %v: %.2000s", code, err, &p.stderr)
	}
}

// leaves checks that the process was quiet, and that its folder has only these entries.
func (p *process) leaves(want ...string) {
	p.t.Helper()
	var names []string
	for _, entry := range must(os.ReadDir(p.Dir)) {
		names = append(names, entry.Name())
	}
	if !slices.Equal(names, want) || p.stderr.Len() > 0 {
		p.t.Errorf("it left %q, and said %q", names, &p.stderr)
	}
}

// manyRecords is more than any pipe holds, and than the least --memory.
func manyRecords() []byte { return numberedLines(200_000, `{"n":#,"text":"a few bytes more"}`) }

func TestSignalLeavesNothingBehind(t *testing.T) {
	for _, c := range []struct {
		signal syscall.Signal
		output string
	}{{syscall.SIGINT, "earlier.csv"}, {syscall.SIGTERM, "new/folder/"}, {syscall.SIGHUP, "./"}} {
		p := newProcess(t, "steps: [{sort: n desc}]", "-o", c.output, "--rejects", "rejects.jsonl", "--summary", "summary.json", "--memory", "1MiB")
		p.write("earlier.csv", []byte("earlier\n"))
		stdin := must(p.StdinPipe())
		check(t, p.Start())
		must(stdin.Write(manyRecords()))
		check(t, p.Process.Signal(c.signal))
		p.exits(130)
		p.leaves("earlier.csv", "job.yaml")
		if got := must(os.ReadFile(filepath.Join(p.Dir, "earlier.csv"))); string(got) != "earlier\n" {
			t.Errorf("after %v, the earlier file holds %.40q", c.signal, got)
		}
	}
}

// startPrinting returns the standard output of a run that has printed its first row, and has many more.
func startPrinting(t *testing.T, format string) (*process, io.Closer) {
	p := newProcess(t, "steps: []", "--format", format, "--summary", "summary.json")
	p.Stdin = bytes.NewReader(manyRecords())
	stdout := must(p.StdoutPipe())
	check(t, p.Start())
	must(bufio.NewReader(stdout).ReadString('\n'))
	return p, stdout
}

// JSON Lines are printed as they come, and a table after the batch has ended.
func TestClosedPipeEndsQuietly(t *testing.T) {
	for _, format := range []string{"jsonl", "table"} {
		p, stdout := startPrinting(t, format)
		check(t, stdout.Close())
		p.exits(0)
		p.leaves("job.yaml")
	}
}

func TestSignalEndsARunThatAPagerHoldsUp(t *testing.T) {
	for _, format := range []string{"jsonl", "table"} {
		p, _ := startPrinting(t, format)
		check(t, p.Process.Signal(syscall.SIGINT))
		p.exits(130)
		p.leaves("job.yaml")
	}
}

func TestRedirectedInputIsNotWrittenOver(t *testing.T) {
	p := newProcess(t, "steps: []", "-o", "in.jsonl")
	p.write("in.jsonl", []byte("{}\n"))
	stdin := must(os.Open(filepath.Join(p.Dir, "in.jsonl")))
	defer stdin.Close()
	p.Stdin = stdin
	check(t, p.Start())
	p.exits(2)
}

func TestTerminalShowsProgressAndThenATable(t *testing.T) {
	p := newProcess(t, "steps: {aggregate: {values: {records: count()}}}")
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Skip("there is no pseudo-terminal:", err)
	}
	defer screen.Close()
	p.Stdout, p.Stderr = terminal, terminal
	stdin := must(p.StdinPipe())
	check(t, p.Start())
	check(t, terminal.Close())
	must(stdin.Write(manyRecords()))
	shown := bufio.NewReader(screen)
	for bar, line := regexp.MustCompile(`[\d,]+ records/s .*MB`), ""; !bar.MatchString(line); {
		line = must(shown.ReadString('\r'))
	}
	check(t, stdin.Close())
	rest, _ := io.ReadAll(shown) // a terminal that was closed gives an error
	p.exits(0)
	bar, table, _ := strings.Cut(string(rest), "\rrecords\r\n")
	if last := bar[strings.LastIndex(bar, "\r")+1:]; strings.TrimSpace(last) != "" || !strings.HasSuffix(table, " 200000\r\n") {
		t.Errorf("the bar should be wiped before the table, and the screen got %q", rest)
	}
}
