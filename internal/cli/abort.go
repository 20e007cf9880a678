package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/riffle/riffle/internal/abort"
	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/wire"
)

func abortCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "abort NAME", Short: "Fail one batch of a deployed job, and free its storage",
		Long: "Fail one batch of a deployed job, and free its storage. The job's live traffic and its other\n" +
			"batches go on. It works when storage or the job's input is full.",
		Example: "  riffle abort top-pages --batch march",
		Args:    needs("a deployed job", 1)}
	server := addConnection(cmd)
	batch := cmd.Flags().String("batch", "", "the batch's `ID`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed("batch") {
			return usageErrorf("--batch names the batch to abort; `riffle status %s` lists those that are open", args[0])
		}
		if err := checkName("a batch's ID", *batch); err != nil {
			return err
		}
		return server.withJob(cmd, args[0], func(store broker.Store) error { return abortBatch(cmd.Context(), store, wire.BatchID(*batch)) })
	}
	return cmd
}

func abortBatch(ctx context.Context, store broker.Store, batch wire.BatchID) error {
	ended, err := abort.Abort(ctx, store, batch, func(cause error) { say("%s; waiting for room", cause) })
	switch {
	case errors.Is(err, abort.ErrFailedAlready):
		say("%s", err)
	case errors.Is(err, abort.ErrUnknownBatch):
		return usageErrorf("%w; `riffle status %s` lists those that are open", err, store.Name)
	case err != nil:
		return err
	case ended:
		say("aborted the batch %s; it has failed, and its storage is being freed", batch)
	case store.WaitsForDisk():
		say("aborted the batch %s; it gets its summary once the disk has room", batch)
	default:
		say("aborted the batch %s; it gets its summary once the job's nodes have come to it", batch)
	}
	return nil
}
