package broker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/wire"
)

// mend stores again what a deployed job has lost and a deploy of the same job can supply: its files,
// and the streams that can start empty. It reports whether the deployment has changed, and returns the defects that are left.
func (d *draft) mend(ctx context.Context) (changed bool, left []*Defect, err error) {
	defects, err := d.Inspect(ctx)
	if err != nil {
		return false, nil, err
	}
	for _, defect := range defects {
		if !defect.Gone || defect.Stream != d.BlobStream() && defect.Stream != d.ReceiptStream() {
			left = append(left, defect)
		} else if err := d.Recreate(ctx, defect.Stream, d.graph.Output.Keep); err != nil {
			return false, nil, err
		}
	}
	if _, err := d.Plan(ctx); !IsUnloadable(err) {
		return false, left, err
	}
	return true, left, d.furnish(ctx, nil)
}

// Recreate creates one of the job's streams that has been deleted.
func (s Store) Recreate(ctx context.Context, name string, keep time.Duration) error {
	for _, config := range s.streams(keep) {
		if config.Name == name {
			return s.create(ctx, config)
		}
	}
	return nil
}

// advice says how a job gets past a defect.
func (s Store) advice(d *Defect) string {
	switch {
	case d.Gone && (d.Stream == s.BlobStream() || d.Stream == s.ReceiptStream()):
		return "deploy the job again"
	case d.Gone:
		return "restore it and deploy the job again, or go on without it by `riffle deploy --replace --force`"
	case d.Frozen && s.Outlives(d):
		return "NATS cannot undo that, so save what you need of it, delete it, and run `riffle deploy --replace --force`"
	case d.Frozen:
		return "NATS cannot undo that; `riffle deploy --replace --force` goes on with new streams"
	}
	return "change that, and deploy the job again"
}

// Advised returns a defect as an error that ends in advice.
func (s Store) Advised(d *Defect) error { return fmt.Errorf("%w; %s", d, s.advice(d)) }

// Outlives reports whether a defect would be that of the job's next deployment too.
func (s Store) Outlives(d *Defect) bool {
	return !d.Gone && slices.Contains([]string{s.InputStream(), s.ResultsStream(), s.ReceiptStream()}, d.Stream)
}

// Abandon is End for an old deployment that cannot run. It stays stopped.
func (r *Replacement) Abandon(ctx context.Context, cause string) error {
	return r.store(ctx, r.New.Deployment, func(d *wire.Deployment) { d.Ending, d.Failure = true, cause })
}
