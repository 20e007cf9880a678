// Package embedded runs a nats-server inside the process. It stands apart from the broker so that
// a program that only connects does not link a server.
//
// A Durable server sends no byte to any client before all that it has written is on the disk.
package embedded

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/format"
)

// embeddedPayload leaves room for headers and a table's dialect beside the largest record.
const embeddedPayload = format.MaxRecordBytes + 1<<20

// Private is a server with no port, for streams in memory.
type Private struct {
	server *server.Server
	folder string
}

// StartPrivate starts a Private server.
func StartPrivate() (*Private, error) {
	// The server insists on a folder, and puts nothing there that a stream in memory needs.
	folder, err := os.MkdirTemp("", "riffle-*")
	if err != nil {
		return nil, err
	}
	// Senders' quotas bound the frames. The server's own bound would follow --memory, and fail one large commit.
	const memoryBytes = 1 << 50
	s, err := start(&server.Options{StoreDir: folder, JetStreamMaxMemory: memoryBytes}, &serverLog{log: slog.New(slog.DiscardHandler)})
	return &Private{s, folder}, errors.Join(err, os.RemoveAll(folder))
}

// Connect connects within the process.
func (p *Private) Connect() (*broker.Conn, error) { return broker.ConnectInProcess(p.server) }

// Stop stops the server.
func (p *Private) Stop() error {
	// Otherwise Shutdown gives consumers 50 ms to hear of it, which is most of a small run.
	_ = p.server.DisableJetStream() // Shutdown does it in any case
	shutDown(p.server)
	return os.RemoveAll(p.folder)
}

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
