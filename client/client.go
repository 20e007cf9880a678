// Package client sends records to a deployed Riffle job and reads its results, on a NATS connection
// that stays the caller's. It links no NATS server.
//
// Records are packed into numbered messages, which are sent until NATS has stored them. The job
// counts each once, through lost acknowledgements and server restarts. While the server is away or
// the job's input is full, publishing waits. Results are read once each and in order, from a
// [Position] that can be stored. Results that update are read as a table, or one whole update at a time.
package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/wire"
)

// Errors to test for with [errors.Is].
var (
	// ErrNoJob means that the job is not deployed, or has been removed since it was opened.
	ErrNoJob = broker.ErrNoJob
	// ErrBadRecord means that one record was refused. Later ones can still be published.
	ErrBadRecord = errors.New("cannot publish the record")
	// ErrExpired means that results which were to be read are no longer kept.
	ErrExpired = errors.New("results are no longer kept")
	// ErrNoTable means that a table was asked of a job whose results do not update.
	ErrNoTable = broker.ErrNoTable
	// ErrUpdates means that live rows were asked of a job whose results update. [Table] and [Updates] read those.
	ErrUpdates = errors.New("the job's results are a table that updates")
)

// Job is a deployed job. It is safe for concurrent use. Open it once and keep it: it holds a
// subscription for as long as the connection lasts.
type Job struct {
	store broker.Store
	// service is the connection's name.
	service string
}

// Open finds a deployed job. It neither changes nor closes nc. To outlast any outage, connect with
// [nats.MaxReconnects](-1): once nc is closed, calls fail with [nats.ErrConnectionClosed].
func Open(ctx context.Context, nc *nats.Conn, name string) (*Job, error) {
	return OpenInDomain(ctx, nc, "", name)
}

// OpenInDomain is [Open] for a job in the JetStream of the given domain, such as a hub's when nc
// is connected to a leaf node. With "" it is the JetStream that answers nc by default.
func OpenInDomain(ctx context.Context, nc *nats.Conn, domain, name string) (*Job, error) {
	if err := checkName("a job's name", name); err != nil {
		return nil, err
	}
	conn, err := broker.Adopt(ctx, nc, domain)
	if err != nil {
		return nil, err
	}
	store, err := conn.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return &Job{store: store, service: nc.Opts.Name}, nil
}

func checkName(what, name string) error {
	if !wire.ValidName(name) {
		return fmt.Errorf("%s is %s, and %.80q is not", what, wire.NameRule, name)
	}
	return nil
}
