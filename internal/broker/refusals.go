package broker

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// refusedFor is how long reconnects may be refused. A server that has just started may not know its accounts yet.
const refusedFor = 2 * time.Second

var errNoPermission = errors.New("this user has no permission")

var violation = regexp.MustCompile(`for (Publish|Subscription) (?:to|with Reply of) "([^"]*)"`)

// Refusal is the cause with which a command ends its context when Options.Refused is called.
// Work that would outlast a signal has no reason to outlast this.
type Refusal struct{ Cause error }

func (r Refusal) Error() string { return r.Cause.Error() }

// refusals tells of what a server refuses once a connection has been made. The server says so
// apart from any request, which only times out. The library calls its handlers one at a time.
type refusals struct {
	tell       func(error)
	listing    *listing
	violations *violations
	// since is the first refusal of a reconnect since the connection broke.
	since time.Time
}

func (r *refusals) options() []nats.Option {
	return []nats.Option{nats.ErrorHandler(r.operation), nats.ReconnectErrHandler(r.reconnect),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { r.since = time.Time{} })}
}

func (r *refusals) operation(nc *nats.Conn, subscription *nats.Subscription, err error) {
	r.violations.hear(nc, subscription, err)
	if errors.Is(err, nats.ErrPermissionViolation) && !r.listing.excuses(err) {
		r.tell(nameViolation(err))
	}
}

func (r *refusals) reconnect(nc *nats.Conn, err error) {
	switch {
	case isAbsence(err):
	case r.since.IsZero():
		r.since = time.Now()
	case time.Since(r.since) > refusedFor:
		r.tell(connectError(&nc.Opts, err))
	}
}

// limited makes a request with a time-out.
func limited[T any](ctx context.Context, c *Conn, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	before := c.nc.LastError()
	answer, err := request(ctx)
	return answer, c.blameRefusal(before, err)
}

// blameRefusal takes a request's error, and the connection's last from before the request. If the server has refused
// something since, that is taken for a time-out's cause, as a connection with its owner's handlers tells in no other way.
func (c *Conn) blameRefusal(before, err error) error {
	if isTimeout(err) {
		if last := c.nc.LastError(); errors.Is(last, nats.ErrPermissionViolation) && !errors.Is(last, before) {
			return nameViolation(last)
		}
	}
	return err
}

func nameViolation(err error) error {
	switch found := violation.FindStringSubmatch(err.Error()); {
	case found == nil:
		return fmt.Errorf("%w (%w)", errNoPermission, err)
	case found[1] == "Publish":
		return fmt.Errorf("%w to publish to %s", errNoPermission, found[2])
	case strings.HasPrefix(found[2], "_INBOX"):
		return fmt.Errorf("%w to subscribe to %s, where replies come; --inbox-prefix names another start for it", errNoPermission, found[2])
	default:
		return fmt.Errorf("%w to subscribe to %s", errNoPermission, found[2])
	}
}
