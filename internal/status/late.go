package status

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/riffle/riffle/internal/windows"
	"github.com/riffle/riffle/internal/wire"
)

// Late tells of the live records that have come late since the job was deployed or replaced.
type Late struct {
	Records int64 `json:"records"`
	// Last is about when the latest of them came.
	Last time.Time `json:"last"`
	// Advice says in a sentence which `delay` would have caught them.
	Advice string `json:"advice"`
	// All is the least round delay that would have caught all that any would have. It is nil if there are none of those.
	All *Delay `json:"all,omitempty"`
	// Most is a far shorter one that would have caught nine in ten of those, or all but one, if there is one.
	Most *Delay `json:"most,omitempty"`
	// Inputs names those that need the delay, in a job with `inputs`.
	Inputs []string `json:"inputs,omitempty"`
	// Uncatchable counts those that no delay is known to catch.
	Uncatchable int64 `json:"uncatchable"`
	// Sources has where they came from, with the most first. Elsewhere counts the records that it does not cover.
	Sources   []LateSource `json:"sources"`
	Elsewhere int64        `json:"elsewhere"`
}

// Delay is a value for `delay`, and how many late records it would have caught.
type Delay struct {
	// Delay is as a job file writes it.
	Delay   string  `json:"delay"`
	Seconds float64 `json:"seconds"`
	Catches int64   `json:"catches"`
}

// LateSource is a subject, a producer's file, or a reduce stage whose `time` step made rows late.
type LateSource struct {
	Source  string `json:"source"`
	Records int64  `json:"records"`
	// Delay would have caught all of them that any would have. It is empty if there are none of those.
	Delay string `json:"delay,omitempty"`
}

// sumUpLate leaves Late nil if no record has come late.
func (j *Job) sumUpLate() {
	var all wire.Lateness
	for _, t := range j.Tasks {
		all = all.With(t.live.Late)
	}
	if len(all.Needs) == 0 {
		return
	}
	late, needs := &Late{Last: all.Last.UTC()}, all.Needs
	for _, need := range needs {
		late.Records += need.Records
	}
	if needs[0].Delay == 0 {
		late.Uncatchable, needs = needs[0].Records, needs[1:]
	}
	late.Elsewhere = late.Records
	for _, source := range all.Sources.Sorted() {
		late.Sources = append(late.Sources, LateSource{Source: source.Text, Records: source.Count, Delay: spellDelay(source.Delay)})
		late.Elsewhere -= source.Count
	}
	if len(needs) > 0 {
		late.chooseDelays(needs)
		for _, in := range j.Outline.inputs {
			if in.name != "" && in.delay < needs[len(needs)-1].Delay {
				late.Inputs = append(late.Inputs, in.name)
			}
		}
	}
	late.Advice = late.advise(j.Outline.retimesArrivals)
	j.Late = late
}

// chooseDelays takes the needs that some delay meets.
func (l *Late) chooseDelays(needs []wire.LateNeed) {
	// A shorter delay is worth naming if it is so many times shorter.
	const farShorter = 4
	longest, catchable := needs[len(needs)-1].Delay, l.Records-l.Uncatchable
	l.All = &Delay{Delay: spellDelay(longest), Seconds: longest.Seconds(), Catches: catchable}
	var caught int64
	for _, need := range needs {
		caught += need.Records
		if missed := catchable - caught; missed <= max(catchable/10, 1) {
			if need.Delay <= longest/farShorter {
				l.Most = &Delay{Delay: spellDelay(need.Delay), Seconds: need.Delay.Seconds(), Catches: caught}
			}
			return
		}
	}
}

func spellDelay(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return windows.Length{Duration: d}.String()
}

// advise takes whether a `time` step is held to when records were stored. A delay then helps, but the partitions cannot tell which.
func (l *Late) advise(retimesArrivals bool) string {
	const hopeless = "a `time` step has put them before rows that had gone out, the job before a replace had closed their windows, or they are over 60 years old"
	switch {
	case l.All == nil && retimesArrivals:
		return "a `time` step after a reduce step makes a row late if it was stored more than `delay` after that time; " +
			"raise `delay`, or put `time` under `input`"
	case l.All == nil:
		return "no `delay` would have caught them: " + hopeless
	}
	var where string
	if len(l.Inputs) > 0 {
		where = " in " + english.OxfordWordSeries(l.Inputs, "and")
	}
	all := "all"
	if l.Uncatchable > 0 {
		all = humanize.Comma(l.All.Catches)
	} else if l.Records == 1 {
		all = "it"
	}
	advice := fmt.Sprintf("`delay: %s`%s would have caught %s", l.All.Delay, where, all)
	if l.Most != nil {
		advice = fmt.Sprintf("`delay: %s`%s would have caught %s, and `delay: %s` %s", l.Most.Delay, where, humanize.Comma(l.Most.Catches), l.All.Delay, all)
	}
	if l.Uncatchable > 0 {
		advice += fmt.Sprintf("; none would have caught the other %s: %s", humanize.Comma(l.Uncatchable), hopeless)
	}
	return advice
}

// DescribeSources says where the records came from.
func (l *Late) DescribeSources() string {
	var parts []string
	for _, s := range l.Sources {
		parts = append(parts, fmt.Sprintf("%s from %s (%s)", humanize.Comma(s.Records), s.Source, cmp.Or(s.Delay, "no known delay")))
	}
	if l.Elsewhere > 0 {
		parts = append(parts, humanize.Comma(l.Elsewhere)+" more from these and others")
	}
	return strings.Join(parts, ", ")
}
