package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/changelog"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/migrate"
	"github.com/riffle/riffle/internal/output"
	"github.com/riffle/riffle/internal/status"
	"github.com/riffle/riffle/internal/wire"
)

// explainAfter is how long `results --batch` waits before it says why.
const explainAfter = 5 * time.Second

func resultsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "results NAME", Short: "Print a job's live results or its table, or wait for a batch and print it",
		Example: "  riffle results top-pages --follow\n  riffle results top-pages --follow --positions --after \"${last:-0}\"\n  riffle results top-pages --batch march -o march.csv",
		Args:    needs("a deployed job", 1)}
	server, out, place := addConnection(cmd), addOutputFlags(cmd), addPositionFlags(cmd)
	follow := cmd.Flags().BoolP("follow", "f", false, "go on printing live results as they come, or the changes of a table")
	batch := cmd.Flags().String("batch", "", "wait for the batch with this `ID`, and print it as `riffle run` would")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch isBatch := cmd.Flags().Changed("batch"); {
		case isBatch && *follow:
			return usageErrorf("--follow is for live results, and --batch waits by itself")
		case isBatch && (place.prints || place.resumes()):
			return usageErrorf("--after and --positions are for live results; a batch is printed whole")
		case isBatch:
			if err := checkName("a batch's ID", *batch); err != nil {
				return err
			}
		case out.rejects != "" || out.summary != "":
			return usageErrorf("--rejects and --summary need --batch; `riffle rejects` and `riffle status` tell of live traffic")
		}
		return server.withJob(cmd, args[0], func(store broker.Store) error {
			graph, err := migrate.Load(cmd.Context(), store)
			if err != nil {
				return err
			}
			if *batch != "" {
				return printBatch(cmd.Context(), store, graph, wire.BatchID(*batch), out)
			}
			from, err := place.in(cmd.Context(), store)
			if err != nil {
				return err
			}
			if store.Outputs.Updates {
				return printTable(cmd.Context(), store, graph, *follow, from, out)
			}
			return printLive(cmd.Context(), store, graph, *follow, from, out)
		})
	}
	return cmd
}

// resultRange says which results to read.
type resultRange struct {
	// tokens end their subjects. With everything, it is an error if any after the first, or after a position, have expired.
	tokens string
	after  wire.Sequence
	// follow goes on with those that are stored later.
	follow bool
}

const everything = ">"

// eachResult calls take with each of some results, and flush whenever no more are waiting.
func eachResult(ctx context.Context, store broker.Store, wanted resultRange, take func(*wire.Result) error, flush func() error) error {
	reader, err := store.ReadResults(ctx, wanted.tokens, wanted.after)
	if err != nil {
		return err
	}
	defer reader.Close()
	follow, checksGaps := wanted.follow, wanted.tokens == everything
	if checksGaps && wanted.after > 0 && reader.Extent.Messages == 0 && reader.Extent.Last > wanted.after {
		return errExpired(wanted.after)
	}
	if drained, err := reader.Drained(ctx); err != nil || drained && !follow {
		return err
	}
	for {
		r, err := reader.Next(ctx)
		switch {
		case err != nil && follow:
			return untilStopped(ctx, err)
		case err != nil || !follow && (r == nil || r.Sequence > reader.Extent.Last):
			return err
		case r == nil:
			err = store.Stopped(ctx)
		case checksGaps && reader.AfterGap && reader.Before > 0:
			return cmp.Or(flush(), errExpired(reader.Before))
		default:
			if err = take(r); err == nil && reader.Pending == 0 {
				if !follow {
					return nil
				}
				err = flush()
			}
		}
		if err != nil {
			return err
		}
	}
}

func errExpired(after wire.Sequence) error {
	return fmt.Errorf("the results that follow message %d have expired; `output: {keep: ...}` says how long they are kept, and without --after this prints those that are left", after)
}

func printLive(ctx context.Context, store broker.Store, graph *dataflow.Graph, follow bool, from positions, out *outputFlags) error {
	shown := *graph
	if store.Lineage != "" {
		// The rows of earlier jobs may have other fields, and those that a cut has split have one more.
		shown.Output.Columns = nil
	}
	wanted := resultRange{tokens: "results.>", after: from.after, follow: follow}
	if from.areShown() || from.after > 0 {
		wanted.tokens = everything
	}
	from.showIn(&shown)
	rows, err := out.openRows(&shown, format.WriteOptions{Stream: follow})
	if err != nil {
		return err
	}
	defer rows.Abort()
	var placed []byte
	take := func(r *wire.Result) error {
		switch {
		case r.Batch != "" || r.Kind != wire.ResultRows && r.Kind != wire.ResultChange:
		case r.Kind == wire.ResultRows && from.areShown():
			placed = changelog.AppendWithPosition(placed[:0], from.of(r.Sequence), r.Data)
			return rows.WriteJSON(r.Output, placed)
		case r.Kind == wire.ResultRows:
			return rows.WriteJSON(r.Output, r.Data)
		case r.Sequence > store.Published:
			return fmt.Errorf("the job %s has been replaced by one whose results update; run this again to read its table", store.Name)
		}
		// Any other change is of a table that ended at a replace.
		return nil
	}
	if err := eachResult(ctx, store, wanted, take, rows.Flush); err != nil {
		return err
	}
	return finishRows(ctx, store, rows)
}

func finishRows(ctx context.Context, store broker.Store, rows *output.Writer) error {
	if err := rows.Commit(); err != nil {
		return err
	}
	for _, note := range rows.Notes() {
		say("note: %s", note)
	}
	return store.Stopped(ctx)
}

func printBatch(ctx context.Context, store broker.Store, graph *dataflow.Graph, batch wire.BatchID, out *outputFlags) error {
	report, err := out.openReport(graph, format.WriteOptions{})
	if err != nil {
		return err
	}
	defer report.abort()
	done, err := awaitBatch(ctx, store, batch)
	if err != nil {
		return err
	}
	reader, err := store.ReadResults(ctx, ">", done.First-1)
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		r, err := reader.Next(ctx)
		if err != nil {
			return err
		}
		if r == nil || wire.Sequence(reader.Messages) != r.Sequence-done.First+1 {
			return fmt.Errorf("some results of the batch %s have expired; `output: {keep: ...}` says how long they are kept", batch)
		}
		if err := report.take(r, report.rows.WriteJSON); err != nil {
			return err
		}
		if r.Kind == wire.ResultDone {
			return report.finish()
		}
	}
}

// awaitBatch returns a batch's summary, and says why it takes long if it does.
func awaitBatch(ctx context.Context, store broker.Store, batch wire.BatchID) (*wire.Result, error) {
	reader, err := store.ReadResults(ctx, "done."+string(batch), 0)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	observer, said := status.NewObserver(store.Conn), ""
	for explain := time.Now().Add(explainAfter); ; {
		if done, err := reader.Next(ctx); done != nil || err != nil {
			return done, err
		}
		if err := store.Stopped(ctx); err != nil {
			return nil, err
		}
		if time.Now().After(explain) {
			if why, err := observer.WhyNoBatch(ctx, store.Name, batch); err == nil && why != "" && why != said {
				said = why
				say("waiting: %s", said)
			}
			explain = time.Now().Add(explainAfter)
		}
	}
}
