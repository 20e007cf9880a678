package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/changelog"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/table"
	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/machine"
	"github.com/riffle/riffle/internal/output"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

const (
	// tableBytes is how much of a table stays in memory. The rest goes to a scratch file.
	tableBytes = 64 << 20
	// A terminal is redrawn at most every redrawEvery, and for at most a share of the time.
	redrawEvery = 100 * time.Millisecond
	redrawShare = 4
)

// printTable is printLive for a job whose results update.
func printTable(ctx context.Context, store broker.Store, graph *dataflow.Graph, follow bool, from positions, out *outputFlags) error {
	shown, asChanges := *graph, follow || from.resumes
	if asChanges && graph.Output.Labelled && output.IsFolder(out.path) {
		return usageErrorf("-o %s: the changes of a table apply in one order, over all of its outputs; name a file", out.path)
	}
	from.showIn(&shown)
	if asChanges {
		shown.Output.Columns = changelog.ColumnsWith(changelog.OpField, shown.Output.Columns)
	} else if store.Lineage != "" {
		// The rows of windows that closed before a replace keep the fields that they had.
		shown.Output.Columns = nil
	}
	rows, err := out.openRows(&shown, format.WriteOptions{Stream: follow})
	if err != nil {
		return err
	}
	defer rows.Abort()
	spill := new(machine.Spill)
	defer spill.Close()
	reader, err := broker.Changelog{Store: store}.ReadAfter(ctx, from.after, state.NewMemory(tableBytes, spill))
	if err != nil {
		return err
	}
	defer reader.Close()
	if follow {
		reader.Check = store.CheckTable
	}
	lines := newLineBuffer(rows, from)
	switch err = reader.CatchUp(ctx); {
	case err != nil:
	case follow && from == positions{} && !out.toFile() && (out.format == "" || out.format == "table") && term.IsTerminal(int(os.Stdout.Fd())):
		return untilStopped(ctx, redrawTable(ctx, reader, graph))
	case follow:
		err = followChanges(ctx, reader, lines, from.resumes)
	case asChanges:
		err = printChanges(reader, lines, true)
	default:
		if err = reader.DrainTable(func(row *wire.TableRow) error { return lines.add(row.Output, "", row.Row) }); err == nil {
			err = lines.reach(reader.Position)
		}
	}
	if follow {
		err = untilStopped(ctx, err)
	}
	if err == nil {
		err = lines.flush()
	}
	if err != nil {
		return err
	}
	return finishRows(ctx, store, rows)
}

// followChanges prints what the reader holds, and then each update once it is whole. hadRows is set if the user may have some from before.
func followChanges(ctx context.Context, reader *changelog.Reader, lines *lineBuffer, hadRows bool) error {
	for latest := true; ; {
		isTable := reader.Snapshot != 0
		err := printChanges(reader, lines, hadRows)
		if err == nil && latest {
			err = lines.show()
		}
		if err != nil {
			return err
		}
		progress, err := reader.Advance(ctx)
		if err != nil {
			return cmp.Or(lines.show(), err)
		}
		latest, hadRows = progress.Latest, hadRows || isTable
	}
}

// printChanges prints what has changed up to the reader's position. A whole table comes as puts.
func printChanges(reader *changelog.Reader, lines *lineBuffer, hadRows bool) (err error) {
	switch {
	case !reader.HasBeenWhole():
		return nil
	case reader.Snapshot == 0:
		err = reader.DrainChanges(func(row *changelog.Row) error { return lines.add(row.Output, row.Op(), row.Row) })
	default:
		// One who has had only a part of a table must have all of it again.
		if err = lines.reach(0); err == nil && hadRows {
			err = lines.add(wire.DefaultOutput, changelog.OpClear, []byte("{}"))
		}
		if err == nil {
			err = reader.DrainTable(func(row *wire.TableRow) error { return lines.add(row.Output, wire.OpPut, row.Row) })
		}
	}
	if err != nil {
		return err
	}
	return lines.reach(reader.Position)
}

// redrawTable keeps as much of the table on the terminal as fits.
func redrawTable(ctx context.Context, reader *changelog.Reader, graph *dataflow.Graph) error {
	var drawn screen
	for due := (time.Time{}); ; {
		now := screen{update: reader.Update, snapshot: reader.Snapshot, drawn: true}
		now.width, now.height, _ = term.GetSize(int(os.Stdout.Fd())) // a terminal may not know its size
		// While it starts again from a later snapshot, the reader has no table.
		if began := time.Now(); now != drawn && began.After(due) && (reader.HasBeenWhole() || !drawn.drawn) {
			if err := now.draw(os.Stdout, reader.Fold, graph.Output.Columns); err != nil {
				return err
			}
			drawn, due = now, began.Add(max(redrawEvery, redrawShare*time.Since(began)))
		}
		if _, err := reader.Advance(ctx); err != nil {
			return err
		}
	}
}

// screen is all that decides what a terminal shows of a table.
type screen struct {
	update        uint64
	snapshot      wire.Sequence
	width, height int
	drawn         bool
}

func (s screen) draw(terminal io.Writer, fold *changelog.Fold, columns []string) error {
	const usualHeight = 24
	height := cmp.Or(s.height, usualHeight)
	var body bytes.Buffer
	rows := output.To(output.Harmless(&body), output.Options{Format: table.Format(), WriteOptions: format.WriteOptions{Columns: columns}})
	defer rows.Abort()
	var count int
	err := fold.PeekTable(func(row *wire.TableRow) error {
		count++
		if count > height {
			return nil
		}
		return rows.WriteJSON(row.Output, row.Row)
	})
	if err = cmp.Or(err, rows.Commit()); err != nil {
		return err
	}
	text := fmt.Appendf(nil, "%s after update %d\n%s", hint.Plural(count, "row"), s.update, &body)
	_, err = terminal.Write(screenful(text, s.width, height))
	return err
}

// noteBatchOfTable is for a user who sends files to a job, and then looks for them in its table.
func noteBatchOfTable(graph *dataflow.Graph) {
	if out := &graph.Output; out.Update > 0 && out.KV != "" {
		say("note: a batch has results of its own, which go neither to the job's table nor to the bucket %s; --live sends records to those", out.KV)
	} else if out.Update > 0 {
		say("note: a batch has results of its own, which are no part of the job's table; --live sends records to that")
	}
}
