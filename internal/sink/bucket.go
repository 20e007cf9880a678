package sink

import (
	"bytes"
	"context"
	"errors"

	"github.com/riffle/riffle/internal/changelog"
	"github.com/riffle/riffle/internal/wire"
)

// lagResults is how many results a bucket that lags takes in one step. It gets only the last value of each key among them.
const lagResults = 200_000

// bucketOwner is one attempt at a sink with a bucket.
type bucketOwner struct {
	*owner
	keys keyWriter
}

// RunBucket keeps the bucket until there is an error. It returns nil when a sink that has ended is done.
func (t *Task) RunBucket(ctx context.Context, bucket Bucket) error {
	o, err := t.load(ctx)
	if o == nil {
		return err
	}
	b := &bucketOwner{owner: o, keys: keyWriter{bucket: bucket, confirm: o.confirm}}
	b.keys.tooLarge = func(w *Write) {
		o.leaveOut(1, "the value of the key %s has %d bytes, and the bucket takes %d with the headers", w.Key, len(w.Value), o.next.Targets[0].MessageBytes)
	}
	if t.Table {
		return o.finish(ctx, b.followTable(ctx))
	}
	if _, err := b.look(ctx); err != nil {
		return err
	}
	if err := o.commit(ctx); err != nil {
		return err
	}
	rows := &keyedRows{bucketOwner: b, fields: changelog.NewFields(t.Key), buffer: changelog.NewBuffer(t.Memory)}
	defer rows.buffer.Close()
	return o.follow(ctx, rows)
}

// look reports whether the bucket may lack rows that were written to it, or may now take those that it had refused.
func (b *bucketOwner) look(ctx context.Context) (changed bool, err error) {
	now, err := b.keys.bucket.Open(ctx)
	if err != nil {
		return false, err
	}
	changed = true
	if len(b.next.Targets) == 1 {
		was := b.next.Targets[0]
		// Overwriting every key leaves none of the old messages either, but leaves as many.
		purged := !now.Drops && now.First > was.Last && now.Messages < was.Messages+b.keys.added
		changed = now.Created != was.Created || now.Last < was.Last || purged || now.MessageBytes > was.MessageBytes
	}
	b.keys.added = 0
	if changed {
		b.keys.revisions = nil
	}
	b.next.Targets = []wire.SinkTarget{now.SinkTarget}
	return changed, nil
}

func (b *bucketOwner) write(ctx context.Context, drain func(func(*changelog.Row) error) error) error {
	err := drain(func(row *changelog.Row) error {
		if !wire.IsTwinKey(row.Key) && wire.CheckRowKey(row.Key) == nil {
			return b.keys.add(ctx, row, b.stamp(row.Sequence, itself))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return b.keys.flush(ctx)
}

func (b *bucketOwner) followTable(ctx context.Context) error {
	reader, err := b.openTable(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	for stepped := reader.Position; ; {
		progress, err := reader.Advance(ctx)
		isOver := errors.Is(err, errOver)
		if err != nil && !isOver {
			return err
		}
		if !isOver && !progress.Latest && reader.Position < stepped+lagResults {
			continue
		}
		// A bucket that has lost its keys no longer shows that they have had later values than the snapshot's.
		if progress.Whole && reader.Snapshot != 0 && !reader.IsCaughtUp() {
			continue
		}
		stepped = reader.Position
		if err := b.stepTable(ctx, reader); err != nil {
			return err
		}
		if isOver {
			return errOver
		}
	}
}

func (b *bucketOwner) openTable(ctx context.Context) (reader *changelog.Reader, err error) {
	if b.Ended && b.isNew {
		return nil, errOver
	}
	stream := b.results()
	changed, err := b.look(ctx)
	switch {
	case err != nil:
		return nil, err
	case changed:
		// The first commit is that of the snapshot.
		return changelog.ReadTable(ctx, stream, b.Memory)
	}
	if err := b.commit(ctx); err != nil {
		return nil, err
	}
	if b.next.Filling {
		return changelog.ReadSnapshot(ctx, stream, b.Memory, b.next.Position+1)
	}
	return changelog.ReadChanges(ctx, stream, b.Memory, b.next.Position)
}

// stepTable writes the whole updates that the reader holds.
func (b *bucketOwner) stepTable(ctx context.Context, reader *changelog.Reader) error {
	snapshot, moved := reader.Snapshot, reader.HasBeenWhole() && reader.Position != b.committed.Position
	if snapshot != 0 {
		// Any later owner starts from this snapshot too, and so comes to every key that this one may write.
		b.next.Position, b.next.Filling, b.next.LeftOut, b.next.Cause = snapshot-1, true, 0, ""
		b.keys.revisions, moved = nil, true
		if err := b.commit(ctx); err != nil {
			return err
		}
	}
	if moved {
		if err := b.write(ctx, reader.Drain); err != nil {
			return err
		}
	}
	if snapshot != 0 {
		if err := b.keys.sweep(ctx, b.stamp(snapshot, standIn)); err != nil {
			return err
		}
	}
	switch changed, err := b.look(ctx); {
	case err != nil:
		return err
	case changed:
		return reader.Restart(ctx)
	case !moved:
		return nil
	}
	b.next.Position, b.next.Filling = reader.Position, false
	return b.commit(ctx)
}

// keyedRows puts the rows of a job that does not update under their keys.
type keyedRows struct {
	*bucketOwner
	fields *changelog.Fields
	buffer *changelog.Buffer
}

func (k *keyedRows) take(r *wire.Result) error {
	if r.Kind != wire.ResultRows {
		return nil
	}
	for line := range bytes.Lines(r.Data) {
		// The publisher has made a reject of a row whose key cannot be stored, and write passes over it.
		key, _ := k.fields.Key(line)
		if err := k.buffer.Add(&changelog.Row{TableRow: wire.TableRow{Key: key, Row: bytes.TrimSuffix(line, []byte("\n"))}, Sequence: r.Sequence}); err != nil {
			return err
		}
	}
	return nil
}

func (k *keyedRows) deliver(ctx context.Context) error {
	if _, err := k.look(ctx); err != nil {
		return err
	}
	return k.write(ctx, func(visit func(*changelog.Row) error) error { return k.buffer.Drain(k.next.Position, visit) })
}
