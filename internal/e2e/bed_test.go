//go:build unix

package e2e

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/format"
)

// bed is a folder and some servers, for commands to run in and against.
type bed struct {
	t       testing.TB
	dir     string
	servers []*process
	// addresses are where the servers take clients.
	addresses []string
	// nc and js are a plain client's.
	nc *nats.Conn
	js jetstream.JetStream
}

// newBed starts `riffle serve` with no nodes.
func newBed(t testing.TB) *bed {
	t.Helper()
	return newServeBed(t, "--no-nodes")
}

// newServeBed starts `riffle serve` with the given arguments. With -nats, and no --data, it uses a
// nats-server of that version, which starts, pauses and ends with it as an embedded one would.
func newServeBed(t testing.TB, args ...string) *bed {
	t.Helper()
	if *natsVersion == "" || slices.Contains(args, "--data") {
		return newEmbeddedBed(t, args...)
	}
	b := &bed{t: t, dir: t.TempDir(), addresses: []string{freeAddress(t)}}
	config := fmt.Sprintf("listen: %q\nmax_payload: %d\njetstream {store_dir: riffle-data}\n", b.addresses[0], format.MaxRecordBytes+1<<20)
	serve := b.command("riffle", append([]string{"serve", "--http", "off", "--server", urlOf(b.addresses...)}, args...)...)
	serve.sidecar = b.natsServer(b.write("server.conf", config))
	b.servers = []*process{serve.start()}
	serve.says("msg=ready")
	return b.connect()
}

// newEmbeddedBed starts `riffle serve` with its embedded server, whatever -nats says.
func newEmbeddedBed(t testing.TB, args ...string) *bed {
	t.Helper()
	b := &bed{t: t, dir: t.TempDir(), addresses: []string{freeAddress(t)}}
	b.servers = []*process{b.start("riffle", append([]string{"serve", "--http", "off", "--listen", b.addresses[0]}, args...)...)}
	b.servers[0].says("msg=ready")
	return b.connect()
}

// newNATSBed starts one nats-server or a cluster of them.
func newNATSBed(t testing.TB, servers int) *bed {
	t.Helper()
	return newRoutedBed(t, servers, func(_, _ int, address string) string { return address })
}

// newRoutedBed is newNATSBed where one server reaches another only at the address that via gives for its own.
func newRoutedBed(t testing.TB, servers int, via func(from, to int, address string) string) *bed {
	t.Helper()
	b := &bed{t: t, dir: t.TempDir()}
	var routes []string
	for range servers {
		b.addresses, routes = append(b.addresses, freeAddress(t)), append(routes, freeAddress(t))
	}
	b.setStorageLimit(-1)
	for i, address := range b.addresses {
		config := fmt.Sprintf("server_name: s%d\nlisten: %q\njetstream {store_dir: s%[1]d}\ninclude account.conf\n", i, address)
		if servers > 1 {
			ways := slices.Clone(routes)
			for to := range ways {
				if to != i {
					ways[to] = via(i, to, routes[to])
				}
			}
			// Clients and servers keep to the addresses that they were given, which may be a proxy's.
			config += fmt.Sprintf("cluster {name: test, listen: %q, no_advertise: true, advertise: %q, routes: [\"nats://%s\"]}\n",
				routes[i], deadEnd(t), strings.Join(ways, `", "nats://`))
		}
		b.servers = append(b.servers, b.natsServer(b.write(fmt.Sprintf("s%d.conf", i), config)).start())
	}
	for _, s := range b.servers {
		s.says("Server is ready")
	}
	return b.connect()
}

// natsServer returns a nats-server of the version under test, not yet started, given its configuration file.
func (b *bed) natsServer(config string) *process {
	return &process{t: b.t, dir: b.dir, args: []string{filepath.Join(os.Getenv(binVariable), "nats-server"), "-c", config}}
}

// setStorageLimit takes effect when the servers next start. It limits the account, not the servers:
// a cluster that reaches its servers' limit elects no leaders, so that nothing can be deleted.
func (b *bed) setStorageLimit(bytes int) {
	b.write("account.conf", fmt.Sprintf("accounts {TEST {jetstream {max_file: %d}, users: [{user: test}]}}\nno_auth_user: test\n", bytes))
}

// portsGiven makes sure that no two tests get one port.
var portsGiven atomic.Int32

// freeAddress keeps below the ports that the system gives to connections, one of which could take it before its server does.
func freeAddress(t testing.TB) string {
	t.Helper()
	const first, count = 10_000, 20_000
	for range count {
		// Two runs at once start far apart.
		address := fmt.Sprint("127.0.0.1:", first+(os.Getpid()%10*count/10+int(portsGiven.Add(1)))%count)
		if listener, err := net.Listen("tcp", address); err == nil {
			_ = listener.Close() // it was only a try
			return address
		}
	}
	t.Fatal("no port is free")
	return ""
}

// deadEnd returns an address that closes each connection.
func deadEnd(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var closing sync.WaitGroup
	closing.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		closing.Wait()
	})
	return listener.Addr().String()
}

func urlOf(addresses ...string) string { return "nats://" + strings.Join(addresses, ",nats://") }

func (b *bed) connect() *bed {
	b.t.Helper()
	var err error
	b.nc, err = nats.Connect(urlOf(b.addresses...), nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond),
		nats.PingInterval(time.Second), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	b.check(err)
	b.t.Cleanup(b.nc.Close)
	b.js, err = jetstream.New(b.nc)
	b.check(err)
	b.reconnected()
	return b
}

// reconnected waits until the plain client can make streams on all servers.
func (b *bed) reconnected() {
	b.t.Helper()
	eventually(b.t, "JetStream is ready", func() bool {
		ctx, cancel := context.WithTimeout(b.t.Context(), time.Second)
		defer cancel()
		_, err := b.js.CreateStream(ctx, jetstream.StreamConfig{Name: "probe", Replicas: len(b.addresses), Storage: jetstream.MemoryStorage})
		return err == nil && b.js.DeleteStream(ctx, "probe") == nil
	})
}

func (b *bed) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// write makes a file in the bed's folder, and returns its path.
func (b *bed) write(name, text string) string {
	b.t.Helper()
	path := filepath.Join(b.dir, name)
	b.check(os.WriteFile(path, []byte(text), 0o666))
	return path
}

func (b *bed) read(name string) string {
	b.t.Helper()
	text, err := os.ReadFile(filepath.Join(b.dir, name))
	b.check(err)
	return string(text)
}

// command returns one of Riffle's commands, not yet started, which finds the servers by itself.
func (b *bed) command(name string, args ...string) *process {
	return &process{t: b.t, dir: b.dir, args: append([]string{filepath.Join(os.Getenv(binVariable), name)}, args...),
		env: []string{"NATS_URL=" + urlOf(b.addresses...), "HOME=" + b.dir, "TMPDIR=" + b.dir}}
}

func (b *bed) start(name string, args ...string) *process {
	b.t.Helper()
	return b.command(name, args...).start()
}

// piped starts a command, and returns its standard input.
func (b *bed) piped(name string, args ...string) (*process, *os.File) {
	b.t.Helper()
	r, w, err := os.Pipe()
	b.check(err)
	b.t.Cleanup(func() { _ = w.Close() })
	p := b.command(name, args...)
	p.stdin = r
	p.start()
	b.check(r.Close())
	return p, w
}

func (b *bed) feed(in *os.File, text string) {
	b.t.Helper()
	_, err := in.WriteString(text)
	b.check(err)
}

// run returns the standard output of a command that must succeed.
func (b *bed) run(name string, args ...string) string {
	b.t.Helper()
	return b.start(name, args...).exits(0)
}

// deploy writes NAME.yaml and deploys it.
func (b *bed) deploy(name, job string) {
	b.t.Helper()
	b.run("riffle", "deploy", b.write(name+".yaml", job))
}

// nodes starts mapnodes and reducenodes.
func (b *bed) nodes(each int) (maps, reduces []*process) {
	b.t.Helper()
	for range each {
		maps, reduces = append(maps, b.start("mapnode", "-v")), append(reduces, b.start("reducenode", "-v"))
	}
	return maps, reduces
}
