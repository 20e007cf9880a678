// Package abort fails one batch of a deployed job, at a user's wish.
//
// It works on full storage, and leaves alone a batch that has ended, other batches and live traffic.
package abort

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/migrate"
	"github.com/riffle/riffle/internal/node"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

const (
	cause = "it was aborted with `riffle abort`"
	// patience is how long the nodes are given to end the batch.
	patience = 10 * time.Second
)

// Errors about a batch that is not open.
var (
	ErrFailedAlready = errors.New("has failed already")
	ErrUnknownBatch  = errors.New("the job has not heard of the batch")
)

// Abort fails a batch, and reports whether the nodes have ended it yet. It calls waiting once, if it must wait for room.
func Abort(ctx context.Context, store broker.Store, batch wire.BatchID, waiting func(error)) (ended bool, err error) {
	if err := checkOpen(ctx, store, batch); err != nil {
		return false, err
	}
	// Nodes that may publish markers as senders do get by without this.
	_ = store.AdmitAborts(ctx)
	if err := noteAbort(ctx, store, batch, waiting); err != nil {
		return false, err
	}
	summary, err := awaitSummary(ctx, store, batch)
	if summary == nil || err != nil {
		return false, err
	}
	if broker.FailureOf(summary) == "" {
		return false, fmt.Errorf("the batch %s ended before it could be aborted; its results stand", batch)
	}
	return true, nil
}

// checkOpen returns why a batch cannot be aborted, if it cannot.
func checkOpen(ctx context.Context, store broker.Store, batch wire.BatchID) error {
	graph, err := migrate.Load(ctx, store)
	if err != nil {
		return err
	}
	job := &task.Job{Deployment: migrate.View(store).Deployment, Graph: graph}
	heard, err := node.NewDriver(store.Conn, job).HasHeard(ctx, batch)
	if err != nil {
		return err
	}
	done, err := store.Summary(ctx, batch)
	switch {
	case err != nil:
		return err
	case done != nil && broker.FailureOf(done) != "":
		return fmt.Errorf("the batch %s %w: %s", batch, ErrFailedAlready, broker.FailureOf(done))
	case done != nil:
		return fmt.Errorf("the batch %s has ended, so there is nothing to abort; its results stand", batch)
	case !heard:
		return fmt.Errorf("%w %s", ErrUnknownBatch, batch)
	}
	return nil
}

// noteAbort waits for room if it has deleted the batch's frames, since the job would stop for the lack of those.
func noteAbort(ctx context.Context, store broker.Store, batch wire.BatchID, waiting func(error)) error {
	const againAfter = 100 * time.Millisecond
	err := store.Abort(ctx, batch, cause)
	if errors.Is(err, broker.ErrFull) {
		return errors.New("JetStream's storage is full, and the job has no reserve left to note the abort in; make a little room or remove a job, and run this again")
	}
	if !errors.Is(err, broker.ErrAbortUnnoted) {
		return err
	}
	waiting(broker.ErrAbortUnnoted)
	for errors.Is(err, broker.ErrAbortUnnoted) || errors.Is(err, broker.ErrFull) {
		if err = broker.Sleep(ctx, againAfter); err == nil {
			err = store.Abort(ctx, batch, cause)
		}
	}
	if err != nil {
		return fmt.Errorf("%w; run this again, and deploy the job again if it has stopped: %w", broker.ErrAbortUnnoted, err)
	}
	return nil
}

// awaitSummary returns the batch's summary, or nil if that is not to be had soon.
func awaitSummary(ctx context.Context, store broker.Store, batch wire.BatchID) (*wire.Result, error) {
	const every = 100 * time.Millisecond
	leases, err := node.Leases(ctx, store)
	if err != nil {
		return nil, err
	}
	for began := time.Now(); ; {
		done, err := store.Summary(ctx, batch)
		if done != nil || err != nil || len(leases) == 0 || store.Failure != "" || store.WaitsForDisk() || time.Since(began) > patience {
			return done, err
		}
		if err := broker.Sleep(ctx, every); err != nil {
			return nil, err
		}
	}
}
