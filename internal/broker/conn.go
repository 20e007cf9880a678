// Package broker is the only package that speaks JetStream.
//
// Whatever a guarantee rests on is read from a stream's leader or written behind a fence. Calls
// time out, and leave it to the caller to try again, unless they say otherwise.
package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/natscontext"
)

// OldestServer is the oldest nats-server that Riffle has been tested with.
const OldestServer = "2.15.3"

const (
	requestTimeout = 5 * time.Second
	ackTimeout     = 10 * time.Second
	reconnectWait  = 250 * time.Millisecond
	// pingInterval finds a server that has frozen, within three of it.
	pingInterval = 2 * time.Second
)

// Options say how to reach a server. They are the nats tool's flags, and override its context.
type Options struct {
	Server, Context               string
	User, Password, Token         string
	Creds, NKey                   string
	TLSCert, TLSKey, TLSAuthority string
	// Name shows in the server's list of connections.
	Name string
	// Patient is for a command that does not start again after an error. Its requests outlast a short outage.
	Patient bool
}

// Conn is a connection that comes back by itself. It is safe for concurrent use.
type Conn struct {
	nc *nats.Conn
	js jetstream.JetStream
	// api is the start of JetStream's subjects.
	api     string
	patient bool
	// connected is when the connection was last made.
	connected atomic.Pointer[time.Time]
}

// ErrUnreachable is in the error of a Connect that may succeed later.
var ErrUnreachable = errors.New("no NATS server answers")

// Connect connects once.
func Connect(o Options) (*Conn, error) {
	c := &Conn{patient: o.Patient}
	options, err := o.credentials()
	if err != nil {
		return nil, err
	}
	options = append(options, c.options(o.Name)...)
	options = append(options, nats.PingInterval(pingInterval), nats.MaxPingsOutstanding(3))
	var settings natscontext.Settings
	if o.Server != "" && o.Context == "" {
		c.nc, err = nats.Connect(o.Server, options...)
	} else {
		if o.Server != "" {
			options = append(options, func(all *nats.Options) error {
				all.Url, all.Servers = "", strings.Split(o.Server, ",")
				return nil
			})
		}
		c.nc, settings, err = natscontext.Connect(o.Context, options...)
	}
	if err != nil {
		return nil, connectError(cmp.Or(o.Server, settings.URL, nats.DefaultURL), err)
	}
	if settings.JSDomain != "" {
		c.api = "$JS." + settings.JSDomain + ".API."
	} else if settings.JSAPIPrefix != "" {
		c.api = strings.TrimSuffix(settings.JSAPIPrefix, ".") + "."
	}
	return c.ready()
}

// ConnectInProcess connects to a server inside the process.
func ConnectInProcess(server nats.InProcessConnProvider) (_ *Conn, err error) {
	c := new(Conn)
	if c.nc, err = nats.Connect("", append(c.options("riffle"), nats.InProcessServer(server))...); err != nil {
		return nil, err
	}
	return c.ready()
}

func connectError(servers string, err error) error {
	var shown []string
	for server := range strings.SplitSeq(servers, ",") {
		shown = append(shown, server[strings.LastIndexByte(server, '@')+1:])
	}
	where := strings.Join(shown, ", ")
	if _, malformed := errors.AsType[*url.Error](err); malformed {
		// The library's message repeats the address, with any password in it.
		return fmt.Errorf("%s is not the address of a server, such as nats://127.0.0.1:4222", where)
	}
	if timeout, ok := errors.AsType[interface {
		error
		Timeout() bool
	}](err); errors.Is(err, nats.ErrNoServers) || ok && timeout.Timeout() || strings.Contains(err.Error(), "dial tcp") || strings.HasSuffix(err.Error(), "EOF") {
		return fmt.Errorf("%w at %s; `riffle serve` starts one, and --server names another", ErrUnreachable, where)
	}
	return fmt.Errorf("cannot connect to %s: %w", where, err)
}

func (o *Options) credentials() (options []nats.Option, err error) {
	switch {
	case o.Token != "":
		options = append(options, nats.Token(o.Token))
	case o.User != "" && o.Password == "":
		options = append(options, nats.Token(o.User))
	case o.User != "":
		options = append(options, nats.UserInfo(o.User, o.Password))
	}
	if o.Creds != "" {
		options = append(options, nats.UserCredentials(o.Creds))
	}
	if o.NKey != "" {
		option, err := nats.NkeyOptionFromSeed(o.NKey)
		if err != nil {
			return nil, fmt.Errorf("--nkey: %w", err)
		}
		options = append(options, option)
	}
	if o.TLSCert != "" || o.TLSKey != "" {
		options = append(options, nats.ClientCert(o.TLSCert, o.TLSKey))
	}
	if o.TLSAuthority != "" {
		options = append(options, nats.RootCAs(o.TLSAuthority))
	}
	return options, nil
}

func (c *Conn) options(name string) []nats.Option {
	return []nats.Option{
		nats.Name(name), nats.MaxReconnects(-1), nats.ReconnectWait(reconnectWait), nats.IgnoreAuthErrorAbort(),
		// While the connection is down, a publish fails at once rather than arrive long after.
		nats.ReconnectBufSize(-1),
		nats.ReconnectHandler(func(*nats.Conn) { c.connected.Store(new(time.Now())) }),
		// Readers find for themselves that they have missed something.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}
}

func (c *Conn) ready() (*Conn, error) {
	if err := c.setUp(); err != nil {
		c.nc.Close()
		return nil, err
	}
	return c, nil
}

func (c *Conn) setUp() (err error) {
	c.connected.Store(new(time.Now()))
	c.api = cmp.Or(c.api, jetstream.DefaultAPIPrefix)
	if version := c.nc.ConnectedServerVersion(); slices.Compare(versionNumbers(version), versionNumbers(OldestServer)) < 0 {
		return fmt.Errorf("the server is nats-server %s, and Riffle needs %s or later", version, OldestServer)
	}
	const maxPending = 1 << 16
	c.js, err = jetstream.NewWithAPIPrefix(c.nc, c.api, jetstream.WithPublishAsyncTimeout(ackTimeout), jetstream.WithPublishAsyncMaxPending(maxPending))
	return err
}

func versionNumbers(version string) (numbers []int) {
	release, _, _ := strings.Cut(version, "-")
	for part := range strings.SplitSeq(release, ".") {
		n, _ := strconv.Atoi(part) // what is no number counts as 0
		numbers = append(numbers, n)
	}
	return numbers
}

// Close closes the connection.
func (c *Conn) Close() { c.nc.Close() }

// ConnectedFor returns how long the connection has been up without a break.
func (c *Conn) ConnectedFor() time.Duration {
	if !c.nc.IsConnected() {
		return 0
	}
	return time.Since(*c.connected.Load())
}

// MaxPayload returns the size of the largest message, with its headers.
func (c *Conn) MaxPayload() int { return int(c.nc.MaxPayload()) }

// clustered reports whether the server is one of several.
func (c *Conn) clustered() bool { return c.nc.ConnectedClusterName() != "" }

func (c *Conn) publish(ctx context.Context, m *nats.Msg, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return c.js.PublishMsg(ctx, m, options...)
}

// Sleep waits, and returns the context's error if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
