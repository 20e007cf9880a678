package model

import (
	"strings"
	"time"

	"pgregory.net/rapid"
)

// streamFields are those of records that come roughly in order. Beside those of inputFields, they
// have a number of their own, a second key, and a second time that is near the first.
var streamFields = []string{"id", "ts", "k", "g", "n", "x", "tags", "at"}

// traffic is the records of a job that remembers, in the order in which they are sent.
type traffic struct {
	lanes  int
	epochs [][]arrival
}

// stream draws records one after another.
type stream struct {
	t *rapid.T
	// disorder is how many steps of ten seconds a record may be behind.
	disorder int
	// tame is set if few values are of a kind that a step would reject.
	tame bool
	// timeless is set if some records have no time.
	timeless bool
	now      time.Time
	ids      int
	// inEpoch counts its records. The first are in order, so that a lane's second mostly confirms its first.
	inEpoch int
}

func (s *stream) timeNear(t time.Time, steps int) time.Time {
	t = t.Add(-time.Duration(below(s.t, steps+1, "behind")) * 10 * time.Second)
	return t.Add(pick(s.t, "jitter", 0, 0, 0, 0, -time.Nanosecond, 1500*time.Millisecond))
}

func (s *stream) spell(t time.Time) value {
	return textOf(t.In(time.FixedZone("", pick(s.t, "offset", 0, 0, 0, -5*3600))).Format(time.RFC3339Nano))
}

func (s *stream) record(write func(*written, *rapid.T, []field)) (w written) {
	t := s.t
	s.ids++
	s.now = s.now.Add(10 * time.Second * pick[time.Duration](t, "step", 0, 1, 0, 1, 0, 2, 0, 0, 1, 7))
	at := s.timeNear(s.now, min(pick(t, "disorder", 0, s.disorder, 1), s.inEpoch/4))
	s.inEpoch++
	ts, n := s.spell(at), intOf(below(t, 8, "n")-2)
	w.time, w.bad = timeOf(at), oneIn(t, 40, "bad")
	if s.timeless && oneIn(t, 20, "no time") {
		ts, w.time = value{}, value{}
	}
	x := pick(t, "x", textOf("a"), intOf(3), value{}, spelled("0.5"))
	tags := pick(t, "tags", listOf(intOf(1)), listOf(intOf(2), intOf(1)), listOf(intOf(3)), listOf())
	if !s.tame {
		n, x, tags = drawField(t, "n"), drawField(t, "x"), drawList(t)
	}
	write(&w, t, []field{{"id", intOf(s.ids)}, {"ts", ts},
		{"k", pick(t, "k", textOf("a"), textOf("b"), intOf(7), textOf("a"), intOf(10), textOf("b"), value{})},
		{"g", pick(t, "g", intOf(1), intOf(2), intOf(1), boolOf(true))},
		{"n", n}, {"x", x}, {"tags", tags}, {"at", s.spell(s.timeNear(at.Add(10*time.Second), min(s.disorder, 2)))}})
	return w
}

// rejectsTimeless reports whether the first thing that a job does with its records needs their time.
func (j *job) rejectsTimeless() bool {
	head, _ := untilReduce(j.steps)
	return j.timed && j.inputs[0].name == "" && hasKind(head, "window", "dedupe", "running") && !retimes(head)
}

// drawTraffic draws records, and gives the job's inputs the same as files.
func drawTraffic(t *rapid.T, j rememberingJob) traffic {
	live := j.delay > 0
	tr, s := traffic{lanes: 1}, stream{t: t, disorder: pick(t, "disorder", 1, 0, 3, 8), tame: !oneIn(t, 2, "wild"), timeless: j.rejectsTimeless()}
	if live && !j.oneLane {
		tr.lanes = pick(t, "lanes", 1, 2, 1, 3)
	}
	write, extension, header := (*written).writeJSON, ".jsonl", ""
	if !live && oneIn(t, 4, "csv") {
		write, extension, header = (*written).writeCSV, ".csv", strings.Join(streamFields, ",")+"\n"
	}
	for i, in := range j.inputs {
		j.inputs[i].files = []file{{name: in.name + "file" + extension, text: header}}
	}
	origin := pick(t, "origin", time.Date(2026, 3, 28, 23, 0, 0, 0, time.UTC), time.Unix(0, 0).UTC()).Add(-2 * time.Minute)
	stored := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for range map[bool]int{true: pick(t, "epochs", 1, 1, 2, 1, 3), false: 1}[live] {
		s.now, s.inEpoch = origin, 0
		var epoch []arrival
		for range rapid.IntRange(0, 20).Draw(t, "records") + pick(t, "least records", 20, 30, 10, 20, 0, 30) {
			stored = stored.Add(10 * time.Second * pick[time.Duration](t, "pause", 0, 1, 0, 2))
			a := arrival{written: s.record(write), input: below(t, len(j.inputs), "input"), lane: below(t, tr.lanes, "lane"), stored: stored}
			j.inputs[a.input].files[0].add(a.written, "\n")
			epoch = append(epoch, a)
		}
		tr.epochs = append(tr.epochs, epoch)
	}
	return tr
}
