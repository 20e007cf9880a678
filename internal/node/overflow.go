package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

const (
	// stalledFor is how long a batch must stand still on full storage, which outlasts any trim that is due.
	stalledFor = 3 * time.Second
	// checkpointRate is the fewest bytes a second at which readers merge frames into checkpoints.
	checkpointRate = 16 << 20
	// leastBatchBytes spares a batch that is too small to have filled anything, where others' use
	// cannot be seen, as on a server that several accounts share.
	leastBatchBytes = 1 << 20
	// leastGrowthBytes is how far use must have grown during a batch to tell who has caused that.
	leastGrowthBytes = 64 << 20
)

// overflow tells storage that batches have filled from storage that something else has. The first
// never gets room again unless a batch fails, and the second is waited out.
type overflow struct {
	// before is what the account used when the job was first seen to have a batch.
	before int64
	// suspect was to blame at the look that was taken at since.
	suspect *heldBy
	since   time.Time
	// floor is past the suspect's frames. What tasks release beyond it is of other traffic.
	floor []wire.Sequence
	// full is the end of the last look that found no room.
	full time.Time
}

// forgetIfRelieved drops the suspect of a shortage that has ended. Looks that see no refusal do not
// show that, since a task may replay for long between two tries.
func (o *overflow) forgetIfRelieved(now, refusedSince time.Time) {
	stillRefused := !refusedSince.IsZero() && refusedSince.Before(o.full)
	if now.Sub(o.full) > stalledFor && !stillRefused {
		o.suspect = nil
	}
}

// forgetIfSent drops a suspect that has got on.
func (o *overflow) forgetIfSent(sent map[wire.BatchID]bool) {
	if o.suspect != nil && sent[o.suspect.batch] {
		o.suspect = nil
	}
}

// hasStalled takes a look's suspect, and reports whether it has stood still for long enough. Any
// batch stands still in an outage, so the time before one does not count.
func (o *overflow) hasStalled(suspect *heldBy, now time.Time, connectedFor time.Duration) bool {
	if !suspect.standsAs(o.suspect) || connectedFor < now.Sub(o.since) {
		o.suspect, o.since = suspect, now
	}
	return now.Sub(o.since) >= stalledFor+suspect.reprieve
}

// heldBy is the storage of one batch of any job.
type heldBy struct {
	store broker.Store
	batch wire.BatchID
	broker.Footprint
	// bytes counts all replicas.
	bytes int64
	// released is that of its job's last commits.
	released wire.Sequence
	// reprieve is how long checkpoints that would replace its frames may take.
	reprieve time.Duration
}

func (h *heldBy) standsAs(earlier *heldBy) bool {
	return earlier != nil && h.batch == earlier.batch && h.InputFrom == earlier.InputFrom && h.released == earlier.released
}

// look returns the job's batch that cannot fit, if there is one. refusal may be nil: a sender may
// lack room while the tasks have nothing to write.
func (o *overflow) look(ctx context.Context, store broker.Store, commits *task.LastCommits, takenBack map[wire.BatchID]int64, refusal error) (*wire.Abort, error) {
	usage, err := store.Usage(ctx)
	// The limit of `riffle serve` keeps JetStream from filling the disk, so other files have.
	if err != nil || store.WaitsForDisk() {
		o.suspect = nil
		return nil, err
	}
	o.before = min(cmp.Or(o.before, usage.Bytes), usage.Bytes)
	var suspect *heldBy
	var place string
	switch {
	case broker.IsStreamFull(refusal):
		suspect, err = fillerOfStream(ctx, store, takenBack)
		place = "the max_bytes of the job's streams"
	case refusal != nil || usage.Limited:
		suspect, err = o.fillerOfAccount(ctx, store, usage.Bytes, takenBack)
		place = "JetStream's storage"
	default:
		return nil, nil
	}
	o.full = time.Now()
	if err != nil || suspect == nil || suspect.store.ID != store.ID {
		o.suspect = nil
		return nil, err
	}
	if o.suspect == nil || o.suspect.batch != suspect.batch {
		o.floor = commits.Floor()
	}
	suspect.released = commits.Released(o.floor)
	if !o.hasStalled(suspect, o.full, store.ConnectedFor()) {
		return nil, nil
	}
	return &wire.Abort{Batch: suspect.batch, Cause: fmt.Sprintf("it does not fit in %s, of which it held about %s when that was full; "+
		"make room or send less at once, under a new ID", place, humanize.IBytes(uint64(suspect.bytes)))}, nil
}

// fillerOfAccount returns the largest open batch, if batches hold a quarter of what is stored or a
// third of what was added. The rest of what they cause lies in checkpoints and results.
func (o *overflow) fillerOfAccount(ctx context.Context, store broker.Store, used int64, takenBack map[wire.BatchID]int64) (*heldBy, error) {
	all, err := holdings(ctx, store, takenBack)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	names, err := store.JobNames(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		// A job that has stopped or cannot be read counts as something else that fills storage.
		if other, err := store.Open(ctx, name); err == nil && name != store.Name && other.Failure == "" {
			held, _ := holdings(ctx, other, nil)
			all = append(all, held...)
		}
	}
	held, growth := totalBytes(all), used-o.before
	if held < leastBatchBytes || 4*held < used && (growth < leastGrowthBytes || 3*held < growth) {
		return nil, nil
	}
	return largestOpen(ctx, all)
}

// fillerOfStream returns the job's largest open batch, if its batches' frames are a quarter of the stream that is full.
// Checkpoints have another stream, so they can still make room.
func fillerOfStream(ctx context.Context, store broker.Store, takenBack map[wire.BatchID]int64) (*heldBy, error) {
	var most int64
	for _, bytes := range takenBack {
		most = max(most, bytes)
	}
	limit, err := store.FullestStream(ctx, most)
	if err != nil {
		return nil, err
	}
	all, err := holdings(ctx, store, takenBack)
	for i := range all {
		all[i].bytes, all[i].reprieve = all[i].FrameBytes, stalledFor+time.Duration(all[i].FrameBytes/checkpointRate)*time.Second
	}
	if err != nil || limit == 0 || 4*totalBytes(all) < limit {
		return nil, err
	}
	return largestOpen(ctx, all)
}

// holdings also counts the frames that refused commits have taken back.
func holdings(ctx context.Context, store broker.Store, takenBack map[wire.BatchID]int64) (all []heldBy, err error) {
	footprints, err := store.Footprints(ctx)
	if err != nil {
		return nil, err
	}
	for batch, bytes := range takenBack {
		f := footprints[batch]
		f.FrameBytes += bytes
		footprints[batch] = f
	}
	for batch, f := range footprints {
		all = append(all, heldBy{store: store, batch: batch, Footprint: f, bytes: (f.FrameBytes + f.InputBytes) * int64(store.Replicas)})
	}
	return all, nil
}

func totalBytes(all []heldBy) (total int64) {
	for _, h := range all {
		total += h.bytes
	}
	return total
}

// largestOpen passes over batches that have ended. It returns none while a larger one is being aborted.
func largestOpen(ctx context.Context, all []heldBy) (*heldBy, error) {
	slices.SortFunc(all, func(a, b heldBy) int { return cmp.Or(cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.batch, b.batch)) })
	for _, h := range all {
		done, err := h.store.Summary(ctx, h.batch)
		if err != nil {
			return nil, err
		}
		if done != nil {
			continue
		}
		aborts, err := h.store.Aborts(ctx)
		if err != nil || aborts.Cause(h.batch) != "" {
			return nil, err
		}
		return &h, nil
	}
	return nil, nil
}
