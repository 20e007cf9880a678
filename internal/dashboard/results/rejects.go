package results

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// Reject is a record or a row that the job could not use.
type Reject struct {
	Kind   string       `json:"kind"`
	Stored time.Time    `json:"stored"`
	Batch  wire.BatchID `json:"batch"`
	// Cause starts with the place.
	Cause  string `json:"cause"`
	Record string `json:"record"`
}

// rejects has the latest of all kinds, and of each.
type rejects struct {
	ungrouped
	all    latest[Reject]
	byKind [len(rejectKinds)]latest[Reject]
}

var rejectKinds = [...]string{wire.RejectInvalid, wire.RejectLate, wire.RejectRow}

func (rs *rejects) add(r *wire.Result, stored record.Instant) {
	reject, err := wire.ParseReject(r.Data)
	if err != nil {
		reject = &wire.Reject{Source: "the results", Cause: err.Error(), Record: string(r.Data)}
	}
	shown := Reject{Kind: clip(reject.Kind), Stored: stored.UTC(), Batch: r.Batch, Cause: clip(reject.String()), Record: clip(reject.Record)}
	rs.all.push(shown)
	if kind := slices.Index(rejectKinds[:], reject.Kind); kind >= 0 {
		rs.byKind[kind].push(shown)
	}
}

// Rejects returns a page of the latest rejects of a kind, or of all for any other word.
func (j *Job) Rejects(ctx context.Context, kind string, offset int) (*List[Reject], error) {
	t, i := tail{store: j.store, tokens: "rejects", messages: listedItems}, slices.Index(rejectKinds[:], kind)
	if i >= 0 {
		// All kinds share a subject, so only a reader that skips none can find a rare one.
		t.messages = math.MaxInt64
	}
	read := follow(t, func(earlier bool) *rejects { return &rejects{all: latest[Reject]{earlier: earlier}} })
	return show(ctx, open(j.feeds, j.key("rejects", t.messages), read), func(rs *rejects) *List[Reject] {
		if i >= 0 {
			return rs.byKind[i].page(offset)
		}
		return rs.all.page(offset)
	})
}
