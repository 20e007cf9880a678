package task_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/wire"
)

// outcome is what a consumer reads of one batch, or of all live traffic.
type outcome struct {
	live    bool
	rows    []string
	rejects []wire.Reject
	summary wire.Summary
	// messages has all of it as it was stored, but for the sequences.
	messages []string
}

// outcomes returns those of live traffic and of each use of each batch ID.
func (c *cluster) outcomes() (live *outcome, batches map[wire.BatchID][]*outcome) {
	live, batches = &outcome{live: true}, map[wire.BatchID][]*outcome{}
	batch, first := new(outcome), wire.Sequence(0)
	var data []byte
	decode := func(data []byte, into any) {
		if err := json.Unmarshal(data, into); err != nil {
			c.failf("cannot read %q: %w", data, err)
		}
	}
	for _, r := range c.results {
		o := live
		if r.Batch != "" {
			if o = batch; len(o.messages) == 0 {
				first = r.Sequence
			}
		}
		o.messages = append(o.messages, fmt.Sprintf("%d %s %s %s %s", r.Kind, r.Batch, r.Output, r.Piece, r.Data))
		data = append(data, r.Data...)
		if r.Piece.Number < r.Piece.Of {
			c.happened["a result in pieces"]++
			continue
		}
		switch r.Kind {
		case wire.ResultRows:
			o.rows = append(o.rows, strings.Split(strings.TrimSuffix(string(data), "\n"), "\n")...)
		case wire.ResultReject:
			o.rejects = append(o.rejects, wire.Reject{})
			decode(data, &o.rejects[len(o.rejects)-1])
		case wire.ResultDone:
			decode(data, &o.summary)
			if r.First != first || int(r.Sequence-first)+1 != len(o.messages) {
				c.failf("the summary of %s, at %d, says that its %d messages begin at %d", r.Batch, r.Sequence, len(o.messages), r.First)
			}
			batches[r.Batch], batch = append(batches[r.Batch], o), new(outcome)
		}
		data = nil
	}
	if account := c.last[c.job.Publisher()].Account; account != nil {
		decode(account.Live, &live.summary)
	}
	return live, batches
}

func (c *cluster) same(what string, got, want []string) {
	i := 0
	if !slices.Equal(got, want) {
		for i < min(len(got), len(want)) && got[i] == want[i] {
			i++
		}
		c.failf("%s: got %d, want %d; from number %d on, got\n%s\nwant\n%s", what, len(got), len(want), i+1,
			strings.Join(got[i:min(i+5, len(got))], "\n"), strings.Join(want[i:min(i+5, len(want))], "\n"))
	}
}

func sorted(texts []string) []string { return slices.Sorted(slices.Values(texts)) }

func (o *outcome) rejected(kind string) []string {
	return sorted(each(where(o.rejects, func(r wire.Reject) bool { return r.Kind == kind }), func(r wire.Reject) string { return r.Record }))
}

// checkAccount checks that each record was used or rejected, once, and returns the rows that the
// model makes of those used. Each element of epochs has the records of one.
func (s *simulation) checkAccount(what string, got *outcome, epochs [][]*event, strays []string) (rows []string) {
	late, invalid, keys := got.rejected(wire.RejectLate), slices.Clone(strays), map[string]int{}
	want := wire.Totals{Read: int64(len(strays))}
	for i, events := range epochs {
		var used []*event
		for _, e := range events {
			want.Read++
			switch _, isLate := slices.BinarySearch(late, e.line()); {
			case e.broken:
				invalid = append(invalid, e.line())
			case isLate && e.punctual:
				s.failf("%s came in time, and is late", e.line())
			case isLate:
				s.happened["a late record"]++
				want.Late++
			default:
				used = append(used, e)
				keys[e.k]++
			}
		}
		rows = append(rows, s.recipe.rows(used)...)
		if s.recipe.trailing != nil && got.live {
			rows = append(rows, s.trailingRows(used, got.rows[min(len(rows), len(got.rows)):], i == int(s.epoch))...)
		}
		if s.recipe.refuses != nil {
			want.Rejected += int64(s.recipe.refuses(used))
		}
	}
	s.same("the invalid records of "+what, got.rejected(wire.RejectInvalid), sorted(invalid))
	want.Rejected, want.Results = want.Rejected+int64(len(invalid)), int64(len(rows))
	if got.summary.Totals != want || int64(len(got.rejects)) != want.Rejected+want.Late || got.summary.Error != "" {
		s.same("the rows of "+what, sorted(got.rows), sorted(rows))
		s.failf("%s has %d rejects and the summary %+v %q; want %+v", what, len(got.rejects), got.summary.Totals, got.summary.Error, want)
	}
	var counters struct{ Keys map[string]int }
	if err := json.Unmarshal(got.summary.Counters, &counters); len(keys) > 0 && err != nil || !maps.Equal(counters.Keys, keys) {
		s.failf("%s has the counters %s; want %v", what, got.summary.Counters, keys)
	}
	return rows
}

// trailingRows returns those of an epoch that have come before its marker. With no marker, all must have.
func (s *simulation) trailingRows(used []*event, got []string, open bool) []string {
	rows, n := s.recipe.trailing(used), 0
	for n < len(rows) && (open || n < len(got) && got[n] == rows[n]) {
		s.happened["an empty window in silence"]++
		n++
	}
	return rows[:n]
}

func (s *simulation) checkLive(got *outcome) {
	epochs := make([][]*event, s.epoch+1)
	if s.recipe.untimed {
		slices.SortFunc(s.live, func(a, b *event) int { return a.turn - b.turn })
	}
	for _, e := range s.live {
		epochs[e.epoch] = append(epochs[e.epoch], e)
		if !e.settled {
			s.failf("%s was never read", e.line())
		}
	}
	if s.job.Graph.WaitsForMarker() {
		epochs = epochs[:s.epoch]
	}
	want := s.checkAccount("live traffic", got, epochs, s.strays)
	if s.job.Stages == 0 && s.job.Width(0) > 1 {
		// Lanes keep their own order, and have none between them.
		got.rows, want = sorted(got.rows), sorted(want)
	}
	s.same("the live rows", got.rows, want)
}

// spoilt reports whether one of a batch's records fails it.
func (s *simulation) spoilt(b *batch) bool {
	return s.job.Graph.OnError == plan.Fail && slices.ContainsFunc(b.events(), func(e *event) bool { return e.broken })
}

// checkBatches checks each against the model and, if it has numbers, against an undisturbed run.
func (s *simulation) checkBatches(got map[wire.BatchID][]*outcome) {
	for _, b := range s.batches {
		what := "the batch " + string(b.id)
		if len(got[b.id]) == 0 {
			s.failf("%s has no summary", what)
			return
		}
		o := got[b.id][0]
		got[b.id] = got[b.id][1:]
		if b.fate > plain || s.spoilt(b) {
			s.happened["a failed batch"]++
			if o.summary.Error == "" || len(o.rows) > 0 {
				s.failf("%s has %d rows and the error %q, and should have failed", what, len(o.rows), o.summary.Error)
			}
			continue
		}
		s.same("the rows of "+what, o.rows, s.checkAccount(what, o, [][]*event{b.events()}, nil))
		if b.fate == numbered && s.broken == nil {
			s.happened["a batch like an undisturbed run's"]++
			s.same("the messages of "+what, o.messages, s.undisturbed(b))
		}
	}
	// A marker that aborts a batch may be stored after the batch is forgotten.
	for id, more := range got {
		if slices.ContainsFunc(more, func(o *outcome) bool { return o.summary.Error == "" || o.summary.Read > 0 }) {
			s.failf("the batch %s has %d summaries too many", id, len(more))
		}
	}
}
