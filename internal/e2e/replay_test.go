//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

// replayLines returns records that are a second apart.
func replayLines(count int) (lines []string) {
	for i := range count {
		lines = append(lines, at(float64(i))+"\n")
	}
	return lines
}

// liveIsAsRun ends a job's live traffic, and compares its rows with those that a file gives.
func (b *bed) liveIsAsRun(job, file string) {
	b.t.Helper()
	b.publish("riffle."+job+".end", "")
	b.resultsAre(job, b.run("riffle", "run", job+".yaml", file))
}

func TestAStrayDateHarmsNoOtherRecordOfAReplay(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	const future, ahead = `{"ts":"2062-03-01T10:00:00Z"}` + "\n", `{"ts":"2026-03-01T11:00:00Z"}` + "\n"
	for i, c := range []struct {
		place int
		stray string
		flags []string
	}{{100, future, nil}, {100, future, []string{"--speed", "20000x"}}, {0, future, []string{"--speed", "20000x"}}, {0, ahead, nil}, {100, ahead, nil}} {
		job, lines := fmt.Sprint("j", i), replayLines(10_000)
		lines[c.place] = c.stray
		b.deploy(job, countJob("delay: 5s", "1m"))
		file := b.write(job+".jsonl", strings.Join(lines, ""))
		b.run("producer", append([]string{job, file, "--live"}, c.flags...)...)
		b.liveIsAsRun(job, file)
	}
}

func TestAReplayThatIsRunAgainCountsNothingTwice(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			b := newServeBed(t)
			b.deploy("j", countJob("delay: 0s, idle: 1s", "1m"))
			lines := replayLines(6000)
			b.write("old.jsonl", strings.Join(lines[:5000], ""))
			first := b.start("producer", "j", "old.jsonl", "--live", "--speed", "20x")
			b.hasRead("j", 20)
			first.signal(signal)
			if signal == syscall.SIGTERM {
				first.exits(130)
				b.until("j", "has read what the producer says that it has sent", func(s status) bool {
					return strings.Contains(first.stderr.String(), fmt.Sprintf("sent the first %d records of old.jsonl", s.Totals.Read))
				})
			}
			b.run("producer", "j", "./old.jsonl", "--live", "--no-wait")
			again := b.start("producer", "j", "old.jsonl", "--live")
			again.exits(0)
			again.says("has been sent before")
			b.write("old.jsonl", strings.Join(lines, ""))
			grown := b.start("producer", "j", "old.jsonl", "--live")
			grown.exits(0)
			grown.says("sent 1000 records")
			b.liveIsAsRun("j", "old.jsonl")
		})
	}
}

func TestAFileCountsTwiceOnPurposeOrUnderAnotherName(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", "{}")
	for _, args := range [][]string{{b.write("a.csv", "n\n1\n"), b.write("b.csv", "n\n1\n")}, {"a.csv", "b.csv"}, {"a.csv", "--again"}, {"a.csv"}} {
		b.run("producer", append([]string{"j", "--live"}, args...)...)
	}
	b.run("producer", "j", "--live", b.write("a.csv", "n\n2\n"))
	b.resultsAre("j", strings.Repeat(`{"n":1}`+"\n", 3)+`{"n":2}`+"\n")
}

func TestASignalLosesNothingThatWasPipedToTheProducer(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", countJob("idle: never", "1m"))
	link, lines := newProxy(t, b.addresses[0]), replayLines(100)
	producer, in := b.piped("producer", "j", "--live", "--server", link.url())
	link.stallAt("Riffle-Chunk")
	b.feed(in, lines[0])
	eventually(t, "the first record is held up", link.isStalled)
	for _, line := range lines[1:60] {
		b.feed(in, line)
	}
	producer.signal(syscall.SIGINT)
	link.cut()
	producer.exits(0)
	producer.says("sent the first 60 records of stdin; given the same input, --skip 60")

	rest, in := b.piped("producer", "j", "--live", "--skip", "60")
	b.feed(in, strings.Join(lines, ""))
	b.check(in.Close())
	rest.exits(0)
	b.liveIsAsRun("j", b.write("all.jsonl", strings.Join(lines, "")))
}

func TestAStoppedProducerSaysWhatItCouldNotSend(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", "{}")
	link := newProxy(t, b.addresses[0])
	producer, in := b.piped("producer", "j", "--live", "--server", link.url())
	b.feed(in, "{}\n")
	b.hasRead("j", 1)
	link.stallAt("Riffle-Chunk")
	b.feed(in, "{}\n{}\n")
	eventually(t, "the records are held up", link.isStalled)
	producer.signal(syscall.SIGTERM)
	producer.exits(130)
	producer.says("sent the first 1 record of stdin")
	producer.says("has not acknowledged 2 records")
}

func TestTheProducerTellsOfItsOwnLateRecords(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", countJob("idle: never", "1m"))
	punctual, in := b.piped("producer", "j", "--live")
	b.feed(in, recordLines(3600, 3601))
	b.hasRead("j", 2)
	late := b.start("producer", "j", "--live", b.write("old.jsonl", recordLines(1, 2, 3602)))
	late.exits(3)
	late.says("2 records came late")
	b.check(in.Close())
	punctual.exits(0)
}

func TestTheProducerFailsForABatchThatIsDoomed(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", "{on_error: fail, steps: {aggregate: {values: {n: sum(n)}}}}")
	b.write("good.jsonl", `{"n":1}`)
	b.write("text.jsonl", `{"n":"one"}`)
	b.write("broken.jsonl", "{}\n{")
	fails := func(command, cause string) {
		t.Helper()
		p := b.start("producer", strings.Fields("j "+command)...)
		p.exits(1)
		p.says(cause)
	}
	half := b.start("producer", "j", "good.jsonl", "--batch", "parts", "--part", "1/2")
	half.exits(0)
	half.says("no mapnode is running")
	fails("good.jsonl --batch parts --part 2/3", "disagree on whether it has 2 parts or 3")
	fails("broken.jsonl --batch broken", "broken.jsonl:2")

	cutOff, in := b.piped("producer", "j", "--batch", "mixed")
	b.feed(in, strings.Repeat(`{"n":2}`+"\n", 150_000))
	cutOff.kill()
	fails("good.jsonl --batch mixed", "other content")

	b.nodes(1)
	b.staffed("j", 2)
	fails("text.jsonl --batch text", `"one" is not a number`)
	fails("text.jsonl --batch half --part 1/2", `"one" is not a number`)
	b.run("producer", "j", "good.jsonl", "--batch", "aborted", "--part", "1/2")
	b.publishWith("riffle.j.end", "", "Riffle-Batch", "aborted", "Riffle-Abort", "enough")
	fails("good.jsonl --batch aborted --part 2/2", "enough")

	fails("text.jsonl --live", "the job has stopped")
	fails("good.jsonl --batch good", "the job has stopped")
}

func TestTheProducerGivesUpOnWhatCanNeverBeStored(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.write("in.jsonl", strings.Repeat("{}\n", 1000))
	for job, change := range map[string]func(*jetstream.StreamConfig){
		"sealed": func(c *jetstream.StreamConfig) { c.Sealed = true },
		"small":  func(c *jetstream.StreamConfig) { c.MaxMsgSize = 1000 },
	} {
		b.deploy(job, "{}")
		input, err := b.js.StreamNameBySubject(t.Context(), "riffle."+job+".in")
		b.check(err)
		b.reconfigure(input, change)
		for _, mode := range []string{"--live", "--batch=b"} {
			p := b.start("producer", job, "in.jsonl", mode)
			p.exits(1)
			p.says("until their settings change")
		}
	}
}

func TestADateThatIsOnlyMinutesAheadMakesNoOtherRecordLate(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	for job, stray := range map[string]struct {
		place int
		ahead float64
	}{"early": {5, 590}, "near": {100, 110}} {
		b.deploy(job, countJob("idle: 30s", "1m"))
		seconds := make([]float64, 10000)
		for i := range seconds {
			seconds[i] = float64(i) / 20
		}
		seconds[stray.place] += stray.ahead
		b.start("producer", job, "--live", b.write(job+".jsonl", recordLines(seconds...))).exits(0)
		if late := b.hasRead(job, 10000).Live.Late; late != 0 {
			t.Errorf("%s: %d records were late", job, late)
		}
	}
}

func TestAFileThatIsSentAgainShowsThatItsLastRunWasLost(t *testing.T) {
	t.Parallel()
	for name, records := range map[string]int{"as it was": 4, "grown": 6} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newNATSBed(t, 1)
			b.deploy("j", "lanes: 1")
			send := func(last int) {
				b.run("producer", "j", "--live", "--no-wait", b.write("in.jsonl", seriesRows(1, last)))
			}
			send(2)
			fallBack := b.copyStream("_input")
			send(4)
			fallBack()
			send(records)
			b.nodes(1)
			b.stopsWith("j", "lacks records that it had acknowledged")
		})
	}
}

func TestTheFilesOfSeveralInputsAreSentInOrderOfTime(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	// Records are out of order by all that delay allows, and the files have several chunks, which end at different times.
	write := func(name string, from, count int, gap float64) {
		b.write(name, linesOf(count, func(i int) string {
			return fmt.Sprintf(`{"ts":%.0f,"k":%d,"pad":%q}`, 1.7e12+1000*gap*float64(from+i)-float64(2000*(i%2)), i%7, strings.Repeat("x", 200))
		}))
	}
	write("a1.jsonl", 0, 6000, 0.1)
	write("a2.jsonl", 6000, 6000, 0.1)
	write("b.jsonl", 0, 8000, 0.15)
	inputs := []string{"a=a1.jsonl", "b=b.jsonl", "a=a2.jsonl"}
	for job, first := range map[string][]string{"whole": nil, "stopped": {"--speed", "50x"}} {
		b.deploy(job, "inputs: {a: {time: ts, delay: 2s, idle: never}, b: {time: ts, delay: 2s, idle: never}}\nsteps:\n"+
			"  - join: {left: {input: a, key: k}, right: {input: b, key: k}, within: 1s}\n  - window: 1m\n  - aggregate: {values: {pairs: count()}}")
		args := append([]string{job, "--live"}, inputs...)
		if first != nil {
			paced := b.start("producer", append(first, args...)...)
			b.until(job, "has read some", func(s status) bool { return s.Totals.Read > 200 })
			paced.signal(syscall.SIGTERM)
			paced.exits(130)
			paced.says("records of b.jsonl")
		}
		b.run("producer", args...)
		b.publish("riffle."+job+".end", "")
		b.resultsAre(job, b.run("riffle", append([]string{"run", job + ".yaml"}, inputs...)...))
	}
}
