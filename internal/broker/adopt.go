package broker

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go"
)

// Adopt works on a connection that stays its owner's, with the owner's options. It waits until
// that is connected. The JetStream domain may be "".
func Adopt(ctx context.Context, nc *nats.Conn, domain string) (*Conn, error) {
	for !nc.IsConnected() {
		if nc.IsClosed() {
			return nil, nats.ErrConnectionClosed
		}
		if err := Sleep(ctx, retryWait); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrAway, err)
		}
	}
	c := &Conn{connState: &connState{nc: nc, domain: domain}, patient: true}
	return c, c.setUp()
}
