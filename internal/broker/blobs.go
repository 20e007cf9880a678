package broker

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/riffle/riffle/internal/wire"
)

// NewID returns a name that is never used again.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

// putBlob stores the blocks that fill writes, under a new subject that starts with name. Frames are
// read in their order, so each try calls fill again, and takes another subject.
func (s Store) putBlob(ctx context.Context, name string, fill func(write func([]byte) error) error) (blob wire.Blob, err error) {
	err = s.persistWrite(ctx, s.BlobStream(), IsTransient, func() (err error) {
		if blob.Subject != "" {
			_ = s.impatient().purgeAll(ctx, s.BlobStream(), blob.Subject) // what stays goes with the stream
		}
		blob, err = s.writeBlob(ctx, name, fill)
		return err
	})
	return blob, err
}

func (s Store) writeBlob(ctx context.Context, name string, fill func(write func([]byte) error) error) (wire.Blob, error) {
	blob, out := &wire.Blob{Subject: s.Private("blob." + name + "." + NewID())}, pipeline{conn: s.Conn}
	err := fill(func(block []byte) error {
		for frame := range wire.Frames(s.Format, block, s.MessageBytes) {
			var first *wire.Sequence
			blob.Frames++
			if blob.Frames == 1 {
				first = &blob.First
			}
			if err := out.publish(ctx, &nats.Msg{Subject: blob.Subject, Data: frame}, first); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		err = out.flush(ctx)
	}
	return *blob, err
}

// PutCheckpoint stores a checkpoint that the task's commit of the given number is to name.
func (s Store) PutCheckpoint(ctx context.Context, t wire.Task, number uint64, fill func(write func([]byte) error) error) (wire.Blob, error) {
	blob, err := s.putBlob(ctx, fmt.Sprintf("%s.%d", t, number), fill)
	if err != nil {
		return blob, fmt.Errorf("cannot store a checkpoint: %w", err)
	}
	return blob, nil
}

// SweepCheckpoints deletes all that a task's owners began before a checkpoint that is committed.
func (s Store) SweepCheckpoints(ctx context.Context, t wire.Task, committed wire.Blob) error {
	return s.purge(ctx, s.BlobStream(), s.Private("blob."+t.String()+".>"), committed.First)
}

// PutRun stores a run of a task's keyed table, for its checkpoints to name.
func (s Store) PutRun(ctx context.Context, t wire.Task, fill func(write func([]byte) error) error) (wire.Blob, error) {
	blob, err := s.putBlob(ctx, "run."+runName(t), fill)
	if err != nil {
		return blob, fmt.Errorf("cannot store a checkpoint: %w", err)
	}
	return blob, nil
}

// SweepRuns deletes the runs that a task's owners began before a checkpoint that is committed, but for those that it names.
// A later owner names only those, and runs that it has begun after that checkpoint.
func (s Store) SweepRuns(ctx context.Context, t wire.Task, committed wire.Blob, named []wire.Blob) error {
	info, err := s.subjectCounts(ctx, s.BlobStream(), s.Private("blob.run."+runName(t)+".*"))
	if err != nil {
		return err
	}
	for _, run := range named {
		delete(info.State.Subjects, run.Subject)
	}
	for subject := range info.State.Subjects {
		if err := s.purge(ctx, s.BlobStream(), subject, committed.First); err != nil {
			return err
		}
	}
	return nil
}

// drafts are the subjects of the checkpoints that were stored with the number 0, for no commit in particular.
func (s Store) drafts() string { return s.Private("blob.*.*.0.*") }

// LastDraft returns where the last of those checkpoints ends, or 0 if there is none.
func (s Store) LastDraft(ctx context.Context) (wire.Sequence, error) {
	m, err := s.askLeader(ctx, s.BlobStream(), request{LastOn: s.drafts()})
	if m == nil {
		return 0, err
	}
	return m.Sequence, nil
}

// DropDrafts deletes those checkpoints below a sequence.
func (s Store) DropDrafts(ctx context.Context, below wire.Sequence) error {
	return s.purge(ctx, s.BlobStream(), s.drafts(), below)
}

// OpenBlob returns a function that returns each block of a blob, and then io.EOF.
func (s Store) OpenBlob(ctx context.Context, blob wire.Blob) func() ([]byte, error) {
	var joiner wire.Joiner
	next, left := blob.First, blob.Frames
	return func() ([]byte, error) {
		for left > 0 {
			m, err := s.askAny(ctx, s.BlobStream(), request{Sequence: next, NextOn: blob.Subject})
			if err != nil {
				return nil, err
			}
			if m == nil || left == blob.Frames && m.Sequence != blob.First {
				return nil, fmt.Errorf("%s is needed: %w", blob.Subject, ErrLost)
			}
			next, left = m.Sequence+1, left-1
			if block, whole, err := joiner.Add(m.Data); err != nil {
				return nil, fmt.Errorf("cannot read %s: %w", blob.Subject, err)
			} else if whole {
				return block, nil
			}
		}
		return nil, io.EOF
	}
}

// runName is one token, so that no filter of checkpoints matches the subject of a run.
func runName(t wire.Task) string { return fmt.Sprintf("%d-%d", t.Stage, t.Index) }
