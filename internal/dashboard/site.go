// Package dashboard is what a node serves over HTTP: its health, metrics, and a page for people.
//
// No request changes anything. The page loads nothing from elsewhere, and users' text stays text.
// However many ask, the jobs are looked at twice a second at most, and not at all while none does.
package dashboard

import (
	"cmp"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/dashboard/results"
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
	looker
	results *results.Reader
	// downloads has a value for each that runs.
	downloads chan struct{}
}

// New returns a site that knows of no job until Observe is called.
func New(o Options) *Site {
	s, routes := &Site{options: o, results: results.NewReader(), downloads: make(chan struct{}, maxDownloads)}, http.NewServeMux()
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

// close ends all that the site does with its server.
func (s *Site) close() {
	s.looker.close()
	s.results.Close()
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
