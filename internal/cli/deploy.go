package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/input"
	"github.com/riffle/riffle/internal/interrupt"
)

func deployCommand(own extension.Set) *cobra.Command {
	cmd := &cobra.Command{Use: "deploy JOB", Short: "Store a job in NATS, for running nodes to take up",
		Long: "Store a job in NATS, for running nodes to take up. The same job again changes nothing,\n" +
			"except that one which has stopped tries again. A changed job needs --replace.",
		Args: needs("a job file", 1)}
	server, changed := addConnection(cmd), addReplace(cmd, own)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		job, err := input.LoadJob(args[0], own)
		if err != nil {
			return err
		}
		conn, err := server.connect()
		if err != nil {
			return err
		}
		defer conn.Close()
		return deploy(cmd.Context(), conn, job, changed)
	}
	return cmd
}

func deploy(ctx context.Context, conn *broker.Conn, job *input.Job, changed *replaceFlags) error {
	if changed.force && !changed.replace {
		return usageErrorf("--force needs --replace")
	}
	if replaced, err := changed.passLoss(ctx, conn, job); replaced || err != nil {
		return err
	}
	done, err := conn.Deploy(ctx, job.Graph, job.Text)
	switch {
	case changed.replace && (errors.Is(err, broker.ErrChanged) || errors.Is(err, broker.ErrEnding)):
		return changed.run(ctx, conn, job)
	case errors.Is(err, broker.ErrChanged):
		return fmt.Errorf("%w; --replace finishes that and goes on with this one, or give this one another `name`", err)
	case errors.Is(err, broker.ErrEnding):
		return usageErrorf("%w; --replace finishes that with this job", err)
	case err != nil:
		return err
	case done.Broken && changed.force:
		return changed.run(ctx, conn, job)
	case done.Resumed:
		changed.say("%s had stopped, and now tries again", job.Name)
	case done.Unchanged:
		changed.say("%s is deployed already", job.Name)
	default:
		changed.say("deployed %s; it takes records on %s", job.Name, done.Public("in"))
	}
	changed.sayNotes(job.Graph, done.Notes)
	return nil
}

func removeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "remove NAME", Short: "Delete a deployed job, with its unread input and its results",
		Long: "Delete a deployed job, with its unread input and its results. Streams that it only reads stay.",
		Args: needs("a deployed job", 1)}
	server := addConnection(cmd)
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask first")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkName("a job's name", args[0]); err != nil {
			return err
		}
		conn, err := server.connect()
		if err != nil {
			return err
		}
		defer conn.Close()
		if !*yes {
			// A job that cannot be opened may still be there to remove.
			if _, err := conn.Open(cmd.Context(), args[0]); err != nil {
				if names, _ := conn.JobNames(cmd.Context()); !slices.Contains(names, args[0]) {
					return err
				}
			}
			if err := confirm(cmd.Context(), "Delete "+args[0]+", with its unread input and its results?"); err != nil {
				return err
			}
		}
		if err := conn.Remove(cmd.Context(), args[0]); err != nil {
			return err
		}
		say("removed %s", args[0])
		return nil
	}
	return cmd
}

func confirm(ctx context.Context, question string) error {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return usageErrorf("there is no terminal to ask on; --yes goes ahead without asking")
	}
	fmt.Fprint(os.Stderr, question+" [y/N] ")
	answer, err := interrupt.Call(ctx, func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	if answer = strings.ToLower(strings.TrimSpace(answer)); err != nil || answer != "y" && answer != "yes" {
		return errors.New("nothing was deleted")
	}
	return nil
}
