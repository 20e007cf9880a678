//go:build unix

package e2e

import (
	"bytes"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience is how long a test waits for anything. Only a failure takes so long.
const patience = 90 * time.Second

// chatter is the lines of a log that explain no failure.
var chatter = regexp.MustCompile(`(?m)^.*(\[INF\]|taking the task).*\n`)

// eventually waits for a condition.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	tick, deadline := time.NewTicker(20*time.Millisecond), time.Now().Add(patience)
	defer tick.Stop()
	for ; !holds(); <-tick.C {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// transcript is what a process has printed so far.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// process is a command that ends with its test at the latest, and can be started again.
type process struct {
	t              testing.TB
	dir            string
	args, env      []string
	stdin          io.Reader
	stdout, stderr transcript
	// sidecar is a server that is ready before the process starts, pauses with it, and is killed when it ends.
	sidecar *process

	cmd  *exec.Cmd
	done chan struct{}
}

func (p *process) String() string {
	return strings.Join(append([]string{filepath.Base(p.args[0])}, p.args[1:]...), " ")
}

func (p *process) start() *process {
	p.t.Helper()
	if p.sidecar != nil {
		p.sidecar.startServer()
	}
	if p.cmd == nil {
		p.t.Cleanup(p.cleanUp)
	}
	cmd, done := exec.Command(p.args[0], p.args[1:]...), make(chan struct{})
	cmd.Dir, cmd.Env, cmd.SysProcAttr = p.dir, p.env, noOrphans()
	if raceDetector {
		cmd.Env = append(cmd.Environ(), "GORACE=atexit_sleep_ms=0")
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = p.stdin, &p.stdout, &p.stderr
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.cmd, p.done = cmd, done
	go func() {
		defer close(done)
		_ = cmd.Wait() // the exit code says it all
		if p.sidecar != nil {
			p.sidecar.kill()
		}
	}()
	return p
}

// startServer starts a nats-server, for the first time or again, and waits until it takes clients.
func (p *process) startServer() *process {
	p.t.Helper()
	const ready = "Server is ready"
	before := strings.Count(p.stderr.String(), ready)
	p.start()
	eventually(p.t, p.String()+" is ready", func() bool {
		if !p.running() {
			p.t.Fatalf("%s has ended:\n%s", p, p.stderr.String())
		}
		return strings.Count(p.stderr.String(), ready) > before
	})
	return p
}

func (p *process) cleanUp() {
	if p.cmd == nil {
		return
	}
	running := p.running()
	p.kill()
	if _, report, raced := strings.Cut(p.stderr.String(), "WARNING: DATA RACE"); raced {
		report, _, _ = strings.Cut(report, "==================")
		p.t.Errorf("%s has a data race:%s", p, report)
	}
	if p.t.Failed() && (running || p.cmd.ProcessState.ExitCode() > 0) {
		p.t.Logf("%s said:\n%s", p, p.lastWords())
	}
}

// lastWords returns the end of standard error, without repeats.
func (p *process) lastWords() string {
	const mostLines = 15
	var news []string
	seen := map[string]bool{}
	for _, line := range slices.Backward(strings.SplitAfter(chatter.ReplaceAllString(p.stderr.String(), ""), "\n")) {
		if _, gist, _ := strings.Cut(line, " "); !seen[gist] && len(news) < mostLines {
			seen[gist], news = true, slices.Insert(news, 0, line)
		}
	}
	return strings.Join(news, "")
}

func (p *process) running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

func (p *process) signal(s syscall.Signal) {
	_ = p.cmd.Process.Signal(s) // it may have ended
	if p.sidecar != nil && (s == syscall.SIGSTOP || s == syscall.SIGCONT) {
		p.sidecar.signal(s)
	}
}

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.done
}

// wait returns the exit code.
func (p *process) wait() int {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		p.t.Fatalf("%s did not end", p)
	}
	return p.cmd.ProcessState.ExitCode()
}

// exits waits for the given exit code, and returns the standard output.
func (p *process) exits(want int) string {
	p.t.Helper()
	if code := p.wait(); code != want {
		p.t.Fatalf("%s exited with %d, want %d:\n%s", p, code, want, p.stderr.String())
	}
	return p.stdout.String()
}

// says waits for some text on standard error.
func (p *process) says(text string) {
	p.t.Helper()
	eventually(p.t, p.String()+" says "+text, func() bool {
		running, said := p.running(), strings.Contains(p.stderr.String(), text)
		if !running && !said {
			p.t.Fatalf("%s ended without saying %q:\n%s", p, text, p.stderr.String())
		}
		return said
	})
}
