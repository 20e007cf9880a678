package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/riffle/riffle/internal/broker"
)

// acceptPause is how long the listener rests after an error, such as too many open files.
const acceptPause = 100 * time.Millisecond

// Login is what a server asks of its clients: a user and a password, a token, or nothing.
type Login struct{ User, Password, Token string }

// Durable is a server that listens on an address and keeps its streams in a folder. It starts
// again in place when only that lets it store messages again, as after a full disk.
type Durable struct {
	options  server.Options
	log      *slog.Logger
	lock     *flock.Flock
	listener net.Listener
	drops    *dropDetector
	// alarm wakes the supervisor.
	alarm chan struct{}

	stop       context.CancelFunc
	goroutines sync.WaitGroup

	// mu is held through a restart, so that new clients wait for it.
	mu sync.Mutex
	// current is nil while the server is down.
	current *instance
}

// StartDurable starts a Durable server, and locks its folder. Port 0 picks a free one.
func StartDurable(address, folder string, login Login, log *slog.Logger) (*Durable, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, fmt.Errorf("%q is not a port", port)
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	d := &Durable{log: log, lock: flock.New(filepath.Join(folder, "riffle.lock")), drops: newDropDetector(), alarm: make(chan struct{}, 1)}
	if locked, err := d.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", folder, err)
	} else if !locked {
		return nil, fmt.Errorf("another server is using the data folder %s; stop it, or give --data another", folder)
	}
	if d.listener, err = net.Listen("tcp", address); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the server: %w", err), d.lock.Unlock())
	}
	d.options = server.Options{Host: host, Port: d.listener.Addr().(*net.TCPAddr).Port, StoreDir: folder,
		Username: login.User, Password: login.Password, Authorization: login.Token}
	ctx, stop := context.WithCancel(context.Background())
	d.stop = stop
	if err := d.restart(nil); err != nil {
		return nil, errors.Join(err, d.Stop())
	}
	conn, err := d.Connect()
	if err != nil {
		return nil, errors.Join(err, d.Stop())
	}
	notes, err := conn.NoteRequests()
	if err != nil {
		conn.Close()
		return nil, errors.Join(err, d.Stop())
	}
	d.goroutines.Go(func() { d.accept(ctx) })
	d.goroutines.Go(func() {
		defer conn.Close()
		(&supervisor{Durable: d, jobs: newReporter(conn, log), notes: notes}).run(ctx)
	})
	return d, nil
}

// URL returns where the server listens.
func (d *Durable) URL() string {
	return "nats://" + net.JoinHostPort(cmp.Or(d.options.Host, server.DEFAULT_HOST), strconv.Itoa(d.options.Port))
}

// Connect connects within the process.
func (d *Durable) Connect() (*broker.Conn, error) { return d.connectTo(d) }

func (d *Durable) connectTo(server nats.InProcessConnProvider) (*broker.Conn, error) {
	return broker.ConnectInProcess(server, nats.UserInfo(d.options.Username, d.options.Password), nats.Token(d.options.Authorization))
}

// InProcessConn is for nats.go, which calls it to connect and to reconnect.
func (d *Durable) InProcessConn() (net.Conn, error) {
	near, far := net.Pipe()
	d.take(far)
	return near, nil
}

// Stop stops the server, and gives up its folder.
func (d *Durable) Stop() error {
	d.stop()
	err := d.listener.Close()
	d.goroutines.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	return errors.Join(err, d.stopInstance(), d.lock.Unlock())
}

func (d *Durable) accept(ctx context.Context) {
	for {
		client, err := d.listener.Accept()
		if err == nil {
			d.take(client)
			continue
		}
		if broker.Sleep(ctx, acceptPause) != nil {
			return
		}
		d.log.Warn("cannot accept a connection", "cause", err)
	}
}

func (d *Durable) take(client net.Conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.current == nil {
		_ = client.Close() // the client tries again
		return
	}
	d.current.take(client)
}

// restart stops the server if it is up, and starts one that refuses messages if a cause for that is given.
func (d *Durable) restart(refusing error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stopForRestart()
	return d.startInstance(refusing)
}

// stopForRestart needs d.mu.
func (d *Durable) stopForRestart() {
	switch err := d.stopInstance(); {
	case errors.Is(err, errLockedUp):
		// No other server may have the folder while that one lives. To the streams and the jobs this is a crash like any other.
		d.log.Error("serve starts anew", "cause", err)
		d.log.Error("cannot start anew", "cause", execAgain())
		os.Exit(1)
	case err != nil:
		d.log.Error("the server did not stop cleanly", "cause", err)
	}
}

// execAgain replaces the process with a new run of its command, and returns only if it cannot.
func execAgain() error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	return syscall.Exec(program, os.Args, os.Environ())
}

// startInstance needs d.mu.
func (d *Durable) startInstance(refusing error) (err error) {
	d.current, err = d.newInstance(refusing)
	if err == nil {
		d.options.JetStreamMaxStore = d.current.limit
	}
	return err
}

// stopInstance needs d.mu.
func (d *Durable) stopInstance() error {
	in := d.current
	if in == nil {
		return nil
	}
	d.current = nil
	return in.stop()
}
