package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/node"
	"github.com/riffle/riffle/internal/task"
)

// ErrWouldForget is in the error of a replace whose old job remembers live records. Force gets past it.
var ErrWouldForget = errors.New("the new job would start with none of that")

// checkRemembered refuses a replace after which results would be wrong for good, as a total that starts again is.
// What a step keeps within a window is only split, like the window.
func (r *replacer) checkRemembered(ctx context.Context, old broker.Store) error {
	runs := r.unrunnable == nil && r.oldGraph != nil
	if r.options.Force || old.Ending || !runs {
		return nil
	}
	var remembering []int
	for i, stage := range r.oldGraph.Stages {
		if stage.OutlastsWindows() {
			remembering = append(remembering, i+1)
		}
	}
	if remembering == nil {
		return nil
	}
	d := node.NewDriver(old.Conn, &task.Job{Deployment: old.Deployment, Graph: r.oldGraph})
	for _, t := range old.Tasks() {
		if t.Stage > 0 && !slices.Contains(remembering, t.Stage) {
			continue
		}
		last, err := d.LastCommit(ctx, t)
		if err != nil {
			return err
		}
		// Records that wait for the watermark are in no table yet.
		if last.Held.Keys > 0 || last.Lane != nil && last.Lane.Clock.Fed {
			return fmt.Errorf("%s remembers the keys of its live records, and %w", old.Name, ErrWouldForget)
		}
	}
	return nil
}
