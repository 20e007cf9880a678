// Package embedded runs a nats-server inside the process. It stands apart from the broker so that
// a program that only connects does not link a server.
package embedded

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/format"
)

// embeddedPayload leaves room for headers and a table's dialect beside the largest record.
const embeddedPayload = format.MaxRecordBytes + 1<<20

// Server is an embedded nats-server.
type Server struct {
	server  *server.Server
	release func() error
	private bool
	login   Login
}

// StartPrivate starts a server with no port, for streams in memory.
func StartPrivate() (*Server, error) {
	// The server insists on a folder, and puts nothing there that a stream in memory needs.
	folder, err := os.MkdirTemp("", "riffle-*")
	if err != nil {
		return nil, err
	}
	remove := func() error { return os.RemoveAll(folder) }
	// Senders' quotas bound the frames. The server's own bound would follow --memory, and fail one large commit.
	const memoryBytes = 1 << 50
	s, err := start(&server.Options{DontListen: true, StoreDir: folder, JetStreamMaxMemory: memoryBytes}, slog.New(slog.DiscardHandler), remove)
	if err == nil {
		err = remove()
	}
	return s, err
}

// Login is what a server asks of its clients: a user and a password, a token, or nothing.
type Login struct{ User, Password, Token string }

// StartDurable starts a server that listens on an address and keeps its streams in a folder,
// which it locks. Port 0 picks a free one.
func StartDurable(address, folder string, login Login, log *slog.Logger) (*Server, error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, fmt.Errorf("%q is not a port", portText)
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(folder, "riffle.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", folder, err)
	} else if !locked {
		return nil, fmt.Errorf("another server is using the data folder %s; stop it, or give --data another", folder)
	}
	options := &server.Options{Host: host, Port: int(port), StoreDir: folder, SyncAlways: true,
		Username: login.User, Password: login.Password, Authorization: login.Token}
	if port == 0 {
		options.Port = server.RANDOM_PORT
	}
	return start(options, log, lock.Unlock)
}

func start(o *server.Options, log *slog.Logger, release func() error) (*Server, error) {
	o.JetStream, o.NoSigs, o.DisableJetStreamBanner, o.MaxPayload = true, true, true, embeddedPayload
	embedded, err := server.NewServer(o)
	if err != nil {
		return nil, errors.Join(err, release())
	}
	s, logger := &Server{embedded, release, o.DontListen, Login{o.Username, o.Password, o.Authorization}}, &serverLog{log: log}
	embedded.SetLogger(logger, false, false)
	// Start returns once the streams are recovered and the port is open, or could not be.
	embedded.Start()
	if cause := logger.fatal.Load(); cause != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the server: %s", *cause), s.Stop())
	}
	if !embedded.ReadyForConnections(time.Minute) {
		return nil, errors.Join(errors.New("the server did not start"), s.Stop())
	}
	return s, nil
}

// URL returns where the server listens.
func (s *Server) URL() string { return s.server.ClientURL() }

// Connect connects within the process.
func (s *Server) Connect() (*broker.Conn, error) {
	return broker.ConnectInProcess(s.server, nats.UserInfo(s.login.User, s.login.Password), nats.Token(s.login.Token))
}

// Stop stops the server, and gives up its folder.
func (s *Server) Stop() error {
	if s.private {
		// Otherwise Shutdown gives consumers 50 ms to hear of it, which is most of a small run.
		_ = s.server.DisableJetStream() // Shutdown does it in any case
	}
	s.server.Shutdown()
	s.server.WaitForShutdown()
	return s.release()
}

// serverLog passes on the server's warnings, and keeps a fatal error from ending the process.
type serverLog struct {
	log   *slog.Logger
	fatal atomic.Pointer[string]
}

func (l *serverLog) Noticef(string, ...any) {}
func (l *serverLog) Debugf(string, ...any)  {}
func (l *serverLog) Tracef(string, ...any)  {}

func (l *serverLog) Warnf(format string, v ...any) {
	// These two are advice on a configuration file, which this server does not have.
	if !strings.HasPrefix(format, "Maximum payloads over") && !strings.HasPrefix(format, "Plaintext passwords detected") {
		l.log.Warn("nats-server", "says", fmt.Sprintf(format, v...))
	}
}

func (l *serverLog) Errorf(format string, v ...any) {
	l.log.Error("nats-server", "says", fmt.Sprintf(format, v...))
}

func (l *serverLog) Fatalf(format string, v ...any) {
	l.fatal.CompareAndSwap(nil, new(fmt.Sprintf(format, v...)))
}
