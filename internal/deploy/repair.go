package deploy

import (
	"context"
	"fmt"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/jobstore"
	"github.com/riffle/riffle/internal/migrate"
	"github.com/riffle/riffle/internal/wire"
)

// resume lets a deployed job that has stopped try again.
func (c *candidate) resume(ctx context.Context, revision wire.Sequence) (*Result, error) {
	repaired, defects, err := c.repair(ctx)
	if err != nil {
		return nil, err
	}
	result := &Result{Deployment: c.Deployment, Outcome: Unchanged, broken: len(defects) > 0}
	for _, defect := range defects {
		result.Notes = append(result.Notes, c.Advised(defect).Error())
	}
	if c.Failure != "" || repaired {
		result.Outcome = Resumed
		c.Failure, c.Loss = "", wire.NoLoss
		if _, err := c.PutJob(ctx, c.Deployment, revision); err != nil {
			return nil, err
		}
	}
	return result, c.DeleteOwnStreams(ctx, c.Retired)
}

// repair stores again what a deployed job has lost and a deploy of the same job can supply: its files,
// and the streams that can start empty. It reports whether the deployment has changed, and returns the defects that are left.
func (c *candidate) repair(ctx context.Context) (changed bool, left []*broker.Defect, err error) {
	if err := repairOutputs(ctx, c.Store); err != nil {
		return false, nil, err
	}
	defects, err := c.Inspect(ctx)
	if err != nil {
		return false, nil, err
	}
	for _, defect := range defects {
		if !defect.Gone || defect.Stream != c.BlobStream() && defect.Stream != c.ReceiptStream() {
			left = append(left, defect)
		} else if err := c.Recreate(ctx, defect.Stream, c.job.Graph.Output.Keep); err != nil {
			return false, nil, err
		}
	}
	if _, err := migrate.Load(ctx, c.Store); !jobstore.IsUnloadable(err) {
		return false, left, err
	}
	if !migrate.Begun(c.Deployment) {
		return true, left, migrate.Restore(ctx, c.Store, c.job.Text, c.job.Graph)
	}
	if !c.compilesTo(c.Deployment) {
		return false, nil, fmt.Errorf("the job %s %w: its stored plan no longer loads, and this release plans its file another way, "+
			"which would misread its state, so a replace needs --force", c.Name, ErrChanged)
	}
	return true, left, c.storeFiles(ctx)
}
