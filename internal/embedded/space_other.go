//go:build !linux && !darwin && !freebsd && !windows

package embedded

import "github.com/nats-io/nats-server/v2/server"

// freeBytes returns the server's own guess.
func freeBytes(string) (int64, error) { return server.JetStreamMaxStoreDefault, nil }
