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
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/node"
	"github.com/riffle/riffle/internal/topology"
)

// replaceFlags say what becomes of a deployed job that differs from its file.
type replaceFlags struct {
	replace, force bool
	own            extension.Set
}

func addReplace(cmd *cobra.Command, own extension.Set) *replaceFlags {
	f := &replaceFlags{own: own}
	cmd.Flags().BoolVar(&f.replace, "replace", false, "finish a deployed job that differs, and go on from there with this one")
	cmd.Flags().BoolVar(&f.force, "force", false, "with --replace, do not wait for the old job's backlog, fail its open batches, and give it up if it cannot finish")
	return f
}

func (f *replaceFlags) run(ctx context.Context, conn *broker.Conn, job *jobFile) error {
	old, err := conn.Open(ctx, job.Name)
	if err != nil {
		return err
	}
	text, err := old.OpenBlob(ctx, old.Files)()
	if err != nil {
		return err
	}
	r := &node.Replacer{Plan: job.Plan, Force: f.force}
	if r.OldPlan, err = old.Plan(ctx, f.own...); err != nil {
		return fmt.Errorf("cannot load the deployed job, which has to finish first: %w", err)
	}
	showChanges(&jobFile{r.OldPlan, text}, job)
	if r.Replacement, err = old.Prepare(ctx, job.Plan, job.text); err != nil {
		return err
	}
	said, explain := "", time.Now().Add(explainAfter)
	r.Waiting = func(cause string) {
		if cause != said && time.Now().After(explain) {
			said, explain = cause, time.Now().Add(explainAfter)
			say("waiting: %s", cause)
		}
	}
	switch err := r.Run(ctx); {
	case errors.Is(err, node.ErrCannotFinish):
		return fmt.Errorf("%w; --replace --force drops what it has read and not yet emitted", err)
	case errors.Is(err, broker.ErrOvertaken):
		return err
	case err != nil:
		say("the replace of %s has not finished; run it again", job.Name)
		return err
	}
	say("replaced %s; the new job's results follow message %d of %s", job.Name, r.New.Published, r.New.ResultsStream())
	sayNotes(job.Plan, r.Notes)
	return nil
}

func showChanges(old, job *jobFile) {
	for line := range strings.Lines(string(diff.Diff("deployed", old.text, "new", job.text))) {
		if !strings.HasPrefix(line, "diff ") && !strings.HasPrefix(line, `\`) {
			say("%s", strings.TrimRight(line, "\r\n"))
		}
	}
	if !slices.EqualFunc(old.Assets, job.Assets, slices.Equal) {
		say("the job's lookup tables, Bloom filters or Go functions change")
	}
	if job.Output.Keep < old.Output.Keep {
		say("note: the shorter `keep` also holds for the results that are stored already")
	}
	if job.Lanes < old.Lanes {
		say("note: what comes for a lane n that is gone is still taken, by lane n mod %d", job.Lanes)
	}
}

func sayNotes(plan *topology.Plan, notes []string) {
	for _, note := range notes {
		say("note: %s", note)
	}
	noteMarker(plan)
}
