package run

import (
	"context"

	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/wire"
)

// chunksAhead is how many chunks wait for each lane.
const chunksAhead = 4

// queue is the input of one lane, and its cursor.
type queue struct {
	subject  string
	messages chan *driver.Message
	ready    chan struct{}
	// sent belongs to the distributor, and position and chunk, which is the last delivered, to the lane.
	sent, position wire.Sequence
	chunk          *format.Chunk
	// buffers takes the data of chunks that have been read.
	buffers chan<- []byte
}

// push waits for room, and numbers m.
func (q *queue) push(ctx context.Context, m *driver.Message) {
	q.sent++
	m.Sequence = q.sent
	select {
	case q.messages <- m:
		offer(q.ready, struct{}{})
	case <-ctx.Done():
	}
}

// offer sends v if there is room for it.
func offer[T any](to chan<- T, v T) {
	select {
	case to <- v:
	default:
	}
}

func (q *queue) Poll() (*driver.Message, error) {
	if q.chunk != nil {
		offer(q.buffers, q.chunk.Data)
		q.chunk = nil
	}
	select {
	case m := <-q.messages:
		q.position, q.chunk = m.Sequence, m.Chunk
		return m, nil
	default:
		return nil, nil
	}
}

func (q *queue) Next(context.Context) (*driver.Message, error) { return q.Poll() }

// Check never finds the queue drained, since more is on its way until the marker has come.
func (q *queue) Check(context.Context) (driver.Extent, bool, error) {
	return driver.Extent{}, false, nil
}

func (q *queue) Ready() driver.Signal    { return q.ready }
func (q *queue) Buffered() bool          { return len(q.messages) > 0 }
func (q *queue) Position() wire.Sequence { return q.position }
func (q *queue) Mark() wire.Mark         { return wire.Mark{Sequence: q.position} }
func (q *queue) Close()                  {}
