//go:build unix

package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

// A page's code is followed as its reader would:
//
//   - A block after a line that ends in "`NAME`:" is saved as that file.
//   - A block of sh is typed, and must succeed.
//   - In a block of console, each line that starts with "$ " is typed, and must print the lines below it.
//     A line "…" stands for any lines. A block with no command is what the last one with --follow shows by now.
var (
	codeBlock = regexp.MustCompile("(?s)(?:`([\\w-]+\\.\\w+)`:\n\n)?```(\\w*)\n(.*?)```")
	prompt    = regexp.MustCompile(`(?m)^\$ `)
	// onlyReads matches the commands that are typed again until the job has caught up with the page.
	onlyReads = regexp.MustCompile(`^(riffle (results|rejects|run) |nats (subscribe|kv get) |psql .*SELECT )`)
	// varies matches what differs from run to run: the clock, the number of updates, and what is said only if the machine is slow.
	varies = regexp.MustCompile(`(?m)^\d\d:\d\d:\d\d |^time=\S+ |after update \d+|^waiting: .*\n| +$`)
	// controlSequence matches a terminal's control sequences.
	controlSequence = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
)

// needsTool skips a test where a program is missing.
func needsTool(t *testing.T, name, howToGet string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		t.Skipf("%s is not on the PATH; %s", name, howToGet)
	}
}

func needsNATSTool(t *testing.T) {
	t.Helper()
	needsTool(t, "nats", "`go install github.com/nats-io/natscli/nats@v0.5.0` installs it")
}

// section returns the text under one of a page's headings, up to the next.
func section(t *testing.T, page, heading string) string {
	t.Helper()
	found := regexp.MustCompile(`(?ms)^#+ ` + regexp.QuoteMeta(heading) + "\n(.*?)(?:^##+ |\\z)").FindStringSubmatch(readText(t, "../../"+page))
	if found == nil {
		t.Fatalf("%s has no heading %q", page, heading)
	}
	return found[1]
}

// shell types commands into /bin/sh on a terminal, in a bed's folder.
type shell struct {
	*bed
	env []string
	// usual spells the bed's addresses as the manual does.
	usual *strings.Replacer
	// server is the last `riffle serve`, and follower the last command with --follow.
	server, follower *terminal
}

// shell returns one in which `riffle serve` takes the bed's address and a free port, in place of its defaults.
func (b *bed) shell(env ...string) *shell {
	b.t.Helper()
	bin, wrappers, dashboard := os.Getenv(binVariable), b.t.TempDir(), freeAddress(b.t)
	b.check(os.WriteFile(filepath.Join(wrappers, "riffle"), fmt.Appendf(nil,
		"#!/bin/sh\nif [ \"$1\" = serve ]; then set -- \"$@\" --listen %s --http %s; fi\nexec %q \"$@\"\n",
		b.addresses[0], dashboard, filepath.Join(bin, "riffle")), 0o666))
	// A file that this process has had open for writing may be "busy" when it is run, so another process makes the copy that is.
	b.program("/bin/sh", "-c", `cd "$0" && mkdir bin && install riffle bin`, wrappers).start().exits(0)
	path := strings.Join([]string{filepath.Join(wrappers, "bin"), bin, os.Getenv("PATH")}, string(os.PathListSeparator))
	return &shell{bed: b, env: append(append(b.command("").env, "PATH="+path, "TERM=dumb"), env...),
		usual: strings.NewReplacer(b.addresses[0], "127.0.0.1:4222", dashboard, "127.0.0.1:8040")}
}

// terminal is a command line that has been typed. It ends with its test at the latest, with all that it has started.
type terminal struct {
	*shell
	line   string
	cmd    *exec.Cmd
	output transcript
	done   chan struct{}
}

func (s *shell) open(line string) *terminal {
	s.t.Helper()
	t := &terminal{shell: s, line: line, cmd: exec.Command("/bin/sh", "-ec", line), done: make(chan struct{})}
	t.cmd.Dir, t.cmd.Env = s.dir, s.env
	device, err := pty.StartWithSize(t.cmd, &pty.Winsize{Rows: 50, Cols: 200})
	s.check(err)
	go func() {
		defer close(t.done)
		defer device.Close()
		_, _ = io.Copy(&t.output, device) // a terminal that was closed gives an error
		_ = t.cmd.Wait()                  // the exit code says it all
	}()
	s.t.Cleanup(func() { t.stop(syscall.SIGKILL) })
	return t
}

func (t *terminal) ended() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

// stop signals all processes of the terminal, as Ctrl-C does, and waits for their end.
func (t *terminal) stop(signal syscall.Signal) {
	if !t.ended() {
		_ = syscall.Kill(-t.cmd.Process.Pid, signal) // they may have ended since
	}
	eventually(t.t, t.line+" has ended", t.ended)
}

// screen returns what the terminal shows. Each redrawing replaces all before it.
func (t *terminal) screen() string {
	const home = "\x1b[H"
	drawings := strings.Split(t.output.String(), home)
	text := strings.ReplaceAll(controlSequence.ReplaceAllString(drawings[len(drawings)-1], ""), "\r\n", "\n")
	return invariant(t.usual.Replace(text))
}

// invariant returns some output without what varies.
func invariant(text string) string {
	return strings.Trim(varies.ReplaceAllString(text, ""), "\n") + "\n"
}

// finish types a command line, and waits for its end.
func (s *shell) finish(line string) *terminal {
	s.t.Helper()
	t := s.open(line)
	eventually(s.t, line+" has ended", t.ended)
	return t
}

// fits reports whether a screen has what a page shows.
func fits(screen, shown string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(shown), "…\n", `(.*\n)*`) + "$").MatchString(screen)
}

// comesTo waits until what look gives fits the text.
func (s *shell) comesTo(what, want string, look func() string) {
	s.t.Helper()
	var got string
	defer func() {
		if !fits(got, want) {
			s.t.Errorf("%s shows\n%s\nand the page has\n%s", what, got, want)
		}
	}()
	eventually(s.t, what+" shows what the page does", func() bool {
		got = look()
		return fits(got, want)
	})
}

// follow does what some text of the manual says.
func (s *shell) follow(text string) {
	s.t.Helper()
	blocks := codeBlock.FindAllStringSubmatch(text, -1)
	if blocks == nil {
		s.t.Fatalf("there is no code in\n%s", text)
	}
	for _, block := range blocks {
		switch file, language, code := block[1], block[2], block[3]; {
		case file != "":
			s.write(file, code)
		case language == "sh":
			s.succeeds(code)
		case language == "console" && !prompt.MatchString(code):
			s.comesTo(s.follower.line, invariant(code), s.follower.screen)
		case language == "console":
			for _, exchange := range prompt.Split(code, -1)[1:] {
				line, shown, _ := strings.Cut(exchange, "\n")
				s.shows(line, invariant(shown))
			}
		default:
			s.t.Fatalf("nothing says what to do with\n%s", code)
		}
	}
}

func (s *shell) succeeds(lines string) string {
	s.t.Helper()
	t := s.finish(lines)
	if !t.cmd.ProcessState.Success() {
		s.t.Fatalf("%s\nended with %s:\n%s", lines, t.cmd.ProcessState, t.screen())
	}
	return t.screen()
}

// shows types a command line, and compares what it prints. One that goes on is left running.
func (s *shell) shows(line, want string) {
	s.t.Helper()
	switch {
	case strings.HasPrefix(line, "riffle serve"):
		s.server = s.open(line)
		s.comesTo(line, want, s.server.screen)
	case strings.HasSuffix(line, "--follow"):
		s.follower = s.open(line)
		s.comesTo(line, want, s.follower.screen)
	case onlyReads.MatchString(line):
		s.comesTo(line, want, func() string { return s.finish(line).screen() })
	default:
		if got := s.finish(line).screen(); !fits(got, want) {
			s.t.Fatalf("%s shows\n%s\nand the page has\n%s", line, got, want)
		}
	}
}
