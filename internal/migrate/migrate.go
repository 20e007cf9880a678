// Package migrate is the only code that knows an older stored format.
//
// It shows a job of any format as one of the newest, for commands that only look at it, and
// migrates it, which nodes need. A migration may be cut off at any step and taken again, and of
// several at once one wins. From then on older programs refuse the job.
package migrate

import (
	"context"
	"errors"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/jobstore"
	"github.com/riffle/riffle/internal/machine"
	"github.com/riffle/riffle/internal/steps"
	"github.com/riffle/riffle/internal/wire"
)

// Needed reports whether nodes can run a job only once it is migrated.
func Needed(d *wire.Deployment) bool { return !Begun(d) || d.Migration != nil }

// Begun reports whether a job has the newest format, with a stored program, though its state may still await rewriting.
func Begun(d *wire.Deployment) bool { return d.Format == wire.Version }

// Load returns the graph of a job in any format. Without its extensions, that can only be looked at.
func Load(ctx context.Context, store broker.Store, own ...*extension.Extension) (*dataflow.Graph, error) {
	if Begun(store.Deployment) {
		return jobstore.Load(ctx, store, own)
	}
	old, err := readFormat1(ctx, store)
	if err != nil {
		return nil, err
	}
	return dataflow.Open(old.program, steps.All(), old.assets, own)
}

// View returns a job with all that it takes to read its commits. It is still written in its own format.
func View(store broker.Store) broker.Store {
	if !Begun(store.Deployment) {
		d := *store.Deployment
		d.Edges, store.Deployment = format1Edges(&d), &d
	}
	return store
}

// Restore stores the lost files of a job that is not migrated again, from a job with its fingerprint.
// It notes in the store's deployment where.
func Restore(ctx context.Context, store broker.Store, text []byte, graph *dataflow.Graph) (err error) {
	store.Files, err = store.PutBlocks(ctx, "files", format1Files(text, graph)...)
	return err
}

// blobName is that of the files which a migration stores.
const blobName = "migrated"

// ErrLacking says that the rest of a migration needs a program with the job's extensions.
var ErrLacking = errors.New("the migration needs the job's Go code")

// Means are what a migration works with.
type Means struct {
	// Graph is the job's, as Load returns it.
	Graph       *dataflow.Graph
	MemoryBytes int64
}

// Job migrates a job, unless that is done by now, and returns it as it then is, after an error too.
// It fails with broker.ErrOvertaken if the job has been replaced or removed.
func Job(ctx context.Context, store broker.Store, means Means) (broker.Store, error) {
	var spill machine.Spill
	defer spill.Close()
	for Needed(store.Deployment) {
		var d *wire.Deployment
		var err error
		switch {
		case !Begun(store.Deployment):
			d, err = begin(ctx, store)
		case means.Graph.Lacking != nil:
			err = ErrLacking
		default:
			d, err = newStateMigration(store, means.Graph, means.MemoryBytes, &spill).step(ctx)
		}
		if err != nil {
			d = movedOn(ctx, store)
		}
		switch {
		case d != nil:
			store.Deployment = d
		// Another process has made a commit that this one was about to.
		case broker.IsConflict(err) || errors.Is(err, driver.ErrOvertaken):
		default:
			return store, err
		}
	}
	return store, nil
}

// movedOn returns the job if another process has taken the step that this one has failed at, which may be why.
func movedOn(ctx context.Context, store broker.Store) *wire.Deployment {
	d, _, err := store.Job(ctx, store.Name)
	if err != nil || d == nil || d.ID != store.ID || !Begun(d) || Begun(store.Deployment) && sameStep(d.Migration, store.Migration) {
		return nil
	}
	return d
}

// begin stores the job's program, and raises its format.
func begin(ctx context.Context, store broker.Store) (*wire.Deployment, error) {
	old, err := readFormat1(ctx, store)
	if err != nil {
		return nil, err
	}
	migrated := store
	migrated.Deployment = old.migrated(store.Deployment, wire.Blob{})
	var files wire.Blob
	err = store.WithReserve(ctx, func() (err error) {
		files, err = migrated.PutBlocks(ctx, blobName, old.text, old.program.Encode())
		return err
	})
	if err != nil {
		return nil, err
	}
	d, err := change(ctx, store, func(d *wire.Deployment) *wire.Deployment {
		if Begun(d) {
			return nil
		}
		return old.migrated(d, files)
	})
	if err != nil {
		return nil, err
	}
	// What this leaves is small, and goes with the job.
	if d.Files == files {
		_ = store.DropEarlierBlobs(ctx, blobName, files)
	} else {
		_ = store.DropBlob(ctx, files)
	}
	return d, nil
}

// change stores what edit makes of the job as it is now, unless that is nil, and returns the job. Its fence is the revision
// of the job's key, so it loses nothing that an older program has noted there, and none can write there after it.
func change(ctx context.Context, store broker.Store, edit func(*wire.Deployment) *wire.Deployment) (*wire.Deployment, error) {
	for {
		d, revision, err := store.Job(ctx, store.Name)
		switch {
		case err != nil:
			return nil, err
		case d == nil || d.ID != store.ID || !d.Ready:
			return nil, broker.ErrOvertaken
		}
		next := edit(d)
		if next == nil {
			return d, nil
		}
		err = store.WithReserve(ctx, func() error {
			_, err := store.PutJob(ctx, next, revision)
			return err
		})
		if !broker.IsConflict(err) {
			return next, err
		}
	}
}
