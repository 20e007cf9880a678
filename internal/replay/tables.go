package replay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/changelog"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/deploy"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/machine"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// tableShare divides the run's budget, to give what one table may take.
const tableShare = 4

// bucketCursor is a copy of a bucket, which gives each key's value in the order of the puts.
type bucketCursor struct {
	input             *dataflow.Input
	puts              map[string]*broker.Message
	bytes, limitBytes int64
	ordered           []*broker.Message
}

func readBucket(ctx context.Context, conn *broker.Conn, in *dataflow.Input, memoryBytes int64) (cursor, error) {
	c := &bucketCursor{input: in, puts: map[string]*broker.Message{}, limitBytes: memoryBytes / tableShare}
	watch, err := conn.WatchBucket(ctx, in.Live.Bucket, c)
	if err == nil {
		err = watch.CatchUp(ctx)
		watch.Close()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the bucket %s: %w", in.Live.Bucket, err)
	}
	c.ordered = slices.SortedFunc(maps.Values(c.puts), func(a, b *broker.Message) int { return cmp.Compare(a.Sequence, b.Sequence) })
	c.puts = nil
	return c, nil
}

// putBytes is about what a bucketCursor takes for a key.
func putBytes(m *broker.Message) int64 { return int64(200 + 2*len(m.Subject) + len(m.Data)) }

// Put implements broker.KeyValues.
func (c *bucketCursor) Put(key string, m *broker.Message) {
	c.Delete(key)
	c.puts[key], c.bytes = m, c.bytes+putBytes(m)
}

// Delete implements broker.KeyValues.
func (c *bucketCursor) Delete(key string) {
	if m := c.puts[key]; m != nil {
		c.bytes -= putBytes(m)
		delete(c.puts, key)
	}
}

// Fits implements broker.KeyValues.
func (c *bucketCursor) Fits(watchBytes int64) error {
	if c.bytes+watchBytes > c.limitBytes {
		return fmt.Errorf("it does not fit in a quarter of --memory, which is %s", humanize.IBytes(uint64(c.limitBytes)))
	}
	return nil
}

func (c *bucketCursor) next(context.Context) (*task.Message, error) {
	if len(c.ordered) == 0 {
		return nil, nil
	}
	put := c.ordered[0]
	c.ordered[0], c.ordered = nil, c.ordered[1:]
	m := rowMessage(c.input, put.Subject, put.Data, task.Original{Sequence: put.Sequence, Stored: put.Stored})
	m.Headers = put.Header
	if keyed, err := task.AppendBucketRecord(nil, wire.KeyOfSubject(put.Subject), put.Data); err != nil {
		m.Invalid = err
	} else {
		m.Data = keyed
	}
	return m, nil
}

func (*bucketCursor) close() {}

func rowMessage(in *dataflow.Input, subject string, row []byte, original task.Original) *task.Message {
	return &task.Message{Subject: subject, Header: wire.Header{Input: in.Name, Format: format.JSONL}, Data: row, Original: &original}
}

// tableCursor gives the rows of another job's table, as of its last whole update.
type tableCursor struct {
	pull  func() (*task.Message, error, bool)
	stop  func()
	table *changelog.Reader
	spill *machine.Spill
}

var errStopped = errors.New("no more rows are wanted")

func readTable(ctx context.Context, conn *broker.Conn, in *dataflow.Input, memoryBytes int64) (cursor, error) {
	name, _ := wire.JobOfResults(in.Live.Stream)
	outputs, err := deploy.TableOutputs(&in.Live)
	if err != nil {
		return nil, err
	}
	store, err := conn.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	extent, err := conn.Extent(ctx, in.Live.Stream)
	if err != nil {
		return nil, err
	}
	c := &tableCursor{spill: new(machine.Spill)}
	c.pull, c.stop = iter.Pull2(func(yield func(*task.Message, error) bool) {
		err := c.table.DrainTable(func(row *wire.TableRow) error {
			output := wire.Escape(row.Output)
			original := task.Original{Sequence: c.table.Position, Stored: extent.LastStored}
			if (outputs == nil || slices.Contains(outputs, output)) && !yield(rowMessage(in, store.Public("results."+output), bytes.Clone(row.Row), original), nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	})
	if c.table, err = changelog.ReadTable(ctx, broker.Changelog{Store: store}, state.NewMemory(memoryBytes/tableShare, c.spill)); err == nil {
		err = c.table.CatchUp(ctx)
	}
	if err != nil {
		c.close()
		return nil, fmt.Errorf("cannot read the table of %s: %w", name, err)
	}
	return c, nil
}

func (c *tableCursor) next(context.Context) (*task.Message, error) {
	m, err, _ := c.pull()
	return m, err
}

func (c *tableCursor) close() {
	c.stop()
	c.table.Close()
	c.spill.Close()
}
