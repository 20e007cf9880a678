// Package migrate is the only code that knows an older stored format.
//
// It shows a job of any format as one of the newest, for commands that only look at it, and
// migrates it, which nodes need. A migration may be cut off at any step and taken again, and of
// several at once one wins. From then on older programs refuse the job.
package migrate

import (
	"context"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/jobstore"
	"github.com/riffle/riffle/internal/steps"
	"github.com/riffle/riffle/internal/wire"
)

// Needed reports whether nodes can run a job only once it is migrated.
func Needed(d *wire.Deployment) bool { return d.Format < wire.Version }

// Load returns the graph of a job in any format. Without its extensions, that can only be looked at.
func Load(ctx context.Context, store broker.Store, own ...*extension.Extension) (*dataflow.Graph, error) {
	if !Needed(store.Deployment) {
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
	if Needed(store.Deployment) {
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

// Job migrates a job, unless it is in the newest format by now, and returns it as it then is.
// It fails with broker.ErrOvertaken if the job has been replaced or removed.
func Job(ctx context.Context, store broker.Store) (broker.Store, error) {
	if !Needed(store.Deployment) {
		return store, nil
	}
	old, err := readFormat1(ctx, store)
	if err != nil {
		return store, err
	}
	migrated := store
	migrated.Deployment = old.migrated(store.Deployment, wire.Blob{})
	var files wire.Blob
	err = store.WithReserve(ctx, func() (err error) {
		files, err = migrated.PutBlocks(ctx, blobName, old.text, old.program.Encode())
		return err
	})
	if err != nil {
		return store, err
	}
	err = store.WithReserve(ctx, func() (err error) {
		migrated.Deployment, err = raise(ctx, store, func(d *wire.Deployment) *wire.Deployment { return old.migrated(d, files) })
		return err
	})
	if err != nil {
		return store, err
	}
	// What this leaves is small, and goes with the job.
	if migrated.Files == files {
		_ = store.DropEarlierBlobs(ctx, blobName, files)
	} else {
		_ = store.DropBlob(ctx, files)
	}
	return migrated, nil
}

// raise is the one write that migrates a job. Its fence is the revision of the job's key, so it
// loses nothing that an older program has noted there, and none can write there after it.
func raise(ctx context.Context, store broker.Store, migrated func(*wire.Deployment) *wire.Deployment) (*wire.Deployment, error) {
	for {
		d, revision, err := store.Job(ctx, store.Name)
		switch {
		case err != nil:
			return nil, err
		case d == nil || d.ID != store.ID || !d.Ready:
			return nil, broker.ErrOvertaken
		case !Needed(d):
			return d, nil
		}
		d = migrated(d)
		if _, err := store.PutJob(ctx, d, revision); !broker.IsConflict(err) {
			return d, err
		}
	}
}
