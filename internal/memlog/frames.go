package memlog

import (
	"context"
	"fmt"

	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// PutFrames stores each block as one frame, however large it is.
func (l *Log) PutFrames(_ context.Context, c *wire.Commit, blocks [][]state.Block) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range c.Sends {
		send := &c.Sends[i]
		if send.Inline != nil {
			continue
		}
		send.Frames = make([]wire.Sequence, len(blocks[i]))
		for n, block := range blocks[i] {
			send.Frames[n] = l.frames[send.Stream].add(&Message{Data: block})
		}
	}
	return nil
}

// Blocks is that of driver.FrameStore.
func (l *Log) Blocks(_ context.Context, send *wire.Send) (blocks []state.Block, err error) {
	for _, block := range send.Inline {
		blocks = append(blocks, block)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, sequence := range send.Frames {
		frames := l.frames[send.Stream]
		m := frames.get(sequence)
		if m == nil {
			return nil, fmt.Errorf("a commit names frame %d of %s: %w", sequence, frames.name, errLost)
		}
		blocks = append(blocks, m.Data)
	}
	return blocks, nil
}

// DeleteFrames deletes those of one send.
func (l *Log) DeleteFrames(send *wire.Send) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, sequence := range send.Frames {
		l.frames[send.Stream].delete(sequence)
	}
}

// TakeBackFrames is that of driver.FrameStore.
func (l *Log) TakeBackFrames(_ context.Context, c *wire.Commit) error {
	for i := range c.Sends {
		l.DeleteFrames(&c.Sends[i])
	}
	return nil
}
