// Package migrate is the only code that knows an older stored format.
package migrate

import (
	"context"
	"errors"
	"io"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/wire"
)

// Plan loads a deployed job from the files that were stored with it. Without its extensions, the graph can only be looked at.
func Plan(ctx context.Context, store broker.Store, own ...*extension.Extension) (*dataflow.Graph, error) {
	var files [][]byte
	for next := store.OpenBlob(ctx, store.Files); ; {
		file, err := next()
		if errors.Is(err, io.EOF) && files != nil {
			return jobfile.Load(store.Name+".yaml", files[0], plan.Files{Assets: files[1:]}, own...)
		} else if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
}

// IsUnloadable reports whether an error of Plan says that the job's stored files are lost or of no use.
func IsUnloadable(err error) bool {
	_, unfit := errors.AsType[plan.Mistakes](err)
	return unfit || errors.Is(err, broker.ErrLost) || errors.Is(err, wire.ErrDamaged) || errors.Is(err, io.EOF)
}
