package node

import (
	"context"
	"errors"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

const trimEvery = 500 * time.Millisecond

// trim deletes what no recovery needs, until ctx ends. A purge that fails is tried again.
func (c *crew) trim(ctx context.Context) {
	done := map[string]wire.Sequence{}
	for broker.Sleep(ctx, trimEvery) == nil {
		var board *task.Board
		changed := c.view(func(b *task.Board) { board = b.Clone() })
		if c.trimOnce(ctx, board, done) == nil {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}
}

// trimOnce notes in done how far it has trimmed each stream.
func (c *crew) trimOnce(ctx context.Context, board *task.Board, done map[string]wire.Sequence) error {
	cuts, input := board.Cuts(), c.store.InputStream()
	all := map[string]wire.Sequence{input: cuts.Input, c.store.LogStream(): cuts.Log}
	for n, below := range cuts.Frames {
		all[c.store.FrameStream(n)] = below
	}
	var failures []error
	for stream, below := range all {
		if below <= max(done[stream], 1) {
			continue
		}
		var err error
		if stream == input {
			err = c.verifyInput(ctx, board)
		}
		if err == nil {
			err = c.store.Trim(ctx, stream, below)
		}
		if err == nil {
			done[stream] = below
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// verifyInput keeps a trim from deleting the unread messages of an input that has fallen back, and with them all sign of that.
func (c *crew) verifyInput(ctx context.Context, board *task.Board) error {
	first := board.Last(wire.Task{})
	for lane := range c.job.Width(0) {
		if last := board.Last(wire.Task{Index: lane}); last.Position < first.Position {
			first = last
		}
	}
	_, err := c.store.Verify(ctx, c.store.InputStream(), first.Lane.Input.Mark)
	return err
}
