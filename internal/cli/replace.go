package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/spf13/cobra"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/deploy"
	"github.com/riffle/riffle/internal/extension"
)

// replaceFlags say what becomes of a deployed job that differs from its file.
type replaceFlags struct {
	options deploy.Options
	// say tells of a deploy, which `serve` does in its log.
	say func(format string, args ...any)
}

func addReplace(cmd *cobra.Command, own extension.Set) *replaceFlags {
	// `serve` may have been started again by a supervisor.
	f := &replaceFlags{options: deploy.Options{Extensions: own, Unattended: cmd.Name() == "serve"}, say: say}
	cmd.Flags().BoolVar(&f.options.Replace, "replace", false, "go on with this job from where a deployed one that differs stands; unchanged steps keep their state")
	cmd.Flags().BoolVar(&f.options.Rebuild, "rebuild", false, "replace the job once this one has read the input's stream again from its start")
	cmd.Flags().BoolVar(&f.options.Force, "force", false, "with --replace, do not wait for the old job's backlog, fail its open batches, accept the loss of state, and give it up if it cannot finish")
	return f
}

// deployView prints what happens during one deploy.
type deployView struct {
	say func(format string, args ...any)
	// quiet is set if the user has asked for no replace, as in a first backfill.
	quiet bool
	// said is the last cause of a wait that was printed, and quietUntil when the next may be.
	said       string
	quietUntil time.Time
}

func (v *deployView) Replacing(old, next deploy.Job) {
	for line := range strings.Lines(string(diff.Diff("deployed", old.Text, "new", next.Text))) {
		if !strings.HasPrefix(line, "diff ") && !strings.HasPrefix(line, `\`) {
			v.say("%s", strings.TrimRight(line, "\r\n"))
		}
	}
	sameAssets := slices.EqualFunc(old.Graph.Assets, next.Graph.Assets, slices.Equal)
	if !sameAssets || !slices.Equal(old.Graph.Program.Tables.Extensions, next.Graph.Program.Tables.Extensions) {
		v.say("the job's lookup tables, Bloom filters or Go functions change")
	}
	if next.Graph.Output.Keep < old.Graph.Output.Keep {
		v.say("note: the shorter `keep` also holds for the results that are stored already")
	}
	if next.Graph.Lanes < old.Graph.Lanes {
		v.say("note: what comes for a lane n that is gone is still taken, by lane n mod %d", next.Graph.Lanes)
	}
}

// changeCauses say why a step's state is not kept.
var changeCauses = map[dataflow.Change]string{
	dataflow.StepChanged:    "the step has changed or is gone",
	dataflow.SendersChanged: "what it follows has changed",
	dataflow.TimeChanged:    "its window, its outputs or its event time has changed",
	dataflow.UpdateChanged:  "the results now update, or no longer do",
	dataflow.LayoutChanged:  "the steps around it need other fields of its records, or another order",
	dataflow.Ended:          "its state is given up",
}

func (v *deployView) Planned(p deploy.Plan) {
	if v.quiet {
		return
	}
	for stage := 1; stage <= len(p.Old.Stages) && !p.Rebuilds; stage++ {
		if change, changed := p.Changes[stage]; changed {
			fate := "emits what is open with `partial: true`"
			if p.Old.Output.Updates() || p.Forgets(stage) {
				fate = "loses its state"
			}
			v.say("old reduce %d (%s) %s: %s", stage, p.Old.StepText(stage), fate, changeCauses[change])
		}
	}
	for stage := 1; stage <= len(p.Next.Stages); stage++ {
		v.say("reduce %d (%s) %s", stage, p.Next.StepText(stage), fateOf(p, stage))
	}
}

// fateOf says what state a stage of the new job begins with.
func fateOf(p deploy.Plan, stage int) string {
	const workedOut = "is worked out again from the rows before it"
	_, readsTable := p.Next.Stages[stage-1].Follows()
	switch kept, keeps := p.Kept[stage]; {
	case p.Rebuilds:
		return "is rebuilt from the input's stream"
	case readsTable && (p.Backfills || !keeps):
		return "begins with the rows that its input has now"
	case p.Backfills && followsOnlyTables(p.Next, stage):
		return workedOut
	case p.Backfills:
		return "begins with the files"
	case kept.Drains:
		return "keeps its state; the records that wait in it lack fields that are now read, so the old job emits those first"
	case keeps:
		return "keeps its state"
	case p.Old.Output.Updates() && !p.LosesTable(), followsOnlyTables(p.Next, stage):
		return workedOut
	}
	return "starts empty"
}

// followsOnlyTables reports whether all of a stage's rows come of buckets and other jobs' tables, which each deployment reads whole.
func followsOnlyTables(g *dataflow.Graph, stage int) bool {
	_, readsTable := g.Stages[stage-1].Follows()
	return readsTable || !slices.ContainsFunc(g.Senders(stage), func(from dataflow.Sender) bool {
		return from.Stage == 0 || !followsOnlyTables(g, from.Stage)
	})
}

func (v *deployView) Waiting(cause string) {
	switch now := time.Now(); {
	case v.quietUntil.IsZero():
		v.quietUntil = now.Add(explainAfter)
	case cause != v.said && now.After(v.quietUntil):
		v.said, v.quietUntil = cause, now.Add(explainAfter)
		v.say("waiting: %s", cause)
	}
}

func (v *deployView) SkippingLoss(cause string) {
	v.say("note: %s; the job goes on past all that is missing now, and `riffle status` counts it", cause)
}
