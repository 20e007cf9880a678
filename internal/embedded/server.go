// Package embedded runs a nats-server inside the process. It stands apart from the broker so that
// a program that only connects does not link a server.
//
// A Durable server sends no byte to any client before all that it has written is on the disk.
package embedded

import (
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/riffle/riffle/internal/format"
)

// embeddedPayload leaves room for headers and a table's dialect beside the largest record.
const embeddedPayload = format.MaxRecordBytes + 1<<20

// start starts a server that only connections within the process can reach.
func start(o *server.Options, log *serverLog) (*server.Server, error) {
	o.JetStream, o.DontListen, o.NoSigs, o.DisableJetStreamBanner, o.MaxPayload = true, true, true, true, embeddedPayload
	s, err := server.NewServer(o)
	if err != nil {
		return nil, err
	}
	// That a stream is full is said only at the level of debugging.
	s.SetLogger(log, log.refused != nil, false)
	// Start returns once the streams are recovered, or could not be.
	s.Start()
	if cause := log.fatal.Load(); cause != nil {
		shutDown(s)
		return nil, fmt.Errorf("cannot start the server: %s", *cause)
	}
	if !s.ReadyForConnections(time.Minute) {
		shutDown(s)
		return nil, errors.New("the server did not start")
	}
	return s, nil
}

func shutDown(s *server.Server) {
	s.Shutdown()
	s.WaitForShutdown()
}

// shutDownWithin reports whether the server has stopped in time. One that has not still has its files.
func shutDownWithin(s *server.Server, limit time.Duration) bool {
	stopped := make(chan struct{})
	go func() {
		shutDown(s)
		close(stopped)
	}()
	select {
	case <-stopped:
		return true
	case <-time.After(limit):
		return false
	}
}
