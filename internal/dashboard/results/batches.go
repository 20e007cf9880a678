package results

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// Summary is the last word on a batch.
type Summary struct {
	Batch wire.BatchID `json:"batch"`
	wire.Totals
	// Ended is known only in a list.
	Ended time.Time `json:"ended,omitzero"`
	Error string    `json:"error"`
}

func parseSummary(done *wire.Result) (s wire.Summary) {
	if err := json.Unmarshal(done.Data, &s); err != nil {
		s.Error = "cannot read its summary: " + err.Error()
	}
	return s
}

type batches struct {
	ungrouped
	latest[Summary]
}

func (bs *batches) add(r *wire.Result, stored record.Instant) {
	s := parseSummary(r)
	bs.push(Summary{Batch: r.Batch, Totals: s.Totals, Ended: stored.UTC(), Error: clip(s.Error)})
}

// Batches is a page of the batches that have ended.
type Batches struct {
	*List[Summary]
	// Newest is the last that has not failed, on any page, or empty.
	Newest wire.BatchID `json:"newest"`
}

func (bs *batches) view(offset int) *Batches {
	view := &Batches{List: bs.page(offset)}
	for _, s := range slices.Backward(bs.items) {
		if s.Error == "" {
			view.Newest = s.Batch
			break
		}
	}
	return view
}

// Batches returns a page of the batches that have ended.
func (j *Job) Batches(ctx context.Context, offset int) (*Batches, error) {
	t := tail{store: j.store, tokens: "done.*", messages: listedItems}
	read := follow(t, func(earlier bool) *batches { return &batches{latest: latest[Summary]{earlier: earlier}} })
	return show(ctx, open(j.feeds, j.key("batches", 0), read), func(bs *batches) *Batches { return bs.view(offset) })
}
