package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/status"
	"github.com/riffle/riffle/internal/wire"
)

// sighting is a job at one time.
type sighting struct {
	*status.Job
	at time.Time
}

// write gives rates if there is an earlier sighting.
func (s sighting) write(out *bytes.Buffer, earlier sighting) {
	const maxCountersWidth = 500
	row(out, fmt.Sprintf("%s (%s): %s", s.Name, s.State, s.Why))
	if s.State == status.Unknown {
		return
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row(table, "", "records", describeTotals(s.Totals))
	if earlier.Job != nil {
		rate := func(now, before int64) string {
			return humanize.Comma(int64(float64(now-before)/s.at.Sub(earlier.at).Seconds() + 0.5))
		}
		row(table, "", "a second", rate(s.Totals.Read, earlier.Totals.Read)+" read, "+rate(s.Totals.Results, earlier.Totals.Results)+" results")
	}
	if s.Live.Read > 0 {
		row(table, "", "live", describeTotals(s.Live.Totals))
	}
	if late := s.Late; late != nil {
		row(table, "", "late", fmt.Sprintf("%s, the last at %s; %s", status.Count(uint64(late.Records), "record"), late.Last.Format(time.RFC3339), late.Advice))
		row(table, "", "", late.DescribeSources())
	}
	if s.Gaps > 0 {
		row(table, "", "gaps", fmt.Sprintf("the job has gone past %s in its input, with %s known to be missing", hint.Plural(s.Gaps, "gap"), hint.Plural(s.MissedMessages, "message")))
	}
	if counters := string(s.Live.Counters); counters != "{}" {
		row(table, "", "counters", runewidth.Truncate(counters, maxCountersWidth, "… (--json has all)"))
	}
	for _, warning := range s.Live.Warnings {
		row(table, "", "warning", warning)
	}
	for _, batch := range s.OpenBatches {
		row(table, "", "open", fmt.Sprintf("%s; %s read", status.DescribeBatch(&batch), hint.Plural(batch.Read, "record")))
	}
	for _, lane := range s.CrowdedLanes {
		row(table, "", "warning", fmt.Sprintf("lane %d has had more than %d senders, and neither lists nor waits for the rest; spread them over the lanes", lane, wire.MaxLiveSenders))
	}
	writeSenders(table, s.Senders)
	for _, a := range s.AbortedBatches {
		row(table, "", "aborted", fmt.Sprintf("the batch %s: %s", a.Batch, a.Cause))
	}
	row(table, "", "storage", fmt.Sprintf("%s in all: %s of input, %s of state",
		humanize.IBytes(s.WorkingBytes), humanize.IBytes(s.InputBytes), humanize.IBytes(uint64(s.StateBytes))))
	for _, held := range s.Held {
		text := fmt.Sprintf("reduce %d (%s) has %s in %s", held.Stage, held.Step, hint.Plural(held.Keys, "key"), humanize.IBytes(uint64(held.Bytes)))
		if held.Unbounded != "" {
			text += ", with no bound"
		}
		row(table, "", "held", text)
	}
	for _, out := range s.Outputs {
		row(table, "", "output", out.Describe())
	}
	for _, n := range s.Nodes {
		row(table, "", "node", fmt.Sprintf("%s, a %s with %s", n.Name, n.Kind(), hint.Plural(n.Tasks, "task")))
	}
	for _, d := range s.Departed {
		row(table, "", "gone", d.Text)
	}
	row(table)
	s.writeStages(table)
	row(table)
	s.writeTasks(table)
	_ = table.Flush() // a buffer takes all
}

func (s sighting) writeStages(table io.Writer) {
	row(table, "", "STAGE", "FROM", "BACKLOG", "LAG", "STATE")
	for _, stage := range s.Stages {
		var from []string
		for _, number := range stage.From {
			from = append(from, s.Stages[number].Name)
		}
		row(table, "", stage.Name, cmp.Or(strings.Join(from, ", "), "-"), status.Count(stage.Backlog, stage.BacklogUnit), status.Lag(stage.LagSeconds),
			fmt.Sprintf("%s: %s", stage.State, stage.Why))
	}
}

func (s sighting) writeTasks(table io.Writer) {
	row(table, "", "TASK", "NODE", "RECORDS", "BACKLOG", "LAG", "STATE", "WATERMARK")
	for _, t := range s.Tasks {
		records, watermark := humanize.Comma(t.Records), "-"
		if t.ID == s.Deployment.Publisher() {
			records = "-"
		}
		if t.Watermark != nil {
			watermark = t.Watermark.Format(time.RFC3339)
		}
		if t.Idle {
			watermark += " (idle)"
		}
		row(table, "", t.Task, cmp.Or(t.Node, "-"), records, humanize.Comma(int64(t.Backlog)), status.Lag(t.LagSeconds), humanize.IBytes(uint64(t.StateBytes)), watermark)
	}
}

// writeSenders lists those that are waited for, and a few others.
func writeSenders(table io.Writer, senders []status.Sender) {
	const maxConnected = 3
	var connected int
	for _, sender := range senders {
		if !sender.WaitedFor {
			connected++
		}
		if sender.WaitedFor || connected <= maxConnected {
			row(table, "", "sender", status.DescribeSender(&sender))
		}
	}
	if connected > maxConnected {
		row(table, "", "sender", fmt.Sprintf("%d more (--json has all)", connected-maxConnected))
	}
}

func row(out io.Writer, cells ...string) {
	for i := range cells {
		cells[i] = format.Printable(cells[i])
	}
	_, _ = fmt.Fprintln(out, strings.Join(cells, "\t")) // a buffer takes all
}

func describeTotals(t wire.Totals) string {
	return fmt.Sprintf("%s read, %s rejected, %s late; %s out", humanize.Comma(t.Read), humanize.Comma(t.Rejected), humanize.Comma(t.Late), humanize.Comma(t.Results))
}

// screenful returns what draws as much of text as fits over a terminal's last screen.
func screenful(text []byte, width, height int) []byte {
	const home, clearLine, clearBelow = "\x1b[H", "\x1b[K", "\x1b[J"
	screen, room := []byte(home), height-1
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSuffix(line, "\n")
		// A terminal may not know its size.
		if width > 0 {
			room -= runewidth.StringWidth(line)/width + 1
			if room < 1 {
				screen = append(screen, "…"+clearLine+"\n"...)
				break
			}
		}
		screen = append(screen, line+clearLine+"\n"...)
	}
	return append(screen, clearBelow...)
}
