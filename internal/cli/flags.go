package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/run"
	"github.com/riffle/riffle/internal/wire"
)

// connection is the flags that say how to reach a server.
type connection struct {
	options broker.Options
	// fallbacks are the variables that stand in for flags. They are read late, so that help shows no secret.
	fallbacks map[*string]string
	// log, if it is set, gets the server's refusals. Otherwise the first ends the command.
	log *slog.Logger
	// logged is when it last got one.
	logged time.Time
}

func addConnection(cmd *cobra.Command) *connection {
	c := &connection{options: broker.Options{Name: cmd.Name(), Patient: true}, fallbacks: map[*string]string{}}
	add := func(value *string, name, short, variable, usage string) {
		cmd.Flags().StringVarP(value, name, short, "", usage+" ($"+variable+")")
		c.fallbacks[value] = variable
	}
	c.completeJobs(cmd)
	o := &c.options
	add(&o.Server, "server", "s", "NATS_URL", "the `URL`s of NATS servers; by default the nats context's, or nats://127.0.0.1:4222")
	add(&o.Context, "context", "", "NATS_CONTEXT", "the `name` of a context of the nats tool")
	add(&o.User, "user", "", "NATS_USER", "a user's `name`")
	add(&o.Password, "password", "", "NATS_PASSWORD", "the user's `password`")
	add(&o.Token, "token", "", "NATS_TOKEN", "a `token`")
	add(&o.Creds, "creds", "", "NATS_CREDS", "a credentials `file`")
	add(&o.NKey, "nkey", "", "NATS_NKEY", "a `file` with an nkey seed")
	add(&o.TLSCert, "tlscert", "", "NATS_CERT", "a client certificate's `file`")
	add(&o.TLSKey, "tlskey", "", "NATS_KEY", "the `file` with its key")
	add(&o.TLSAuthority, "tlsca", "", "NATS_CA", "a `file` of certificate authorities")
	add(&o.InboxPrefix, "inbox-prefix", "", "NATS_INBOX_PREFIX", "the `subject` under which replies come, in place of _INBOX")
	add(&o.Domain, "js-domain", "", "NATS_JS_DOMAIN", "the `name` of the JetStream domain to use, such as a hub's from a leaf node")
	cmd.PreRun = func(cmd *cobra.Command, _ []string) {
		ctx, end := context.WithCancelCause(cmd.Context())
		cmd.SetContext(ctx)
		o.Refused = func(cause error) { c.refused(cause, end) }
	}
	return c
}

func (c *connection) refused(cause error, end context.CancelCauseFunc) {
	const logEvery = 10 * time.Second
	if c.log == nil {
		end(broker.Refusal{Cause: cause})
	} else if time.Since(c.logged) > logEvery {
		c.logged = time.Now()
		c.log.Error("the server refuses", "cause", cause)
	}
}

// settings returns the flags, with the variables for those that are not given.
func (c *connection) settings() broker.Options {
	for value, variable := range c.fallbacks {
		*value = cmp.Or(*value, os.Getenv(variable))
	}
	return c.options
}

func (c *connection) connect() (*broker.Conn, error) { return broker.Connect(c.settings()) }

// withJob calls use with a deployed job.
func (c *connection) withJob(cmd *cobra.Command, name string, use func(broker.Store) error) error {
	if err := checkName("a job's name", name); err != nil {
		return err
	}
	conn, err := c.connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	store, err := conn.Open(cmd.Context(), name)
	if err != nil {
		return err
	}
	return use(store)
}

func checkName(what, name string) error {
	if !wire.ValidName(name) {
		return usageErrorf("%s is %s, and %q is not", what, wire.NameRule, name)
	}
	return nil
}

// memory is the flag --memory.
type memory int64

const leastMemory = 1 << 20

func addMemory(cmd *cobra.Command) *memory {
	m := memory(run.DefaultMemoryBytes)
	cmd.Flags().Var(&m, "memory", "how much state to keep in memory before it spills to $TMPDIR")
	return &m
}

func (m *memory) String() string { return humanize.IBytes(uint64(*m)) }
func (m *memory) Type() string   { return "size" }

func (m *memory) Set(s string) error {
	size, err := humanize.ParseBytes(s)
	switch {
	case err != nil || size > 1<<60:
		return errors.New("write a size such as 512MiB or 2GiB")
	case size < leastMemory:
		return fmt.Errorf("it must be at least 1MiB, and %s is %s", s, humanize.IBytes(size))
	}
	*m = memory(size)
	return nil
}
