package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/deploy"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/input"
	"github.com/riffle/riffle/internal/interrupt"
)

func deployCommand(own extension.Set) *cobra.Command {
	cmd := &cobra.Command{Use: "deploy JOB [--backfill FILE...]", Short: "Store a job in NATS, for running nodes to take up",
		Long: "Store a job in NATS, for running nodes to take up. The same job again changes nothing,\n" +
			"except that one which has stopped tries again. A changed job needs --replace.",
		Example: "  riffle deploy --replace top-pages.yaml\n  riffle deploy totals.yaml --backfill march/"}
	server, changed, inputFormat := addConnection(cmd), addReplace(cmd, own), addInputFormat(cmd)
	backfills := cmd.Flags().Bool("backfill", false, "read the files that follow the job, in any order, into the live state before any live record")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *backfills {
			return needs("a job file", 0)(cmd, args)
		}
		return needs("a job file", 1)(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		job, err := input.LoadJob(args[0], own)
		if err == nil && *backfills {
			changed.options.Backfill, err = findBackfill(cmd.Context(), job.Graph, args[1:], *inputFormat)
		}
		if err != nil {
			return err
		}
		conn, err := server.connect()
		if err != nil {
			return err
		}
		defer conn.Close()
		return deployJob(cmd.Context(), conn, job, changed)
	}
	return cmd
}

func deployJob(ctx context.Context, conn *broker.Conn, job *input.Job, flags *replaceFlags) error {
	options := flags.options
	options.Replace = options.Replace || options.Rebuild
	if options.Force && !options.Replace {
		return usageErrorf("--force needs --replace")
	}
	job, err := withTables(ctx, conn, job, flags.options.Extensions)
	if err != nil {
		return err
	}
	options.Observer = &deployView{say: flags.say, quiet: !options.Replace}
	result, err := deploy.Deploy(ctx, conn, deploy.Job{Graph: job.Graph, Text: job.Text}, options)
	if _, unfinished := errors.AsType[deploy.UnfinishedError](err); unfinished {
		what := "replace"
		if options.Backfill != nil {
			what = "backfill"
		}
		flags.say("the %s of %s has not finished; run it again", what, job.Name)
	}
	if err != nil {
		return suggestFlag(err)
	}
	switch result.Outcome {
	case deploy.Created:
		if len(result.Sources) > 0 {
			flags.say("deployed %s", job.Name)
		} else {
			flags.say("deployed %s; it takes records on %s", job.Name, result.Public("in"))
		}
	case deploy.Unchanged:
		flags.say("%s is deployed already", job.Name)
	case deploy.Resumed:
		flags.say("%s had stopped, and now tries again", job.Name)
	case deploy.Replaced:
		flags.say("replaced %s; the new job's results follow message %d of %s", job.Name, result.Published, result.ResultsStream())
	}
	for _, line := range append(describeSources(result, job.Graph), describeResults(result.Deployment, job.Graph)) {
		flags.say("%s", line)
	}
	for _, note := range result.Notes {
		flags.say("note: %s", note)
	}
	noteLive(job.Graph, flags.say)
	if read := result.Prefilled; read != nil {
		flags.say("its live state begins with %s", hint.Plural(read.Read-read.Rejected-read.Late, "record"))
		if read.Rejected > 0 && !options.Rebuild {
			flags.say("it has rejected %s of the files; `riffle rejects %s` prints those", hint.Plural(read.Rejected, "record"), job.Name)
			return errRejects
		}
	}
	return nil
}

// suggestFlag adds to an error of a deploy the flag that gets past it.
func suggestFlag(err error) error {
	switch {
	case errors.Is(err, deploy.ErrChanged):
		return usageErrorf("%w; --replace puts this one in its place, or give this one another `name`", err)
	case errors.Is(err, deploy.ErrEnding):
		return usageErrorf("%w; --replace finishes that with this job", err)
	case errors.Is(err, deploy.ErrBackfilling):
		return usageErrorf("%w; --backfill with its files finishes that, and --replace goes on without them", err)
	case errors.Is(err, deploy.ErrWouldForget):
		return usageErrorf("%w; --rebuild reads the input's stream again for it, and --replace --force goes ahead without", err)
	case errors.Is(err, deploy.ErrNoStream):
		return usageErrorf("%w; --replace --force starts its changed steps empty, and with --backfill reads files for them", err)
	case errors.Is(err, deploy.ErrIncomplete):
		return usageErrorf("%w; --force goes ahead", err)
	case errors.Is(err, deploy.ErrTooLate):
		return usageErrorf("%w; --rebuild reads the input's stream again after the files, and --replace --force starts with the files alone", err)
	case errors.Is(err, deploy.ErrCannotFinish):
		return fmt.Errorf("%w; --replace --force drops what it has read and not yet emitted", err)
	}
	return err
}

func removeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "remove NAME", Short: "Delete a deployed job, with its unread input and its results",
		Long: "Delete a deployed job, with its unread input and its results, also the keys that it has in its bucket. Streams that it only reads stay.",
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
		warnOfReaders(deploy.Readers(cmd.Context(), conn, args[0]), args[0])
		if !*yes {
			if job, _, _ := conn.Job(cmd.Context(), args[0]); job != nil { // one that cannot be read has no keys that are known
				for _, out := range job.Sinks() {
					if out.Bucket != "" && !out.Ended {
						say("warning: the keys that %s has in the bucket %s are deleted with it", args[0], out.Bucket)
					}
				}
			}
			if err := deploy.CheckRemovable(cmd.Context(), conn, args[0]); err != nil {
				return err
			}
			if err := confirm(cmd.Context(), "Delete "+args[0]+", with its unread input and its results?"); err != nil {
				return err
			}
		}
		if err := deploy.Remove(cmd.Context(), conn, args[0]); err != nil {
			return err
		}
		say("removed %s", args[0])
		return nil
	}
	return cmd
}

func warnOfReaders(readers []deploy.Reader, name string) {
	for _, reader := range readers {
		switch {
		case reader.Sink == nil:
			say("warning: the job %s reads the results of %s, and is held up without them", reader.Job, name)
		case reader.Sink.Bucket != "":
			say("warning: the job %s reads %s, from which the rows of %s are deleted", reader.Job, reader.Sink, name)
		default:
			say("warning: the job %s reads %s, which gets no more rows from %s", reader.Job, reader.Sink, name)
		}
	}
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

// withTables returns the job as it reads the jobs that are deployed now.
func withTables(ctx context.Context, conn *broker.Conn, job *input.Job, own extension.Set) (*input.Job, error) {
	tables, err := deploy.TableInputs(ctx, conn, job.Graph)
	if err != nil || tables == nil {
		return job, err
	}
	return job.WithTables(tables, own)
}
