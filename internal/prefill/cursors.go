package prefill

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// gate tells the lanes' cursors how far they may go, and hears how far they have.
type gate struct {
	bounds     atomic.Pointer[Bounds]
	readsFiles atomic.Bool
	// reached has for each lane on a stream the last message that it has dealt with.
	reached []atomic.Uint64

	mu        sync.Mutex
	listeners []chan struct{}
}

func newGate(sources int, readsFiles bool) *gate {
	g := &gate{reached: make([]atomic.Uint64, sources)}
	g.bounds.Store(&Bounds{Sources: make([]Bound, sources), Watermark: record.Earliest})
	g.readsFiles.Store(readsFiles)
	return g
}

func (g *gate) current() *Bounds { return g.bounds.Load() }

// listen returns a channel that is signalled whenever a cursor may go further.
func (g *gate) listen() chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.listeners = append(g.listeners, make(chan struct{}, 1))
	return g.listeners[len(g.listeners)-1]
}

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

func (g *gate) wake() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, listener := range g.listeners {
		signal(listener)
	}
}

func (g *gate) allow(b Bounds) {
	b.Watermark = max(b.Watermark, g.current().Watermark)
	g.bounds.Store(&b)
	g.wake()
}

func (g *gate) hasReached(b Bounds) bool {
	for i := range b.Sources {
		if wire.Sequence(g.reached[i].Load()) < b.Sources[i].end() {
			return false
		}
	}
	return !g.readsFiles.Load()
}

// fileCursor is that of one of the job's own lanes, over an input that is empty.
type fileCursor struct {
	driver.Cursor[driver.Message]
	gate  *gate
	ready chan struct{}
	// files is nil once there are no more.
	files    Files
	subject  string
	stored   record.Instant
	position wire.Sequence
	chunk    format.Chunk
}

func (c *fileCursor) Poll() (*driver.Message, error) {
	if c.files != nil {
		m, err := c.nextChunk()
		if !errors.Is(err, io.EOF) {
			return m, err
		}
		c.files = nil
		c.gate.readsFiles.Store(false)
		c.gate.wake()
	}
	if c.gate.current().Last {
		return nil, driver.ErrEndOfInput
	}
	return nil, nil
}

func (c *fileCursor) nextChunk() (_ *driver.Message, err error) {
	m := new(driver.Message)
	if m.Header.Input, c.chunk, err = c.files(c.chunk.Data); err != nil {
		return nil, err
	}
	c.position++
	m.Sequence, m.Stored, m.Subject, m.Chunk = c.position, c.stored, c.subject, &c.chunk
	return m, nil
}

func (c *fileCursor) Check(ctx context.Context) (driver.Extent, bool, error) {
	extent, drained, err := c.Cursor.Check(ctx)
	return extent, drained && !c.gate.readsFiles.Load(), err
}

func (c *fileCursor) Ready() driver.Signal    { return c.ready }
func (c *fileCursor) Buffered() bool          { return c.files != nil }
func (c *fileCursor) Position() wire.Sequence { return c.position }

// streamCursor holds one on a user's stream to its bound.
type streamCursor struct {
	driver.Cursor[driver.Message]
	ctx    context.Context
	gate   *gate
	source int
	ready  chan struct{}
	// held is a message that lies beyond the bound, or nil. before is then the position.
	held   *driver.Message
	before wire.Sequence
	// checked are the bounds at which the cursor last asked whether anything is left within them.
	checked *Bounds

	stop      context.CancelFunc
	forwarder sync.WaitGroup
}

func newStreamCursor(ctx context.Context, inner driver.Cursor[driver.Message], g *gate, source int) *streamCursor {
	c := &streamCursor{Cursor: inner, gate: g, source: source, ready: g.listen()}
	c.ctx, c.stop = context.WithCancel(ctx)
	c.forwarder.Go(func() {
		for {
			select {
			case <-inner.Ready():
				signal(c.ready)
			case <-c.ctx.Done():
				return
			}
		}
	})
	return c
}

func (c *streamCursor) Poll() (*driver.Message, error) {
	if c.gate.readsFiles.Load() {
		return nil, nil
	}
	bounds := c.gate.current()
	bound := &bounds.Sources[c.source]
	if err := c.fetch(bounds); err != nil {
		return nil, err
	}
	if m := c.held; m != nil && m.Sequence <= bound.end() {
		c.held, m.BeforeCut = nil, m.Sequence > bound.Through && !(&broker.Message{Sequence: m.Sequence, Subject: m.Subject}).Before(bound.Cuts)
		c.gate.reached[c.source].Store(uint64(m.Sequence))
		return m, nil
	}
	reached := c.Position()
	if c.held != nil {
		reached = bound.end()
	}
	c.gate.reached[c.source].Store(uint64(reached))
	if bounds.Last && reached >= bound.end() {
		return nil, driver.ErrEndOfInput
	}
	return nil, nil
}

// fetch takes the next message, if one has arrived. Otherwise the rest of the way to the bound may have none for the lane.
func (c *streamCursor) fetch(bounds *Bounds) (err error) {
	if c.held != nil {
		return nil
	}
	c.before = c.Cursor.Position()
	if c.held, err = c.Cursor.Poll(); c.held != nil {
		c.checked = nil
		return nil
	}
	if err == nil && c.checked != bounds && c.before < bounds.Sources[c.source].end() && bounds.Last {
		c.checked = bounds
		_, _, err = c.Cursor.Check(c.ctx)
	}
	return err
}

func (c *streamCursor) Check(ctx context.Context) (driver.Extent, bool, error) {
	if c.held != nil || c.gate.readsFiles.Load() {
		return driver.Extent{}, false, nil
	}
	defer signal(c.ready)
	return c.Cursor.Check(ctx)
}

func (c *streamCursor) Position() wire.Sequence {
	if c.held != nil {
		return c.before
	}
	return c.Cursor.Position()
}

func (c *streamCursor) Buffered() bool       { return c.held == nil && c.Cursor.Buffered() }
func (c *streamCursor) Ready() driver.Signal { return c.ready }

func (c *streamCursor) Close() {
	c.stop()
	c.forwarder.Wait()
	c.Cursor.Close()
}
