package broker

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"
)

// draft is a deployment that does not run yet.
type draft struct {
	Store
	// shared names the streams that it has created on users' subjects.
	shared []string
}

// addShared creates a stream on users' subjects, within the account's limits.
func (d *draft) addShared(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	d.shared = append(d.shared, config.Name)
	return d.js.CreateStream(ctx, config)
}
