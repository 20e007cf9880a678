package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dashboard"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/node"
	"github.com/riffle/riffle/internal/output"
)

var notInNodeName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// nodeFlags are those of every command that runs tasks.
type nodeFlags struct {
	memory *memory
	http   string
	hosts  []string
	// page is set for the command that serves the dashboard.
	page    bool
	verbose bool
	logs    logFormat
}

// logFormat is the flag --log-format.
type logFormat string

func (l *logFormat) String() string { return string(*l) }
func (l *logFormat) Type() string   { return "format" }

func (l *logFormat) Set(s string) error {
	if s != "text" && s != "json" {
		return errors.New("the formats are text and json")
	}
	*l = logFormat(s)
	return nil
}

func (l *logFormat) handler(options *slog.HandlerOptions) slog.Handler {
	stderr := output.Harmless(os.Stderr)
	if *l == "json" {
		return slog.NewJSONHandler(stderr, options)
	}
	return slog.NewTextHandler(stderr, options)
}

// addNodeFlags gives the dashboard to the command that serves HTTP by default.
func addNodeFlags(cmd *cobra.Command, defaultHTTP string) *nodeFlags {
	f := &nodeFlags{memory: addMemory(cmd)}
	f.page, f.logs = defaultHTTP != "off", "text"
	routes := "/metrics, /healthz and /readyz"
	if f.page {
		routes = "the dashboard, " + routes
	}
	cmd.Flags().StringVar(&f.http, "http", defaultHTTP, "the `address` that serves "+routes+", or off")
	cmd.Flags().StringSliceVar(&f.hosts, "http-host", nil, "the `names` that HTTP requests may use, besides localhost and IP addresses")
	cmd.Flags().Var(&f.logs, "log-format", "text or json")
	cmd.Flags().BoolVarP(&f.verbose, "verbose", "v", false, "also log each task that is taken or started again")
	return f
}

func (f *nodeFlags) node(maps, reduces bool, own extension.Set) *node.Node {
	options := new(slog.HandlerOptions)
	if f.verbose {
		options.Level = slog.LevelDebug
	}
	host, _ := os.Hostname() // the name is only for people
	return &node.Node{Name: fmt.Sprintf("%s-%d", notInNodeName.ReplaceAllString(host, "-"), os.Getpid()), Maps: maps, Reduces: reduces, Extensions: own,
		MemoryBytes: int64(*f.memory), Log: slog.New(f.logs.handler(options))}
}

// serveHTTP serves the node's site until stop is called.
func (f *nodeFlags) serveHTTP(log *slog.Logger, ready func() bool) (site *dashboard.Site, stop func(), err error) {
	options := dashboard.Options{Version: version(), Ready: ready, Page: f.page}
	if f.http == "off" {
		return dashboard.New(options), func() {}, nil
	}
	host, _, err := net.SplitHostPort(f.http)
	if err != nil {
		return nil, nil, usageErrorf("--http takes a host and a port, such as 127.0.0.1:8040, or off, and %q is neither", f.http)
	}
	options.Hosts = slices.Concat(f.hosts, strings.Fields(host))
	if site, stop, err = dashboard.Serve(f.http, options, log); err != nil {
		return nil, nil, fmt.Errorf("%w; --http names another address, or off", err)
	}
	return site, stop, nil
}

// await connects, and waits for a server that is down.
func (c *connection) await(ctx context.Context, log *slog.Logger) (*broker.Conn, error) {
	c.options.Patient, c.log = false, log
	return broker.Await(ctx, c.settings(), func(cause error) { log.Warn("waiting for the server", "cause", cause) })
}

// untilStopped returns nil for a command that a signal has stopped, as that is how it is meant to end.
func untilStopped(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}

func nodeCommand(name, short string, maps bool, own extension.Set) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs,
		Long: short + ", until stopped.\nSeveral nodes share the tasks. On SIGTERM a node hands its tasks over."}
	server, flags := addConnection(cmd), addNodeFlags(cmd, "off")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		flags.memory.tuneCollector()
		ctx, n := cmd.Context(), flags.node(maps, !maps, own)
		site, stop, err := flags.serveHTTP(n.Log, n.Ready)
		if err != nil {
			return err
		}
		defer stop()
		conn, err := server.await(ctx, n.Log)
		if err != nil {
			return untilStopped(ctx, err)
		}
		defer conn.Close()
		site.Observe(conn)
		n.Log.Info("connected", "node", n.Name)
		n.Run(ctx, conn)
		return nil
	}
	return cmd
}
