package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/spf13/cobra"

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
	cmd.Flags().BoolVar(&f.options.Replace, "replace", false, "finish a deployed job that differs, and go on from there with this one")
	cmd.Flags().BoolVar(&f.options.Force, "force", false, "with --replace, do not wait for the old job's backlog, fail its open batches, and give it up if it cannot finish")
	return f
}

// deployView prints what happens during one deploy.
type deployView struct {
	say func(format string, args ...any)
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
