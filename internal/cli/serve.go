package cli

import (
	"errors"
	"net"
	"net/netip"

	"github.com/spf13/cobra"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/embedded"
	"github.com/riffle/riffle/internal/extension"
)

func serveCommand(own extension.Set) *cobra.Command {
	cmd := &cobra.Command{Use: "serve [JOB...]", Short: "Run a NATS server and both kinds of node, and deploy jobs",
		Long: "Run an embedded NATS server and both kinds of node, and deploy the given jobs.\nWith --server or --context, use that server instead."}
	server, flags := addConnection(cmd), addNodeFlags(cmd, "127.0.0.1:8040")
	listen := cmd.Flags().String("listen", "127.0.0.1:4222", "the loopback `address` of the embedded server; port 0 picks a free one")
	data := cmd.Flags().String("data", "riffle-data", "the embedded server's `folder`")
	noNodes := cmd.Flags().Bool("no-nodes", false, "run no tasks, and leave them to mapnode and reducenode")
	changed := addReplace(cmd, own)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		outside := server.options.Server != "" || server.options.Context != ""
		if outside && (cmd.Flags().Changed("listen") || cmd.Flags().Changed("data")) {
			return wrongf("--listen and --data are for the embedded server, and --server or --context names another")
		}
		jobs, err := loadJobs(args, own)
		if err = errors.Join(err, checkLoopback(*listen)); err != nil {
			return err
		}
		ctx, n := cmd.Context(), flags.node(true, true, own)
		var conn *broker.Conn
		if outside {
			conn, err = server.await(ctx, n.Log)
		} else {
			var own *embedded.Server
			if own, err = embedded.StartDurable(*listen, *data, n.Log); err != nil {
				return err
			}
			defer func() { err = errors.Join(err, own.Stop()) }()
			n.Log.Info("NATS is listening", "url", own.URL(), "data", *data)
			conn, err = own.Connect()
		}
		if err != nil {
			return untilStopped(ctx, err)
		}
		defer conn.Close()
		stop, err := flags.serveHTTP(n.Log, func() bool { return n.Ready() || *noNodes && conn.ConnectedFor() > 0 })
		if err != nil {
			return err
		}
		defer stop()
		for _, job := range jobs {
			if err := deploy(ctx, conn, job, changed); err != nil {
				return untilStopped(ctx, err)
			}
		}
		if n.Log.Info("ready"); *noNodes {
			<-ctx.Done()
			return nil
		}
		flags.memory.tuneCollector()
		n.Run(ctx, conn)
		return nil
	}
	return cmd
}

func loadJobs(paths []string, own extension.Set) (jobs []*jobFile, err error) {
	for _, path := range paths {
		job, failure := loadJob(path, own)
		jobs, err = append(jobs, job), errors.Join(err, failure)
	}
	return jobs, err
}

// checkLoopback keeps a server that asks for no credentials off the network.
func checkLoopback(address string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return wrongf("--listen takes a host and a port, such as 127.0.0.1:4222, and %q is not", address)
	}
	if ip, _ := netip.ParseAddr(host); host != "localhost" && !ip.IsLoopback() {
		return wrongf("the embedded server asks for no credentials, so it listens only on loopback, and %s is not; for other machines, run nats-server and give --server", address)
	}
	return nil
}
