package task_test

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/riffle/riffle/internal/wire"
)

var update = flag.Bool("update", false, "rewrite what the stories' commands print")

// A story is commands to a simulated job with no faults, from 10:00 on 2026-03-01. What they print is indented.
//
//	deploy LANES YAML
//	send LANE [HEADER=VALUE...] [RECORD...]   where a header is named without "Riffle-"
//	end [HEADER=VALUE...]                     sends a marker
//	repeat N COMMAND                          with # for each number from 1 to N
//	wait LENGTH                               prints the results that come meanwhile
//	quiet LANE SENDER LENGTH                  waits, while a sender sends heartbeats
//	skip LENGTH                               moves the clock while nothing runs
//	stop LANE, start LANE                     takes its owner away, and gives it one again
//	seal                                      ends the deployment, as a replace does
//	commits                                   prints whether there were any since the last wait began
type story struct {
	*cluster
	t *testing.T
	// crashing makes it take many checkpoints, and lose its node at each wait.
	crashing bool
	printed  int
	waitedAt wire.Sequence
	out      strings.Builder
}

const indent = "    "

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (s *story) do(line string) {
	command, rest, _ := strings.Cut(line, " ")
	first, more, _ := strings.Cut(rest, " ")
	switch command {
	case "deploy":
		job := newJob(more, must(strconv.Atoi(first)), 2)
		if s.crashing {
			job.Limits.CheckpointBytes = 1
		}
		s.cluster = newCluster(newWorld(1), job)
		s.start(1 << 30)
	case "send":
		s.send(s.job.LaneSubject(must(strconv.Atoi(first))), more)
	case "end":
		s.send(s.job.EndSubject(), rest)
	case "repeat":
		for i := range must(strconv.Atoi(first)) {
			s.do(strings.ReplaceAll(more, "#", strconv.Itoa(i+1)))
		}
	case "wait":
		s.wait(must(time.ParseDuration(rest)))
	case "quiet":
		sender, length, _ := strings.Cut(more, " ")
		for range must(time.ParseDuration(length)) / wire.Heartbeat {
			s.wait(wire.Heartbeat)
			s.do(fmt.Sprintf("send %s Sender=%s Quiet=%s", first, sender, wire.Heartbeat))
		}
	case "skip":
		s.skip(must(time.ParseDuration(rest)))
	case "stop", "start":
		lane := wire.Task{Index: must(strconv.Atoi(rest))}
		s.runFor(0)
		s.away[lane], s.stirred = command == "stop", true
		s.owners[lane].stop()
	case "seal":
		s.runFor(0)
		s.job.Ending = true
		clear(s.away)
		s.boot(s.nodes[0])
	case "commits":
		fmt.Fprintln(&s.out, indent+map[bool]string{true: "some", false: "none"}[s.extent(s.job.LogStream()).Last > s.waitedAt])
	default:
		s.t.Fatalf("unknown command: %s", line)
	}
}

func (s *story) send(subject, words string) {
	fields, records := map[string][]string{}, ""
	for word := range strings.FieldsSeq(words) {
		if name, value, isHeader := strings.Cut(word, "="); isHeader {
			fields["Riffle-"+name] = []string{value}
		} else {
			records += word + "\n"
		}
	}
	s.store(s.job.InputStream(), &message{subject: subject, header: must(wire.ParseHeader(fields)), data: []byte(records)})
}

func (s *story) wait(d time.Duration) {
	s.waitedAt = s.extent(s.job.LogStream()).Last
	s.runFor(d)
	if s.crashing {
		s.boot(s.nodes[0])
	}
	for _, r := range s.results[s.printed:] {
		label := strings.TrimSpace([]string{"row", "reject", "done"}[r.Kind] + " " + string(r.Batch))
		for line := range strings.Lines(string(r.Data)) {
			fmt.Fprintf(&s.out, "%s%s: %s\n", indent, label, strings.TrimSpace(line))
		}
	}
	s.printed = len(s.results)
}

// tell returns a story's commands with what they print.
func tell(t *testing.T, text []byte, crashing bool) string {
	s := &story{t: t, crashing: crashing}
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, indent) {
			s.out.WriteString(line)
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				s.do(line)
			}
		}
	}
	s.close()
	if s.broken != nil {
		t.Error(s.broken)
	}
	return s.out.String()
}

func tellAll(t *testing.T, path string, crashing bool) {
	stories := must(txtar.ParseFile(path))
	for i, file := range stories.Files {
		t.Run(file.Name, func(t *testing.T) {
			got := tell(t, file.Data, crashing)
			stories.Files[i].Data = []byte(got)
			if got != string(file.Data) && (crashing || !*update) {
				t.Errorf("got\n%s\nwant\n%s", got, file.Data)
			}
		})
	}
	if *update && !crashing {
		if err := os.WriteFile(path, txtar.Format(stories), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestClock(t *testing.T) { tellAll(t, "testdata/clock.txt", false) }

func TestPresence(t *testing.T) { tellAll(t, "testdata/presence.txt", false) }

func TestAdmissions(t *testing.T) { tellAll(t, "testdata/admissions.txt", false) }

func TestAdmissionsThroughCrashes(t *testing.T) { tellAll(t, "testdata/admissions.txt", true) }

func TestSealing(t *testing.T) { tellAll(t, "testdata/sealing.txt", false) }

func TestSealingThroughCrashes(t *testing.T) { tellAll(t, "testdata/sealing.txt", true) }

func TestHolding(t *testing.T) { tellAll(t, "testdata/holding.txt", false) }

func TestHoldingThroughCrashes(t *testing.T) { tellAll(t, "testdata/holding.txt", true) }

func TestSummaries(t *testing.T) { tellAll(t, "testdata/summaries.txt", false) }
