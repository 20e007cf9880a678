// Package dashboard is what a node serves over HTTP: its health, metrics, and a page for people.
//
// No request changes anything. The page loads nothing from elsewhere, and users' text stays text.
// However many ask, the jobs are looked at twice a second at most, and not at all while none does.
package dashboard

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/status"
)

const (
	freshFor = 500 * time.Millisecond
	// lookTimeout is within the ten seconds that Prometheus waits by default.
	lookTimeout = 8 * time.Second
)

// Options say what a Site serves, and to whom.
type Options struct {
	Version string
	Ready   func() bool
	// Page adds the dashboard, which shows records, to the metrics and the probes.
	Page bool
	// Hosts are the names that requests may use, besides localhost and IP addresses.
	Hosts []string
	// Loopback is set if only this machine can connect.
	Loopback bool
}

// Site is a node's HTTP handler.
type Site struct {
	http.Handler
	options Options
	tails   tails

	mu       sync.Mutex
	conn     *broker.Conn
	observer *status.Observer
	last     look
}

// look is all jobs at one time.
type look struct {
	at   time.Time
	conn *broker.Conn
	jobs []*status.Job
	err  error
}

// New returns a site that knows of no job until Observe is called.
func New(o Options) *Site {
	s, routes := &Site{options: o, tails: tails{jobs: map[string]latest{}}}, http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !o.Ready() {
			http.Error(w, "the node cannot reach JetStream", http.StatusServiceUnavailable)
		}
	})
	// Off loopback, Prometheus comes by whatever name it has discovered.
	metrics := s.metrics()
	if o.Loopback {
		metrics = s.checkHost(metrics)
	}
	routes.Handle("GET /metrics", metrics)
	if o.Page {
		routes.Handle("GET /", s.checkHost(s.page()))
	}
	s.Handler = routes
	return s
}

// Observe gives the site its server.
func (s *Site) Observe(conn *broker.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conn, s.observer, s.last = conn, status.NewObserver(conn), look{}
}

// look is shared by all requests, so none of them can cancel it.
func (s *Site) look() look {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.last.at) < freshFor {
		return s.last
	}
	now := look{conn: s.conn, err: errors.New("the NATS server is away")}
	if s.conn != nil && s.conn.ConnectedFor() > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), lookTimeout)
		defer cancel()
		now.jobs, now.err = s.observer.All(ctx)
	}
	now.at = time.Now()
	s.last = now
	return now
}

// checkHost keeps out a page from elsewhere whose name has been pointed at this machine.
func (s *Site) checkHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, _ := net.SplitHostPort(r.Host) // it fails if there is no port
		host = strings.Trim(cmp.Or(host, r.Host), "[].")
		is := func(name string) bool { return strings.EqualFold(name, host) }
		if _, err := netip.ParseAddr(host); err != nil && !is("localhost") && !slices.ContainsFunc(s.options.Hosts, is) {
			http.Error(w, "this server answers to localhost and to IP addresses; --http-host allows another name", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
