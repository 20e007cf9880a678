//go:build linux

package cli_test

import (
	"strings"
	"syscall"
	"testing"
)

func TestRowsFarLargerThanTheirRecordsFitACapOnMemory(t *testing.T) {
	// The cap is to meet what the run holds, and not garbage that it may let pile up.
	t.Setenv("GOGC", "50")
	// Two lines of 17 kB make 100 MB of rows each.
	lines := strings.Repeat(strings.Repeat("ab ", 5800)+"\n", 2)
	const count = "{aggregate: {values: {n: count()}}}"
	for name, job := range map[string]string{
		"in a lane":           "steps: [{explode: {w: words(line)}}, {sort: w}, " + count + "]",
		"after a reduce step": "steps: [{sort: len(line)}, {explode: {w: words(line)}}, {sort: w}, " + count + "]",
	} {
		t.Run(name, func(t *testing.T) {
			if _, printed := capped(t, 0, job, strings.NewReader(lines), "--input-format", "text"); printed != "{\"n\":11600}\n" {
				t.Errorf("got %.500q", printed)
			}
		})
	}
}

func TestSignalEndsARunInTheMiddleOfARecord(t *testing.T) {
	t.Parallel()
	// The filter drops a hundred billion rows of each line.
	p := newProcess(t, "steps: [{set: {l: words(line)}}, {explode: {a: l}}, {explode: {b: l}}, {explode: {c: l}}, {filter: c == ''}]",
		"--input-format", "text")
	stdin := must(p.StdinPipe())
	check(t, p.Start())
	// A lane has its first chunk by the time that the pipe has taken all this.
	must(stdin.Write([]byte(strings.Repeat(strings.Repeat("ab ", 5000)+"\n", 60))))
	check(t, p.Process.Signal(syscall.SIGTERM))
	p.exits(130)
	p.leaves("job.yaml")
}
