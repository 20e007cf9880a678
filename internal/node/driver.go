package node

import (
	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/machine"
	"github.com/riffle/riffle/internal/natslog"
	"github.com/riffle/riffle/internal/task"
)

// NewDriver returns a driver of a deployed job. One that only reads or seals lanes needs no memory or limits in job.
func NewDriver(conn *broker.Conn, job *task.Job) *driver.Driver {
	return driver.New(job, natslog.New(conn, job), machine.Clock{})
}
