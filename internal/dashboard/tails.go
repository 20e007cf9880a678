package dashboard

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/changelog"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/wire"
)

// How much of a job's results the page gets.
const (
	maxRows      = 300
	maxRejects   = 20
	maxBatches   = 10
	maxCells     = 30
	maxTextWidth = 300
)

const tooLarge = "(larger than a message)"

// latest is the end of a job's results stream, oldest first.
type latest struct {
	Rows    tail[[]cell]     `json:"rows"`
	Rejects tail[rejectView] `json:"rejects"`
	Batches tail[batchView]  `json:"batches"`
	at      time.Time
}

type tail[T any] struct {
	Items []T `json:"items"`
	// Cut is set if there may be earlier ones.
	Cut  bool `json:"cut"`
	last wire.Sequence
}

// cell has a number as it is spelled, since JavaScript's have only 53 bits.
type cell struct {
	Name   string `json:"name"`
	Text   string `json:"text"`
	Number bool   `json:"number,omitempty"`
}

type rejectView struct {
	Kind   string `json:"kind"`
	Cause  string `json:"cause"`
	Record string `json:"record"`
}

type batchView struct {
	Batch wire.BatchID `json:"batch"`
	wire.Totals
	Error string `json:"error"`
}

// tails keeps the latest results of the deployments that pages show, and reads only what is new.
type tails struct {
	mu   sync.Mutex
	jobs map[string]latest
}

func (t *tails) read(ctx context.Context, store broker.Store) (latest, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.jobs, func(_ string, l latest) bool { return time.Since(l.at) > time.Minute })
	l := t.jobs[store.ID]
	if time.Since(l.at) < freshFor {
		return l, nil
	}
	// Rows from before a replace may have other fields.
	l.Rows.last = max(l.Rows.last, store.Published)
	err := errors.Join(l.Rows.extend(ctx, store, "results.>", maxRows, cellsOf), l.Rejects.extend(ctx, store, "rejects", maxRejects, rejectOf),
		l.Batches.extend(ctx, store, "done.*", maxBatches, batchOf))
	l.at = time.Now()
	t.jobs[store.ID] = l
	return l, err
}

// extend leaves the old Items as they were, since a request may still be sending them.
func (t *tail[T]) extend(ctx context.Context, store broker.Store, tokens string, most int, show func(*wire.Result) T) error {
	results, whole, err := store.Latest(ctx, tokens, t.last, most)
	if err != nil {
		return err
	}
	items := []T{}
	if whole {
		items = append(items, t.Items...)
	}
	for _, r := range results {
		t.last = r.Sequence
		if r.Piece.Number == r.Piece.Of {
			items = append(items, show(r))
		}
	}
	t.Items, t.Cut = slices.Clip(items[max(len(items)-most, 0):]), t.Cut || !whole || len(items) > most
	return nil
}

func clip(text string) string {
	// A character may have no width, so bytes are bounded too.
	return runewidth.Truncate(format.Printable(text[:min(len(text), 8*maxTextWidth)]), maxTextWidth, "…")
}

func cellsOf(r *wire.Result) []cell {
	cells, decoder := []cell{}, json.NewDecoder(bytes.NewReader(r.Data))
	if start, _ := decoder.Token(); r.Piece.Of > 0 || start != json.Delim('{') {
		return []cell{{Name: "(row)", Text: tooLarge}}
	}
	if r.Kind == wire.ResultChange {
		cells = append(cells, cell{Name: changelog.OpField, Text: r.Change.Op()})
	}
	for decoder.More() && len(cells) < maxCells {
		key, _ := decoder.Token()
		name, _ := key.(string)
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			break
		}
		text := string(value)
		_ = json.Unmarshal(value, &text) // what is not a string stays JSON
		cells = append(cells, cell{clip(name), clip(text), value[0] == '-' || value[0] >= '0' && value[0] <= '9'})
	}
	return cells
}

func rejectOf(r *wire.Result) rejectView {
	var reject wire.Reject
	if r.Piece.Of > 0 || json.Unmarshal(r.Data, &reject) != nil {
		return rejectView{Cause: "`riffle rejects` shows this one", Record: tooLarge}
	}
	return rejectView{reject.Kind, clip(reject.String()), clip(reject.Record)}
}

func batchOf(r *wire.Result) batchView {
	var summary wire.Summary
	if r.Piece.Of > 0 || json.Unmarshal(r.Data, &summary) != nil {
		summary.Error = "its summary is too large to show"
	}
	return batchView{r.Batch, summary.Totals, clip(summary.Error)}
}
