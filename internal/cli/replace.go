package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/spf13/cobra"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/input"
	"github.com/riffle/riffle/internal/migrate"
	"github.com/riffle/riffle/internal/node"
)

// replaceFlags say what becomes of a deployed job that differs from its file.
type replaceFlags struct {
	replace, force bool
	own            extension.Set
	// unattended is set for `serve`, which may have been started again with nobody to decide that a loss is fine.
	unattended bool
	// say tells of a deploy, which `serve` does in its log.
	say func(format string, args ...any)
}

func addReplace(cmd *cobra.Command, own extension.Set) *replaceFlags {
	f := &replaceFlags{own: own, say: say, unattended: cmd.Name() == "serve"}
	cmd.Flags().BoolVar(&f.replace, "replace", false, "finish a deployed job that differs, and go on from there with this one")
	cmd.Flags().BoolVar(&f.force, "force", false, "with --replace, do not wait for the old job's backlog, fail its open batches, and give it up if it cannot finish")
	return f
}

func (f *replaceFlags) run(ctx context.Context, conn *broker.Conn, job *input.Job) error {
	old, err := conn.Open(ctx, job.Name)
	if err != nil {
		return err
	}
	r := &node.Replacer{Plan: job.Graph, Force: f.force}
	notes, err := r.Survey(ctx, old, func() error {
		text, err := old.OpenBlob(ctx, old.Files)()
		if err != nil {
			return err
		}
		if r.OldPlan, err = migrate.Plan(ctx, old, f.own...); err != nil {
			return err
		}
		f.showChanges(&input.Job{Graph: r.OldPlan, Text: text}, job)
		return nil
	})
	if err != nil {
		return suggestForce(err)
	}
	if r.Replacement, err = old.Prepare(ctx, job.Graph, job.Text); err != nil {
		return err
	}
	said, explain := "", time.Now().Add(explainAfter)
	r.Waiting = func(cause string) {
		if cause != said && time.Now().After(explain) {
			said, explain = cause, time.Now().Add(explainAfter)
			f.say("waiting: %s", cause)
		}
	}
	switch err := r.Blame(ctx, r.Run(ctx)); {
	case errors.Is(err, node.ErrCannotFinish):
		return suggestForce(err)
	case errors.Is(err, broker.ErrOvertaken):
		return err
	case err != nil:
		f.say("the replace of %s has not finished; run it again", job.Name)
		return err
	}
	f.say("replaced %s; the new job's results follow message %d of %s", job.Name, r.New.Published, r.New.ResultsStream())
	f.sayNotes(job.Graph, append(notes, r.Notes...))
	return nil
}

func suggestForce(err error) error {
	if errors.Is(err, node.ErrCannotFinish) {
		return fmt.Errorf("%w; --replace --force drops what it has read and not yet emitted", err)
	}
	return err
}

func (f *replaceFlags) showChanges(old, job *input.Job) {
	for line := range strings.Lines(string(diff.Diff("deployed", old.Text, "new", job.Text))) {
		if !strings.HasPrefix(line, "diff ") && !strings.HasPrefix(line, `\`) {
			f.say("%s", strings.TrimRight(line, "\r\n"))
		}
	}
	if !slices.EqualFunc(old.Assets, job.Assets, slices.Equal) {
		f.say("the job's lookup tables, Bloom filters or Go functions change")
	}
	if job.Output.Keep < old.Output.Keep {
		f.say("note: the shorter `keep` also holds for the results that are stored already")
	}
	if job.Lanes < old.Lanes {
		f.say("note: what comes for a lane n that is gone is still taken, by lane n mod %d", job.Lanes)
	}
}

func (f *replaceFlags) sayNotes(graph *dataflow.Graph, notes []string) {
	for _, note := range notes {
		f.say("note: %s", note)
	}
	noteMarker(graph, f.say)
}
