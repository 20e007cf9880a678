package memlog

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/riffle/riffle/internal/wire"
)

// PutCheckpoint is that of driver.CheckpointStore. It holds no lock while fill runs.
func (l *Log) PutCheckpoint(_ context.Context, t wire.Task, number uint64, fill func(write func([]byte) error) error) (wire.Blob, error) {
	return l.putBlob(fmt.Sprintf("%s.%d", t, number), fill)
}

// PutRun is that of driver.CheckpointStore.
func (l *Log) PutRun(_ context.Context, t wire.Task, fill func(write func([]byte) error) error) (wire.Blob, error) {
	return l.putBlob("run."+t.String(), fill)
}

// SweepRuns is that of driver.CheckpointStore.
func (l *Log) SweepRuns(_ context.Context, t wire.Task, committed wire.Blob, named []wire.Blob) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for sequence := l.blobs.first(); sequence < committed.First; sequence++ {
		m := l.blobs.get(sequence)
		if m != nil && matches("run."+t.String()+".*", m.Subject) && !slices.ContainsFunc(named, func(run wire.Blob) bool { return run.Subject == m.Subject }) {
			l.blobs.delete(sequence)
		}
	}
	return nil
}

func (l *Log) putBlob(name string, fill func(write func([]byte) error) error) (wire.Blob, error) {
	l.mu.Lock()
	l.checkpoints++
	blob := wire.Blob{Subject: fmt.Sprintf("%s.%d", name, l.checkpoints)}
	l.mu.Unlock()
	err := fill(func(block []byte) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		sequence := l.blobs.add(&Message{Subject: blob.Subject, Data: bytes.Clone(block)})
		if blob.Frames == 0 {
			blob.First = sequence
		}
		blob.Frames++
		return nil
	})
	return blob, err
}

// DropCheckpoint is that of driver.CheckpointStore.
func (l *Log) DropCheckpoint(_ context.Context, blob wire.Blob) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.blobs.purge(blob.Subject, l.blobs.last+1)
	return nil
}

// SweepCheckpoints is that of driver.CheckpointStore.
func (l *Log) SweepCheckpoints(_ context.Context, t wire.Task, committed wire.Blob) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.blobs.purge(t.String()+".>", committed.First)
	return nil
}

// OpenBlob is that of driver.CheckpointStore.
func (l *Log) OpenBlob(_ context.Context, blob wire.Blob) func() ([]byte, error) {
	next, left := blob.First, blob.Frames
	return func() ([]byte, error) {
		if left == 0 {
			return nil, io.EOF
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		// A sweep deletes from the start.
		for ; l.blobs.get(blob.First) != nil && next <= l.blobs.last; next++ {
			if m := l.blobs.get(next); m != nil && m.Subject == blob.Subject {
				next++
				left--
				return bytes.Clone(m.Data), nil
			}
		}
		return nil, fmt.Errorf("the checkpoint %s is needed: %w", blob.Subject, errLost)
	}
}
