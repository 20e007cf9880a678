package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/jobfile"
)

// These hold jobs on a change feed to tables of a naive model, since a batch has the same steps for those.

// stocked is a record of such a feed. No two have the same X.
type stocked struct {
	K    int  `json:"k"`
	G    int  `json:"g"`
	X    int  `json:"x"`
	Gone bool `json:"gone"`
}

// spread is a Go aggregate that cannot subtract.
type spread struct{ Values []int }

func (s *spread) Add(x int) error      { s.Values = append(s.Values, x); return nil }
func (s *spread) Merge(other *spread)  { s.Values = append(s.Values, other.Values...) }
func (s *spread) Result() (int, error) { return slices.Max(s.Values) - slices.Min(s.Values), nil }

func (s *spread) MarshalBinary() ([]byte, error)    { return json.Marshal(s.Values) }
func (s *spread) UnmarshalBinary(data []byte) error { return json.Unmarshal(data, &s.Values) }

// rises is a Go reducer with a row for each record but the first.
func rises(group iter.Seq[stocked], emit func(stocked)) error {
	all := slices.Collect(group)
	for i := 1; i < len(all); i++ {
		emit(stocked{K: all[i].K, G: all[i].G, X: all[i].X - all[i-1].X})
	}
	return nil
}

// feedJobs have the rows that the records of one G give, which are in order of X.
var feedJobs = []struct {
	steps, output string
	rows          func(group []stocked) []string
}{
	{"[select: [k, x]]", "", func(group []stocked) (rows []string) {
		for _, r := range group {
			rows = append(rows, fmt.Sprintf(`{"k":%d,"x":%d}`, r.K, r.X))
		}
		return rows
	}},
	{"[sort: x, select: [g, k]]", ", key: g", func(group []stocked) []string {
		return []string{fmt.Sprintf(`{"g":%d,"k":%d}`, group[0].G, group[len(group)-1].K)}
	}},
	{"[aggregate: {by: g, values: {spread: spread(x)}}, explode: {twin: '[0, 0]'}]", "", func(group []stocked) []string {
		return slices.Repeat([]string{fmt.Sprintf(`{"g":%d,"spread":%d,"twin":0}`, group[0].G, group[len(group)-1].X-group[0].X)}, 2)
	}},
	{"[reduce: {with: rises, by: g, order: x}, select: [k, x]]", "", func(group []stocked) (rows []string) {
		for i := 1; i < len(group); i++ {
			rows = append(rows, fmt.Sprintf(`{"k":%d,"x":%d}`, group[i].K, group[i].X-group[i-1].X))
		}
		return rows
	}},
}

func feedRows(feed []stocked, rowsOf func([]stocked) []string) (rows []string) {
	latest, groups := map[int]stocked{}, map[int][]stocked{}
	for _, r := range feed {
		latest[r.K] = r
	}
	for _, r := range slices.SortedFunc(maps.Values(latest), func(a, b stocked) int { return cmp.Compare(a.X, b.X) }) {
		if !r.Gone {
			groups[r.G] = append(groups[r.G], r)
		}
	}
	for _, group := range groups {
		for _, row := range rowsOf(group) {
			rows = append(rows, describeRow("all", row))
		}
	}
	return sorted(rows)
}

func TestATableFollowsAChangeFeed(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		s, job := drawSetting(t), feedJobs[below(t, len(feedJobs), "job")]
		text := fmt.Sprintf("input: {key: k, deleted: gone}\nsteps: %s\noutput: {update: 100ms%s}", job.steps, job.output)
		graph, err := jobfile.Load("job.yaml", []byte(text), jobfile.Files{},
			extension.NewAggregate("spread", func() *spread { return new(spread) }), extension.NewReducer("rises", rises))
		if err != nil {
			t.Fatal(err)
		}
		var feed []stocked
		var records []sent
		for i := range 1 + below(t, 40, "records") {
			r := stocked{K: below(t, 8, "k"), G: below(t, 3, "g"), X: 100*below(t, 9, "x") + i, Gone: oneIn(t, 4, "gone")}
			feed, records = append(feed, r), append(records, sent{lane: r.K, format: format.JSONL, stored: time.Date(2027, 1, 1, 0, 0, i, 0, time.UTC),
				data: fmt.Sprintf(`{"k":%d,"g":%d,"x":%d,"gone":%t}`+"\n", r.K, r.G, r.X, r.Gone)})
		}
		t.Logf("%s\n%v", text, feed)
		tables, _ := s.runUpdates(outer, t, graph, records)
		for _, table := range tables {
			same(t, fmt.Sprint("the table of ", table.records, " records"), sorted(table.rows), feedRows(feed[:table.records], job.rows))
		}
		same(t, "the batch", sorted(batchOf(t, graph, records, nil).rows), feedRows(feed, job.rows))
	})
}
