//go:build linux

package cli_test

import (
	"bytes"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var fullSize = flag.Bool("full", false, "also stream inputs that are larger than the cap on memory")

// capped runs a job with 256 MiB of memory and 256 open files, and returns all that it printed.
func capped(t *testing.T, code int, job string, stdin io.Reader, args ...string) (p *process, printed string) {
	t.Helper()
	p = newProcess(t, job, append(args, "--workers", "2", "--memory", "64MiB")...)
	p.Path, p.Args = must(exec.LookPath("sh")), append([]string{"sh", "-c", `ulimit -d 262144 && ulimit -n 256 && exec "$@"`, "sh"}, p.Args...)
	// Each thread's stack counts against the cap.
	p.Env, p.Stdin, p.Stdout = append(p.Env, "GOMAXPROCS=2"), stdin, p.Stderr
	check(t, p.Start())
	p.exits(code)
	return p, p.stderr.String()
}

// around repeats middle until it has about size bytes.
func around(before, middle string, size int, after string) io.Reader {
	block := bytes.Repeat([]byte(middle), 1<<20/len(middle))
	parts := []io.Reader{strings.NewReader(before)}
	for range size >> 20 {
		parts = append(parts, bytes.NewReader(block))
	}
	return io.MultiReader(append(parts, strings.NewReader(after))...)
}

const countJob = "steps: {aggregate: {values: {n: count()}}}"

func TestEachLimitIsNamedUnderACapOnMemory(t *testing.T) {
	const pastTheCap = 300 << 20
	for _, c := range []struct {
		job, format string
		stdin       io.Reader
		code        int
		want        string
	}{
		{countJob, "jsonl", around(`{"a":"`, "x", pastTheCap, "\"}\n{}\n"), 3, "{\"n\":1}\nstdin:1: the record is larger than the limit of 8 MiB"},
		{countJob, "csv", around("", "x", pastTheCap, ""), 1, "no header ends within the record limit of 8 MiB"},
		{countJob, "jsonl", around(`{"a":`, "[", 4<<20, ""), 3, "deeper than the limit of 128"},
		{countJob + strings.Repeat("\n", 1<<20), "jsonl", nil, 2, "larger than the limit of 1 MiB"},
		{"input: {time: t}\nsteps: {window: {size: 1d, every: 1s}}", "jsonl", nil, 2, "more windows than the limit of 10,000"},
		{"steps: {partition: {by: line}}", "text", bytes.NewReader(numberedLines(10_001, "#")), 1, "more outputs than the limit of 10,000"},
	} {
		if _, printed := capped(t, c.code, c.job, c.stdin, "--input-format", c.format); !strings.Contains(printed, c.want) {
			t.Errorf("want %q, and got %.500q", c.want, printed)
		}
	}
}

func TestTenThousandOutputsNeedFewOpenFiles(t *testing.T) {
	lines := numberedLines(10_000, "#")
	p, _ := capped(t, 0, "steps: {partition: {by: line}}", bytes.NewReader(bytes.Repeat(lines, 2)), "--input-format", "text", "--format", "csv", "-o", "out/")
	out := filepath.Join(p.Dir, "out")
	if files, one := len(must(os.ReadDir(out))), must(os.ReadFile(filepath.Join(out, "777.csv"))); files != 10_000 || string(one) != "line\n777\n777\n" {
		t.Errorf("there are %d files, and one holds %q", files, one)
	}
}

func TestDocumentsLargerThanMemoryAreStreamed(t *testing.T) {
	if !*fullSize {
		t.Skip("it needs -full")
	}
	// Each record has 1 KiB.
	for format, stdin := range map[string]io.Reader{
		"json": around("[", `{"a":"`+strings.Repeat("x", 1015)+`"},`, 500<<20, "{}]"),
		"xml":  around("<r>", `<a b="`+strings.Repeat("x", 1015)+`"/>`, 500<<20, "<a/></r>"),
	} {
		if _, printed := capped(t, 0, countJob, stdin, "--input-format", format); printed != "{\"n\":512001}\n" {
			t.Errorf("%s gives %.500q", format, printed)
		}
	}
}
