// Package migrate is the only code that knows an older stored format.
package migrate

import (
	"context"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/extension"
)

// Plan loads a deployed job. Without its extensions, the graph can only be looked at.
func Plan(ctx context.Context, store broker.Store, own ...*extension.Extension) (*dataflow.Graph, error) {
	return store.Plan(ctx, own...)
}

// IsUnloadable reports whether an error of Plan says that the job's stored files are lost or of no use.
func IsUnloadable(err error) bool { return broker.IsUnloadable(err) }
