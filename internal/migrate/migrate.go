// Package migrate is the only code that knows an older stored format.
//
// It shows a job of any format as one of the newest, for commands that only look at it, and
// migrates it, which nodes need. A migration may be cut off at any step and taken again, and of
// several at once one wins. From then on older programs refuse the job.
package migrate

import (
	"context"
	"slices"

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
	return dataflow.Open(old.program, steps.All(), old.files, own)
}

// View returns a job with all that it takes to read its commits. It is still written in its own format.
func View(store broker.Store) broker.Store {
	if Needed(store.Deployment) {
		d := *store.Deployment
		d.Edges, store.Deployment = format1Edges(&d), &d
	}
	return store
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
	files, err := migrated.PutBlocks(ctx, blobName, old.files[0], old.program.Encode())
	if err == nil {
		migrated.Deployment, err = raise(ctx, store, func(d *wire.Deployment) *wire.Deployment { return old.migrated(d, files) })
	}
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

// Due reports whether it is time to migrate a job: the nodes that await that could run all of it,
// and those of older releases no longer can. So one new node takes no job away from the others.
func Due(d *wire.Deployment, leases map[string]*wire.Lease) bool {
	canRun := func(has func(*wire.Lease) bool) bool {
		var maps, reduces bool
		for _, lease := range leases {
			maps, reduces = maps || lease.Maps && has(lease), reduces || lease.Reduces && has(lease)
		}
		return maps && reduces
	}
	awaits := func(lease *wire.Lease) bool { return slices.Contains(lease.Awaits, d.ID) }
	runs := func(lease *wire.Lease) bool {
		_, loaded := lease.Jobs[d.ID]
		return loaded
	}
	return canRun(awaits) && !canRun(runs)
}
