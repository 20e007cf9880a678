package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/migrate"
	"github.com/riffle/riffle/internal/node"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

const (
	abortedByHand = "it was aborted with `riffle abort`"
	// abortPatience is how long `abort` waits for the nodes to end the batch.
	abortPatience = 10 * time.Second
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
			return wrongf("--batch names the batch to abort; `riffle status %s` lists those that are open", args[0])
		}
		if err := checkName("a batch's ID", *batch); err != nil {
			return err
		}
		return server.withJob(cmd, args[0], func(store broker.Store) error { return abort(cmd.Context(), store, wire.Batch(*batch)) })
	}
	return cmd
}

// noteAbort waits for room if it has deleted the batch's frames, since the job would stop for the lack of those.
func noteAbort(ctx context.Context, store broker.Store, batch wire.Batch) error {
	const againAfter = 100 * time.Millisecond
	err := store.Abort(ctx, batch, abortedByHand)
	if errors.Is(err, broker.ErrFull) {
		return errors.New("JetStream's storage is full, and the job has no reserve left to note the abort in; make a little room or remove a job, and run this again")
	}
	if !errors.Is(err, broker.ErrAbortUnnoted) {
		return err
	}
	say("%s; waiting for room", broker.ErrAbortUnnoted)
	for errors.Is(err, broker.ErrAbortUnnoted) || errors.Is(err, broker.ErrFull) {
		if err = broker.Sleep(ctx, againAfter); err == nil {
			err = store.Abort(ctx, batch, abortedByHand)
		}
	}
	if err != nil {
		return fmt.Errorf("%w; run this again, and deploy the job again if it has stopped: %w", broker.ErrAbortUnnoted, err)
	}
	return nil
}

func abort(ctx context.Context, store broker.Store, batch wire.Batch) error {
	if err := checkOpen(ctx, store, batch); errors.Is(err, errFailedAlready) {
		say("%s", err)
		return nil
	} else if err != nil {
		return err
	}
	// Nodes that may publish markers as senders do get by without this.
	_ = store.AdmitAborts(ctx)
	if err := noteAbort(ctx, store, batch); err != nil {
		return err
	}
	done, err := awaitAborted(ctx, store, batch)
	switch {
	case err != nil:
		return err
	case done == nil && store.WaitsForDisk():
		say("aborted the batch %s; it gets its summary once the disk has room", batch)
	case done == nil:
		say("aborted the batch %s; it gets its summary once the job's nodes have come to it", batch)
	case broker.FailureOf(done) == "":
		return fmt.Errorf("the batch %s ended before it could be aborted; its results stand", batch)
	default:
		say("aborted the batch %s; it has failed, and its storage is being freed", batch)
	}
	return nil
}

var errFailedAlready = errors.New("has failed already")

// checkOpen returns why a batch cannot be aborted, if it cannot.
func checkOpen(ctx context.Context, store broker.Store, batch wire.Batch) error {
	graph, err := migrate.Plan(ctx, store)
	if err != nil {
		return err
	}
	heard, err := node.HasHeard(ctx, &task.Job{Deployment: store.Deployment, Plan: graph}, store, batch)
	if err != nil {
		return err
	}
	done, err := store.Summary(ctx, batch)
	switch {
	case err != nil:
		return err
	case done != nil && broker.FailureOf(done) != "":
		return fmt.Errorf("the batch %s %w: %s", batch, errFailedAlready, broker.FailureOf(done))
	case done != nil:
		return fmt.Errorf("the batch %s has ended, so there is nothing to abort; its results stand", batch)
	case !heard:
		return wrongf("the job has not heard of the batch %s; `riffle status %s` lists those that are open", batch, store.Name)
	}
	return nil
}

// awaitAborted returns the batch's summary, or nil if that is not to be had soon.
func awaitAborted(ctx context.Context, store broker.Store, batch wire.Batch) (*wire.Result, error) {
	const every = 100 * time.Millisecond
	leases, err := node.Leases(ctx, store)
	if err != nil {
		return nil, err
	}
	for began := time.Now(); ; {
		done, err := store.Summary(ctx, batch)
		if done != nil || err != nil || len(leases) == 0 || store.Failure != "" || store.WaitsForDisk() || time.Since(began) > abortPatience {
			return done, err
		}
		if err := broker.Sleep(ctx, every); err != nil {
			return nil, err
		}
	}
}
