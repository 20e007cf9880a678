package results

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sort"
	"sync"

	"github.com/riffle/riffle/internal/wire"
)

const (
	batchPageRows = 50
	// markEvery is how many rows lie between two marks at least.
	markEvery = 1000
)

// ErrNotFound is in the error for a batch that has not ended, or is no longer kept.
var ErrNotFound = errors.New("has not ended, or is no longer kept")

// Batch is a page of the rows of a batch that has ended.
type Batch struct {
	Summary
	Counters json.RawMessage `json:"counters"`
	Warnings []string        `json:"warnings"`
	Grid     *Grid           `json:"grid"`
}

// batch is one that has ended.
type batch struct {
	wire.Summary
	id wire.BatchID
	// Its messages are those from first to last.
	first, last wire.Sequence

	mu sync.Mutex
	// marks are places to read from, as far as anyone has read.
	marks []mark
}

// mark says how many of a batch's rows lie in the messages through a sequence.
type mark struct {
	through wire.Sequence
	rows    int
}

func (j *Job) findBatch(ctx context.Context, id wire.BatchID) (*batch, error) {
	if !wire.ValidName(string(id)) {
		return nil, fmt.Errorf("the batch %.80q %w", id, ErrNotFound)
	}
	reader, err := j.store.ReadResults(ctx, "done."+string(id), 0)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	done, err := reader.Next(ctx)
	if err != nil {
		return nil, err
	} else if done == nil {
		return nil, fmt.Errorf("the batch %s %w", id, ErrNotFound)
	}
	return &batch{Summary: parseSummary(done), id: id, first: done.First, last: done.Sequence, marks: []mark{{through: done.First - 1}}}, nil
}

// Batch returns a page of a batch's rows, in the order of `riffle run`.
func (j *Job) Batch(ctx context.Context, id wire.BatchID, offset int) (*Batch, error) {
	summary := open(j.feeds, j.key("summary of "+string(id), 0), func(ctx context.Context, f *feed[batch]) error {
		b, err := j.findBatch(ctx, id)
		if err == nil {
			f.publish(b)
		}
		return err
	})
	b, err := show(ctx, summary, func(b *batch) *batch { return b })
	if b == nil {
		return nil, err
	}
	view := &Batch{Summary: Summary{Batch: id, Totals: b.Totals, Error: clip(b.Error)}, Counters: b.Counters, Warnings: b.Warnings}
	if b.Error != "" {
		return view, nil
	}
	paging := newPaging(offset, batchPageRows, int(b.Results), int(b.Results))
	page := open(j.feeds, j.key(fmt.Sprint("rows before ", b.last), uint64(paging.Offset)), func(ctx context.Context, f *feed[Grid]) error {
		var rows [][]byte
		err := j.readBatch(ctx, b, paging.Offset, min(paging.Offset+paging.Size, paging.Total), func(r *wire.Result, row int) error {
			for line := range bytes.Lines(r.Data) {
				if row >= paging.Offset && len(rows) < paging.Size {
					rows = append(rows, shorten(line))
				}
				row++
			}
			return nil
		})
		if err == nil {
			f.publish(newGrid(j.schema, rows, paging))
		}
		return err
	})
	if view.Grid, err = show(ctx, page, func(g *Grid) *Grid { return g }); view.Grid == nil {
		return nil, err
	}
	return view, nil
}

// readBatch calls take with at least the messages that have the rows from one up to another, and with the number of each one's first.
func (j *Job) readBatch(ctx context.Context, b *batch, from, to int, take func(r *wire.Result, row int) error) error {
	at := b.markBefore(from)
	reader, err := j.store.ReadResults(ctx, "batch."+string(b.id)+".>", at.through)
	if err != nil {
		return err
	}
	defer reader.Close()
	expired := fmt.Errorf("some results of the batch %s have expired; `output: {keep: ...}` says how long they are kept", b.id)
	if reader.Extent.First > b.first {
		return expired
	}
	for at.rows < to {
		r, err := reader.Next(ctx)
		if err != nil {
			return err
		} else if r == nil || r.Sequence > b.last {
			return expired
		}
		if err := take(r, at.rows); err != nil {
			return err
		}
		at = mark{r.Sequence, at.rows + bytes.Count(r.Data, []byte("\n"))}
		b.note(at)
	}
	return nil
}

func (b *batch) markBefore(row int) mark {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.marks[sort.Search(len(b.marks), func(i int) bool { return b.marks[i].rows > row })-1]
}

func (b *batch) note(m mark) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if m.rows >= b.marks[len(b.marks)-1].rows+markEvery {
		b.marks = append(b.marks, m)
	}
}
