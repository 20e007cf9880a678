package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// A stage that has sent rows is said to send no more once it has taken records for stoppedAfter
// with none, or has refused stoppedBy in a row. Less than that is ordinary traffic.
const (
	stoppedAfter = 10 * time.Second
	stoppedBy    = 10
)

// intake is what has become of the live records that one stage has taken since it last sent rows.
type intake struct {
	// sentAt and takenAt are the latest of its tasks'.
	sentAt, takenAt record.Instant
	// sent is set if it has ever sent any.
	sent    bool
	chains  []wire.ChainTotals
	refused wire.Refusals
}

func (j *Job) intakeOf(stage int) (in intake) {
	for _, t := range j.Stage(stage) {
		in.sentAt, in.takenAt = max(in.sentAt, t.live.SentAt), max(in.takenAt, t.live.TakenAt)
	}
	for _, t := range j.Stage(stage) {
		// What another task has sent rows after is past.
		current := t.live.TakenAt >= in.sentAt
		if current {
			in.refused.Add(t.live.Refused)
		}
		for i, chain := range t.live.Chains {
			if i == len(in.chains) {
				in.chains = append(in.chains, wire.ChainTotals{})
			}
			sum := &in.chains[i]
			sum.Sent, in.sent = sum.Sent || chain.Sent, in.sent || chain.Sent
			if current || !chain.Sent {
				sum.Dropped, sum.Passed = sum.Dropped+chain.Dropped, sum.Passed|chain.Passed
			}
		}
	}
	return in
}

func (in intake) dropped() (records int64) {
	for _, chain := range in.chains {
		records += chain.Dropped
	}
	return records
}

// isEmpty reports whether the stage has had no live record at all.
func (in intake) isEmpty() bool { return len(in.chains) == 0 }

// whyNoRows says why a stage sends no live rows on, or returns "" if it does or has had nothing to send.
// final is set if it never has, and no rows wait there or further on.
func (j *Job) whyNoRows(stage int) (why string, final bool) {
	in := j.intakeOf(stage)
	refused, dropped := in.refused.Rejected+in.refused.Late, in.dropped()
	what, since := "no record", ""
	if stage > 0 {
		what = fmt.Sprint("no row of reduce ", stage)
	}
	if j.Deployment.Lineage != "" {
		since = " since the job was replaced"
	}
	switch {
	case in.isEmpty():
		// A join that holds rows back emits those with no match later.
		return j.whyNoMatch(stage), stage >= len(j.Outline.stages) || j.Outline.stages[stage].lag == 0
	case !in.sent:
		return fmt.Sprintf("%s has got through%s: %s", what, since, j.describeFates(stage, &in)), !j.inherits()
	case refused+dropped > 0 && time.Duration(in.takenAt-in.sentAt) >= stoppedAfter, refused >= stoppedBy && dropped == 0:
		return fmt.Sprintf("%s has got through since %s: %s", what, spell(in.sentAt), j.describeFates(stage, &in)), false
	}
	for i, chain := range in.chains {
		if !chain.Sent && chain.Dropped > 0 && i < len(j.Outline.inputs) {
			return fmt.Sprintf("no record of %s has got through%s: %s", j.Outline.inputs[i].name, since, j.describeDrops(stage, i, chain)), false
		}
	}
	return "", false
}

func (j *Job) describeFates(stage int, in *intake) string {
	var fates []string
	for i, chain := range in.chains {
		if chain.Dropped > 0 {
			fates = append(fates, j.describeDrops(stage, i, chain))
		}
	}
	if late := in.refused.Late; late > 0 && j.Late != nil {
		fates = append(fates, fmt.Sprintf("%s came late (%s)", humanize.Comma(late), j.Late.Advice))
	}
	if causes := in.refused.Causes.Sorted(); len(causes) > 0 {
		rejected := "1 was rejected: "
		if n := in.refused.Rejected; n > 1 {
			rejected = humanize.Comma(n) + " were rejected, most often for a cause like this: "
		}
		fates = append(fates, rejected+causes[0].Text)
	}
	return strings.Join(fates, ", and ")
}

func (j *Job) describeDrops(stage, chain int, totals wire.ChainTotals) string {
	var closed []string
	if stage < len(j.Outline.stages) && chain < len(j.Outline.stages[stage].gates) {
		closed = j.Outline.stages[stage].gates[chain].Closed(totals.Passed)
	}
	if len(closed) == 0 {
		return humanize.Comma(totals.Dropped) + " gave the next stage nothing, as when a key is null"
	}
	for i := range closed {
		closed[i] = "`" + closed[i] + "`"
	}
	return fmt.Sprintf("%s did not get past %s", humanize.Comma(totals.Dropped), english.OxfordWordSeries(closed, "or"))
}

// whyNoMatch is for a stage that has emitted no live row.
func (j *Job) whyNoMatch(stage int) string {
	if stage >= len(j.Outline.stages) || j.Outline.stages[stage].kind != plan.KindJoin {
		return ""
	}
	const warning = plan.KindJoin + " matched nothing"
	i := slices.IndexFunc(j.Live.Warnings, func(w string) bool { return strings.HasPrefix(w, warning) })
	if i < 0 {
		return ""
	}
	why := "the " + j.Live.Warnings[i]
	if j.Live.Rejected > 0 {
		why += fmt.Sprintf("; `riffle rejects %s` shows %s", j.Name, hint.Plural(j.Live.Rejected, "reject"))
	}
	return why
}

// whyRowsStop returns whyNoRows of the first stage for which there is one. final is set if no live row can come while that lasts.
func (j *Job) whyRowsStop() (why string, final bool) {
	for stage := range j.Deployment.Stages + 1 {
		if why, final := j.whyNoRows(stage); why != "" {
			return why, final && j.isOnEveryPath(stage)
		}
	}
	return "", false
}

// isOnEveryPath reports whether no rows can reach the publisher but through a stage.
func (j *Job) isOnEveryPath(stage int) bool {
	reached := map[int]bool{0: true}
	for from, readers := range j.edges {
		for _, to := range readers {
			reached[to] = reached[to] || reached[from] && from != stage
		}
	}
	return !reached[j.Deployment.Publisher().Stage]
}
