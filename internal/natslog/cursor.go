package natslog

import (
	"context"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/wire"
)

// cursor is a driver.Cursor that decodes what a reader delivers.
type cursor[M any] struct {
	log    *log
	reader *broker.Reader
	decode func(*broker.Message) (*M, error)
}

func (c *cursor[M]) Poll() (*M, error) { return c.decoded(c.reader.Poll()) }

func (c *cursor[M]) Next(ctx context.Context) (*M, error) { return c.decoded(c.reader.Next(ctx)) }

func (c *cursor[M]) decoded(m *broker.Message, err error) (*M, error) {
	if m == nil {
		return nil, err
	}
	return c.decode(m)
}

func (c *cursor[M]) Check(ctx context.Context) (driver.Extent, bool, error) {
	extent, drained, err := c.reader.Check(ctx)
	return c.log.convert(&extent), drained, err
}

func (c *cursor[M]) Ready() driver.Signal    { return c.reader.Ready }
func (c *cursor[M]) Buffered() bool          { return len(c.reader.C) > 0 }
func (c *cursor[M]) Position() wire.Sequence { return c.reader.Position }
func (c *cursor[M]) Mark() wire.Mark         { return c.reader.Mark }
func (c *cursor[M]) Close()                  { c.reader.Close() }
