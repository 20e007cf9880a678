package broker

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// refusedFor is how long reconnects may be refused. A server that has just started may not know its accounts yet.
const refusedFor = 2 * time.Second

var violation = regexp.MustCompile(`for (Publish|Subscription) (?:to|with Reply of) "([^"]*)"`)

// refusals tells of what a server refuses once a connection has been made. The server says so
// apart from any request, which only times out. The library calls its handlers one at a time.
type refusals struct {
	tell func(error)
	// since is the first refusal of a reconnect since the connection broke.
	since time.Time
}

func (r *refusals) options() []nats.Option {
	return []nats.Option{nats.ErrorHandler(r.operation), nats.ReconnectErrHandler(r.reconnect),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { r.since = time.Time{} })}
}

func (r *refusals) operation(_ *nats.Conn, _ *nats.Subscription, err error) {
	if !errors.Is(err, nats.ErrPermissionViolation) {
		return
	}
	switch found := violation.FindStringSubmatch(err.Error()); {
	case found == nil:
	case found[1] == "Publish":
		err = fmt.Errorf("this user has no permission to publish to %s", found[2])
	case strings.HasPrefix(found[2], "_INBOX"):
		err = fmt.Errorf("this user has no permission to subscribe to %s, where replies come; --inbox-prefix names another start for it", found[2])
	default:
		err = fmt.Errorf("this user has no permission to subscribe to %s", found[2])
	}
	r.tell(err)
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
