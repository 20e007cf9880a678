// Package broker is the only package that speaks JetStream.
//
// Whatever a guarantee rests on is read from a stream's leader or written behind a fence. Calls
// time out, and leave it to the caller to try again, unless they say otherwise.
package broker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// OldestServer is the oldest nats-server that is safe: before it, each replica checks a fence for itself.
const OldestServer = "2.12"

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
	InboxPrefix                   string
	// Domain names the JetStream to use, where leaf nodes join several.
	Domain string
	// Name shows in the server's list of connections.
	Name string
	// Patient is for a command that does not start again after an error. Its requests outlast a short outage.
	Patient bool
	// Refused, if it is set, hears of each missing permission, and of credentials that no longer work.
	Refused func(error)
}

// Conn is a connection that comes back by itself. It is safe for concurrent use.
type Conn struct {
	*connState
	patient bool
}

// connState is what a Conn shares with the one that its Patient returns.
type connState struct {
	nc *nats.Conn
	js jetstream.JetStream
	// api is the start of JetStream's subjects. A domain, if there is one, decides it.
	api, domain string
	// connected is when the connection was last made.
	connected  atomic.Pointer[time.Time]
	listing    listing
	violations violations
	pinger     pinger
}

// Connect connects once.
func Connect(o Options) (*Conn, error) {
	c := &Conn{connState: new(connState), patient: o.Patient}
	options := append(c.options(o.Name), nats.PingInterval(pingInterval), nats.MaxPingsOutstanding(3))
	if o.Refused != nil {
		options = append(options, (&refusals{tell: o.Refused, listing: &c.listing, violations: &c.violations}).options()...)
	}
	nc, settings, err := o.dial(options...)
	if err != nil {
		return nil, err
	}
	c.nc = nc
	c.domain = cmp.Or(o.Domain, settings.JSDomain)
	if settings.JSAPIPrefix != "" {
		c.api = strings.TrimSuffix(settings.JSAPIPrefix, ".") + "."
	}
	return c.ready()
}

// ConnectInProcess connects to a server inside the process.
func ConnectInProcess(server nats.InProcessConnProvider, login ...nats.Option) (_ *Conn, err error) {
	c := &Conn{connState: new(connState)}
	if c.nc, err = nats.Connect("", slices.Concat(c.options("riffle"), login, []nats.Option{nats.InProcessServer(server)})...); err != nil {
		return nil, err
	}
	return c.ready()
}

func (c *Conn) options(name string) []nats.Option {
	return []nats.Option{
		nats.Name(name), nats.MaxReconnects(-1), nats.ReconnectWait(reconnectWait), nats.IgnoreAuthErrorAbort(),
		// While the connection is down, a publish fails at once rather than arrive long after.
		nats.ReconnectBufSize(-1),
		nats.ReconnectHandler(func(*nats.Conn) {
			c.connected.Store(new(time.Now()))
			c.pinger.back.Store(new(time.Now()))
		}),
		// Readers find for themselves that they have missed something.
		nats.ErrorHandler(c.violations.hear),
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
	if c.domain != "" {
		if strings.ContainsAny(c.domain, ".*> \t\r\n") {
			return fmt.Errorf("a JetStream domain is one word with no dot or wildcard, such as hub, and %q is not", c.domain)
		}
		c.api = "$JS." + c.domain + ".API."
	}
	c.api = cmp.Or(c.api, jetstream.DefaultAPIPrefix)
	if c.serverIsBefore(OldestServer) {
		return fmt.Errorf("the server is nats-server %s, and Riffle needs %s or later", c.nc.ConnectedServerVersion(), OldestServer)
	}
	const maxPending = 1 << 16
	c.js, err = jetstream.NewWithAPIPrefix(c.nc, c.api, jetstream.WithPublishAsyncTimeout(ackTimeout), jetstream.WithPublishAsyncMaxPending(maxPending))
	return err
}

// serverIsBefore goes by the server that the connection leads to. While there is none, it is true.
func (c *Conn) serverIsBefore(version string) bool {
	return slices.Compare(versionNumbers(c.nc.ConnectedServerVersion()), versionNumbers(version)) < 0
}

func versionNumbers(version string) (numbers []int) {
	release, _, _ := strings.Cut(version, "-")
	for part := range strings.SplitSeq(release, ".") {
		n, _ := strconv.Atoi(part) // what is no number counts as 0
		numbers = append(numbers, n)
	}
	return numbers
}

// Patient returns the same connection, as Options.Patient would have made it.
func (c *Conn) Patient() *Conn { return &Conn{connState: c.connState, patient: true} }

func (c *Conn) impatient() *Conn { return &Conn{connState: c.connState} }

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

func (c *Conn) publish(ctx context.Context, m *nats.Msg, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	return limited(ctx, c, func(ctx context.Context) (*jetstream.PubAck, error) { return c.js.PublishMsg(ctx, m, options...) })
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
