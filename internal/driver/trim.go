package driver

import (
	"context"
	"errors"
	"time"

	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

const trimEvery = 500 * time.Millisecond

// Trim deletes what no recovery needs, until ctx ends. A purge that fails is tried again. One process
// is enough to run it, and any number are safe.
func (d *Driver) Trim(ctx context.Context) {
	done := map[string]wire.Sequence{}
	for d.clock.Wait(ctx, d.clock.Now().Add(trimEvery), Signals{}) == nil {
		commits, changed := d.Snapshot()
		if d.trimOnce(ctx, commits, done) == nil && d.clock.Wait(ctx, time.Time{}, Signals{changed}) != nil {
			return
		}
	}
}

// trimOnce notes in done how far it has trimmed each stream.
func (d *Driver) trimOnce(ctx context.Context, commits *task.LastCommits, done map[string]wire.Sequence) error {
	trim := func(stream string, below wire.Sequence) error {
		if below <= max(done[stream], 1) {
			return nil
		}
		if stream == d.job.InputStream() {
			if err := d.verifyInput(ctx, commits); err != nil {
				return err
			}
		}
		if err := d.log.Trim(ctx, stream, below); err != nil {
			return err
		}
		done[stream] = below
		return nil
	}
	cuts := commits.Cuts()
	var failures []error
	for n, below := range cuts.Frames {
		failures = append(failures, trim(d.job.FrameStream(n), below))
	}
	failures = append(failures, trim(d.job.LogStream(), cuts.Log))
	failures = append(failures, trim(d.job.InputStream(), cuts.Input))
	return errors.Join(failures...)
}

// verifyInput keeps a trim from deleting the unread messages of an input that has fallen back, and with them all sign of that.
func (d *Driver) verifyInput(ctx context.Context, commits *task.LastCommits) error {
	first := commits.Last(wire.Task{})
	for lane := range d.job.Width(0) {
		if last := commits.Last(wire.Task{Index: lane}); last.Position < first.Position {
			first = last
		}
	}
	return d.log.Verify(ctx, d.job.InputStream(), first.Lane.Input.Mark)
}
