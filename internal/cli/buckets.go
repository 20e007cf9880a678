package cli

import (
	"context"

	"github.com/riffle/riffle/internal/input"
	"github.com/riffle/riffle/internal/natslog"
	"github.com/riffle/riffle/internal/ops"
)

// readBuckets returns what the buckets of a job's lookups hold now. It connects only if there are
// any, and to no server that the user has not named.
func (c *connection) readBuckets(ctx context.Context, job *input.Job, budget memory) (ops.BucketViews, error) {
	names := job.Buckets()
	if names == nil {
		return nil, nil
	}
	if o := c.settings(); o.Server == "" && o.Context == "" {
		return nil, usageErrorf("%s looks up keys in the bucket %s; give --server to read that, or give the lookup a `file` and a `key` to use in its place", job.Path, names[0])
	}
	conn, err := c.connect()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return natslog.ReadBuckets(ctx, conn, names, int64(budget))
}
