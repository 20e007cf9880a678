package node

import (
	"context"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/machine"
	"github.com/riffle/riffle/internal/natslog"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// NewDriver returns a driver of a deployed job. One that only reads or seals lanes needs no memory or limits in job.
func NewDriver(conn *broker.Conn, job *task.Job) *driver.Driver {
	return driver.New(job, natslog.New(conn, job), machine.Clock{})
}

// HasHeard reports whether a job has any trace of a batch, short of its summary.
func HasHeard(ctx context.Context, job *task.Job, store broker.Store, batch wire.BatchID) (bool, error) {
	return NewDriver(store.Conn, job).HasHeard(ctx, batch)
}
