package task_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/wire"
)

// updatingRecipes are those that only a job whose results update runs.
func updatingRecipes() []recipe {
	const transfer = "- explode: {side: '[0, 1]'}\n- set: {account: 'side == 0 ? k : text(v)', amount: 'side == 0 ? 0 - id : id'}\n"
	return []recipe{
		{name: "money that moves", steps: transfer + "- aggregate: {by: account, values: {balance: sum(amount)}}\n- filter: balance != 0\n" +
			"- aggregate: {values: {total: 'sum(balance) ?? 0', richest: max(balance)}}", rows: func(events []*event) []string {
			balances := map[string]int{}
			for _, e := range events {
				balances[e.k] -= e.id
				balances[fmt.Sprint(e.v)] += e.id
			}
			if richest := slices.Max(append(slices.Collect(maps.Values(balances)), 0)); richest > 0 {
				return []string{fmt.Sprintf(`{"total":0,"richest":%d}`, richest)}
			}
			return []string{`{"total":0,"richest":null}`}
		}},
		{name: "a top of rows that leave", steps: countAndSum + "\n- filter: total % 3 != 0\n- top: {n: 2, order: [total desc, k]}", rows: func(events []*event) []string {
			groups := where(grouped(events, noWindow), func(g group) bool { return g.total%3 != 0 })
			slices.SortStableFunc(groups, func(a, b group) int { return b.total - a.total })
			return each(groups[:min(len(groups), 2)], group.row)
		}},
	}
}

// noteCut takes a commit of the publisher. If that begins an update, the table is then to be that of the records which lanes have committed.
func (c *cluster) noteCut(last, next *wire.Commit) {
	if next.Update == last.Update {
		return
	}
	for lane := range c.job.Width(0) {
		if last := c.last[wire.Task{Index: lane}]; last.Commit != nil && last.Lane != nil && last.Lane.Unsettled {
			c.happened["an update that finds a lane unsettled"]++
			// The first still has the rows that no records give.
			if len(c.cuts) == 0 {
				c.cuts = []int{0}
			}
			return
		}
	}
	c.cuts = append(c.cuts, c.turns)
}

// tables returns the table after each update, as its rows in order. Each snapshot must lead to it too.
func (s *simulation) tables() (tables []string) {
	rows, fromSnapshot := map[string]string{}, map[string]string{}
	var data []byte
	var first wire.Sequence
	for _, r := range where(s.results, func(r wire.Result) bool { return r.Kind == wire.ResultChange || r.Kind == wire.ResultSnapshot }) {
		data = append(data, r.Data...)
		if r.Piece.Number < r.Piece.Of {
			continue
		}
		switch c := r.Change; {
		case r.Kind == wire.ResultSnapshot:
			if r.First != first {
				clear(fromSnapshot)
			}
			first = r.First
			s.readSnapshot(data, fromSnapshot)
		case c.Update != uint64(len(tables)+1):
			s.failf("update %d follows %d", c.Update, len(tables))
		case c.Deleted:
			delete(rows, c.Key)
			delete(fromSnapshot, c.Key)
		default:
			rows[c.Key], fromSnapshot[c.Key] = string(data), string(data)
		}
		if r.Change.Last {
			tables = append(tables, strings.Join(slices.Sorted(maps.Values(rows)), "\n"))
		}
		if r.EndsSnapshot && !maps.Equal(rows, fromSnapshot) {
			s.failf("the snapshot from %d on leads to %v, and the table is %v", first, fromSnapshot, rows)
		}
		data = nil
	}
	return tables
}

func (s *simulation) readSnapshot(part []byte, into map[string]string) {
	_, rows, err := wire.DecodeSnapshotPart(part)
	if err != nil {
		s.failf("cannot read a snapshot: %w", err)
	}
	for _, row := range rows {
		s.happened["a row of a snapshot"]++
		into[row.Key] = string(row.Row)
	}
}

// checkTables checks that readers have seen the table of each cut, and no other.
func (s *simulation) checkTables(got *outcome) {
	late := got.rejected(wire.RejectLate)
	s.happened["a late record"] += len(late)
	used := where(s.live, func(e *event) bool {
		_, isLate := slices.BinarySearch(late, e.line())
		if isLate && e.punctual || e.turn == 0 {
			s.failf("%s came in time, and is late or was never read", e.line())
		}
		return !isLate && !e.broken
	})
	if s.recipe.untimed {
		slices.SortFunc(used, func(a, b *event) int { return a.turn - b.turn })
	}
	want := []string{""}

	for _, cut := range append(s.cuts, s.turns) {
		want = append(want, strings.Join(sorted(s.recipe.rows(where(used, func(e *event) bool { return e.turn <= cut }))), "\n"))
	}
	tables := s.tables()
	s.happened["an update"] += len(tables)
	// An update may only move rows, or give them other keys.
	s.same("the tables", slices.Compact(append([]string{""}, tables...)), slices.Compact(want))
	if counted := s.last[s.job.Publisher()].Totals.Results; counted != got.summary.Results {
		s.failf("the publisher's commits count %d changes, and its summary %d", counted, got.summary.Results)
	}
	if read := int64(len(s.live) + len(s.strays)); got.summary.Read != read {
		s.failf("the job has read %d live records of %d", got.summary.Read, read)
	}
}
