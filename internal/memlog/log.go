// Package memlog is a driver.Log in memory, for local runs and the simulation.
//
// No call waits. Its streams have no limits, and drop nothing unless they are told to. Blocks and the
// data of messages are kept and handed out as they are, with no copy.
package memlog

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

var (
	errLost     = errors.New("the log has lost it")
	errDiverged = errors.New("does not have what was read from it")
	errNoStream = errors.New("there is no such stream")
	errFenced   = errors.New("another writer got in first")
)

// Log has the streams of one deployment, and those that it reads.
type Log struct {
	job *task.Job
	now func() record.Instant

	mu      sync.Mutex
	streams map[string]*stream
	// commits, frames, blobs and results are among the streams.
	commits, blobs, results *stream
	frames                  []*stream
	// last has the sequence of each task's last commit.
	last map[wire.Task]wire.Sequence
	// swept is how far DeleteReadCommits has come, and spared has the commits that it has left up to there.
	swept  wire.Sequence
	spared []wire.Sequence
	// checkpoints counts those that were begun.
	checkpoints int
}

var _ driver.Log = (*Log)(nil)

// New returns a Log whose streams are empty. now gives messages their times.
func New(job *task.Job, now func() record.Instant) *Log {
	l := &Log{job: job, now: now, streams: map[string]*stream{}, last: map[wire.Task]wire.Sequence{}}
	create := func(name string) *stream {
		l.streams[name] = &stream{name: name, now: now, created: now()}
		return l.streams[name]
	}
	l.commits = create(job.LogStream())
	l.blobs = create(job.BlobStream())
	l.results = create(job.ResultsStream())
	for n := range job.FrameStreams {
		l.frames = append(l.frames, create(job.FrameStream(n)))
	}
	create(job.InputStream())
	for _, source := range job.Sources {
		create(source.Stream)
	}
	return l
}

// with calls use with a stream, under the lock.
func (l *Log) with(name string, use func(*stream) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.streams[name]; s != nil {
		return use(s)
	}
	return fmt.Errorf("stream %s: %w", name, errNoStream)
}

// Classify is that of driver.Log.
func (l *Log) Classify(err error) driver.ErrorKind {
	switch {
	case err == nil:
	case errors.Is(err, errLost):
		return driver.Lost
	case errors.Is(err, errDiverged):
		return driver.Diverged
	case errors.Is(err, errNoStream):
		return driver.NoStream
	case errors.Is(err, errFenced):
		return driver.Fenced
	}
	return driver.Other
}

// ConnectedFor is for ever.
func (l *Log) ConnectedFor() time.Duration { return math.MaxInt64 }

// LastCommit is that of driver.CommitLog.
func (l *Log) LastCommit(_ context.Context, t wire.Task) (*driver.StoredCommit, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if m := l.commits.get(l.last[t]); m != nil {
		return m.storedCommit(true), nil
	}
	return nil, nil
}

// Commit stores c as it reads back from its stored form. A task whose last commit was trimmed has none.
func (l *Log) Commit(_ context.Context, c *wire.Commit, fence wire.Sequence) (wire.Sequence, error) {
	stored, err := l.job.DecodeCommit(wire.EncodeIn(l.job.Format, c))
	if err != nil {
		return 0, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	last := l.last[c.Task]
	if l.commits.get(last) == nil {
		last = 0
	}
	if fence != last {
		return 0, fmt.Errorf("cannot commit: %w", errFenced)
	}
	l.last[c.Task] = l.commits.add(&Message{Subject: l.job.CommitSubject(c.Task), Commit: stored})
	return l.last[c.Task], nil
}

// DeleteReadCommits deletes those that all cursors have passed, unless fewer than readers are open.
// No task can replay after that.
func (l *Log) DeleteReadCommits(readers int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.commits.scans) < readers {
		return
	}
	passed := l.commits.last
	for _, s := range l.commits.scans {
		// A cursor whose filter takes none of the new commits is not woken to pass them.
		s.peek()
		passed = min(passed, s.passed)
	}
	for ; l.swept < passed; l.swept++ {
		l.spared = append(l.spared, l.swept+1)
	}
	l.spared = slices.DeleteFunc(l.spared, func(sequence wire.Sequence) bool {
		// A task's last commit stays, since its fence would reset.
		if m := l.commits.get(sequence); m != nil && l.last[m.Commit.Task] == sequence {
			return false
		}
		l.commits.delete(sequence)
		return true
	})
}

// NeverStores is true of any error, since a call has no effect after it returns.
func (l *Log) NeverStores(err error) bool { return err != nil }

// FollowCommits is that of driver.CommitLog.
func (l *Log) FollowCommits(_ context.Context, after wire.Sequence, filter ...string) (driver.Cursor[driver.StoredCommit], error) {
	from := driver.Input{Stream: l.commits.name, Filter: filter, After: after}
	return follow(l, from, func(s *scan, m *Message) *driver.StoredCommit { return m.storedCommit(s.peek() == nil) })
}
