package broker

import (
	"context"
	"errors"
	"fmt"

	"github.com/riffle/riffle/internal/changelog"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// ErrNoTable is in the error for a job whose results are not, or no longer, a table.
var ErrNoTable = errors.New("has no table")

// Changelog is a job's results as a changelog.Stream.
type Changelog struct{ Store }

// BeforeSnapshot is that of changelog.Stream.
func (c Changelog) BeforeSnapshot(ctx context.Context) (wire.Sequence, error) {
	fetch, err := c.fetcher(ctx, c.ResultsStream())
	if err != nil {
		return 0, err
	}
	m, err := fetch(request{LastOn: c.Public(snapshotEndTokens)})
	if m == nil {
		return c.TableStart(), err
	}
	end, err := c.parseResult(m)
	if err != nil {
		return 0, err
	}
	return max(end.First, c.TableStart()+1) - 1, nil
}

// Read is that of changelog.Stream. It reads every message, since only their numbers show that some are gone.
func (c Changelog) Read(ctx context.Context, after wire.Sequence) (changelog.Cursor, error) {
	reader, err := c.ReadResults(ctx, ">", after)
	if err != nil {
		return nil, err
	}
	return &resultCursor{reader}, nil
}

// ReadAfter returns a reader of the changes after a position. If that is not in the job's present table, it starts with all of that.
func (c Changelog) ReadAfter(ctx context.Context, position wire.Sequence, memory *state.Memory) (*changelog.Reader, error) {
	if position > c.TableStart() {
		return changelog.ReadChanges(ctx, c, memory, position)
	}
	return changelog.ReadTable(ctx, c, memory)
}

type resultCursor struct{ reader *ResultReader }

func (c *resultCursor) Next(ctx context.Context) (changelog.Entry, error) {
	r, err := c.reader.next(ctx)
	if r == nil {
		if err == nil && c.reader.pieces == 0 && c.lacksEnd() {
			return changelog.Entry{AfterGap: true}, nil
		}
		return changelog.Entry{}, err
	}
	return changelog.Entry{Result: r, AfterGap: c.reader.AfterGap, Latest: c.reader.Pending == 0}, nil
}

// lacksEnd reports, once, that the stream had been emptied past the cursor when that was opened.
func (c *resultCursor) lacksEnd() bool {
	opened := &c.reader.Extent
	if opened.Messages > 0 || c.reader.last >= opened.Last {
		return false
	}
	c.reader.last, c.reader.counted = opened.Last, c.reader.Messages
	return true
}

func (c *resultCursor) End() wire.Sequence { return c.reader.Extent.Last }
func (c *resultCursor) Close()             { c.reader.Close() }

// CheckTable returns an error if the job has been removed, has stopped, or has been replaced by one that does not update.
func (s Store) CheckTable(ctx context.Context) error {
	if now, err := s.Refresh(ctx); err == nil && !now.Outputs.Updates {
		return fmt.Errorf("the job %s %w any more: it has been replaced by one with no `output: {update: ...}`", s.Name, ErrNoTable)
	}
	return s.Stopped(ctx)
}
