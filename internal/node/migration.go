package node

import (
	"context"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/migrate"
	"github.com/riffle/riffle/internal/wire"
)

// awaitsMigration reports whether the node could run a job that it has loaded, but for its format.
func (j *hostedJob) awaitsMigration() bool { return j.lacks == "" && migrate.Needed(j.Deployment) }

// noteLeases lets the job's migration begin, if it is due.
func (j *hostedJob) noteLeases(leases map[string]*wire.Lease, node string) {
	if j.ready && j.awaitsMigration() && migrate.Due(j.Deployment, leases, node) {
		select {
		case j.due <- struct{}{}:
		default:
		}
	}
}

// migrate ends with the migration's next write to the job, which makes every node load it again.
func (j *hostedJob) migrate(ctx context.Context, memoryBytes int64) {
	j.log.Info("waiting to migrate the job", "format", j.Format)
	select {
	case <-j.due:
	case <-ctx.Done():
		return
	}
	j.log.Info("migrating the job", "format", j.Format)
	j.fail(ctx, persistLoudly(ctx, j.log, func() error {
		_, err := migrate.Job(ctx, j.store, migrate.Means{Graph: j.job.Graph, MemoryBytes: memoryBytes})
		j.noteFull(err)
		return broker.Explain(err)
	}, j.complain(ctx, "migrating the job")))
}
