package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/node"
)

var notInNodeName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// nodeFlags are those of every command that runs tasks.
type nodeFlags struct {
	memory  *memory
	http    string
	verbose bool
}

func addNodeFlags(cmd *cobra.Command, defaultHTTP string) *nodeFlags {
	f := &nodeFlags{memory: addMemory(cmd)}
	cmd.Flags().StringVar(&f.http, "http", defaultHTTP, "the `address` that serves /healthz and /readyz, or off")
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
		MemoryBytes: int64(*f.memory), Log: slog.New(slog.NewTextHandler(os.Stderr, options))}
}

// serveHTTP serves a node's health until the returned function is called.
func (f *nodeFlags) serveHTTP(log *slog.Logger, ready func() bool) (stop func(), err error) {
	if f.http == "off" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", f.http)
	if err != nil {
		return nil, fmt.Errorf("%w; --http names another address, or off", err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready() {
			http.Error(w, "the node cannot reach JetStream", http.StatusServiceUnavailable)
		}
	})
	server, done := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}, make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("HTTP has stopped", "cause", err)
		}
	}()
	log.Info("serving HTTP", "url", "http://"+listener.Addr().String())
	return func() {
		_ = server.Close() // the process is ending
		<-done
	}, nil
}

// await connects, and waits for a server that is down.
func (c *connection) await(ctx context.Context, log *slog.Logger) (*broker.Conn, error) {
	const every = 250 * time.Millisecond
	c.options.Patient, c.log = false, log
	for first := true; ; first = false {
		conn, err := c.connect()
		if !errors.Is(err, broker.ErrUnreachable) {
			return conn, err
		}
		if first {
			log.Warn("waiting for the server", "cause", err)
		}
		if err := broker.Sleep(ctx, every); err != nil {
			return nil, err
		}
	}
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
		stop, err := flags.serveHTTP(n.Log, n.Ready)
		if err != nil {
			return err
		}
		defer stop()
		conn, err := server.await(ctx, n.Log)
		if err != nil {
			return untilStopped(ctx, err)
		}
		defer conn.Close()
		n.Log.Info("connected", "node", n.Name)
		n.Run(ctx, conn)
		return nil
	}
	return cmd
}
