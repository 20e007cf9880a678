package cli

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/embedded"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/input"
)

// readyVariable has the URL of the embedded server once serve has deployed its jobs. If serve then has to start
// anew in place, it keeps that port, and leaves the jobs as they are by then.
const readyVariable = "RIFFLE_SERVE_READY"

func serveCommand(own extension.Set) *cobra.Command {
	cmd := &cobra.Command{Use: "serve [JOB...]", Short: "Run a NATS server and both kinds of node, and deploy jobs",
		Long: "Run an embedded NATS server and both kinds of node, and deploy the given jobs.\nWith --server or --context, use that server instead.\n" +
			"The embedded server asks its clients for the --token, or the --user and --password, that it is given."}
	server, flags := addConnection(cmd), addNodeFlags(cmd, "127.0.0.1:8040")
	listen := cmd.Flags().String("listen", "127.0.0.1:4222", "the `address` of the embedded server; port 0 picks a free one")
	data := cmd.Flags().String("data", "riffle-data", "the embedded server's `folder`")
	noNodes := cmd.Flags().Bool("no-nodes", false, "run no tasks, and leave them to mapnode and reducenode")
	changed := addReplace(cmd, own)
	open := cmd.Flags().Bool("allow-unauthenticated", false, "let --listen and --http reach beyond loopback even where they ask for no credentials")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		outside := server.options.Server != "" || server.options.Context != ""
		if outside && (cmd.Flags().Changed("listen") || cmd.Flags().Changed("data")) {
			return usageErrorf("--listen and --data are for the embedded server, and --server or --context names another")
		}
		var login embedded.Login
		if !outside {
			if login, err = server.login(); err != nil {
				return err
			}
		}
		if url := os.Getenv(readyVariable); url != "" && !outside {
			*listen, args = strings.TrimPrefix(url, "nats://"), nil
		}
		jobs, err := loadJobs(args, own)
		if err = errors.Join(err, checkExposure(*listen, flags.http, login != embedded.Login{}, *open)); err != nil {
			return err
		}
		ctx, n := cmd.Context(), flags.node(true, true, own)
		var conn *broker.Conn
		var url string
		if outside {
			conn, err = server.await(ctx, n.Log)
		} else {
			var own *embedded.Durable
			if own, err = embedded.StartDurable(*listen, *data, login, n.Log); err != nil {
				return err
			}
			defer func() { err = errors.Join(err, own.Stop()) }()
			url = own.URL()
			n.Log.Info("NATS is listening", "url", url, "data", *data)
			conn, err = own.Connect()
		}
		if err != nil {
			return untilStopped(ctx, err)
		}
		defer conn.Close()
		site, stop, err := flags.serveHTTP(n.Log, func() bool { return n.Ready() || *noNodes && conn.ConnectedFor() > 0 })
		if err != nil {
			return err
		}
		defer stop()
		site.Observe(conn)
		for _, job := range jobs {
			changed.say = func(format string, args ...any) { n.Log.Info(fmt.Sprintf(format, args...), "job", job.Name) }
			if err := deployJob(ctx, conn.Patient(), job, changed); err != nil {
				return untilStopped(ctx, err)
			}
		}
		if err := os.Setenv(readyVariable, url); err != nil {
			return err
		}
		n.Log.Info("ready")
		if *noNodes {
			<-ctx.Done()
			return nil
		}
		if outside {
			flags.memory.tuneCollector()
		} else {
			flags.memory.tuneCollectorForServer()
		}
		n.Run(ctx, conn)
		return nil
	}
	return cmd
}

func loadJobs(paths []string, own extension.Set) (jobs []*input.Job, err error) {
	for _, path := range paths {
		job, failure := input.LoadJob(path, own)
		jobs, err = append(jobs, job), errors.Join(err, failure)
	}
	return jobs, err
}

// login returns what the embedded server is to ask for. It refuses a flag that would protect nothing.
func (c *connection) login() (embedded.Login, error) {
	if o := c.options; o.Creds+o.NKey+o.TLSCert+o.TLSKey+o.TLSAuthority != "" {
		return embedded.Login{}, usageErrorf("the embedded server takes --token, or --user and --password; for other credentials and for TLS, run nats-server and give --server")
	}
	o := c.settings()
	switch {
	case o.Token != "" && o.User+o.Password != "":
		return embedded.Login{}, usageErrorf("the embedded server takes a token or a user, and the flags and variables give both")
	case (o.User == "") != (o.Password == ""):
		return embedded.Login{}, usageErrorf("the embedded server needs --user and --password together")
	}
	return embedded.Login{User: o.User, Password: o.Password, Token: o.Token}, nil
}

// checkExposure keeps what asks for no credentials off the network, unless that is allowed.
func checkExposure(listen, http string, hasLogin, allowed bool) error {
	local, err := isLoopback("--listen", listen)
	if err != nil {
		return err
	} else if !local && !hasLogin && !allowed {
		return usageErrorf("--listen %s would let other machines read and change every job; give --token, or --user and --password, or else --allow-unauthenticated", listen)
	}
	if http == "off" {
		return nil
	}
	if local, err = isLoopback("--http", http); err == nil && !local && !allowed {
		return usageErrorf("--http %s would show results and rejects to other machines, as the dashboard has no login; --allow-unauthenticated allows that", http)
	}
	return err
}

func isLoopback(flag, address string) (bool, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return false, usageErrorf("%s takes a host and a port, such as 127.0.0.1:4000, and %q is not", flag, address)
	}
	ip, _ := netip.ParseAddr(host) // any other name may stand for any address
	return host == "localhost" || ip.IsLoopback(), nil
}
