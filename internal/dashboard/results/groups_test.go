package results

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/riffle/riffle/internal/wire"
)

func linesOf(g *Grid) (lines []string) {
	for _, row := range g.Rows {
		var texts []string
		for _, cell := range row {
			texts = append(texts, cell.Text)
		}
		lines = append(lines, strings.Join(texts, ":"))
	}
	return lines
}

func rowAt(sequence int, format string, args ...any) *wire.Result {
	return &wire.Result{Sequence: wire.Sequence(sequence), Data: fmt.Appendf(nil, format, args...)}
}

func TestOnlyWholeSetsOfRowsAreShown(t *testing.T) {
	const marker = "- aggregate: {by: k, values: {n: count()}}"
	const window = "- window: 1d; aggregate: {by: k, values: {n: count()}}"
	// A row is its key, with brackets if it is marked as the first or the last.
	for _, c := range []struct {
		steps, rows, want string
		lacksSome         bool
	}{
		{marker, "[a b] [c] [d e f]", "[2 1 3]", false},
		{marker, "[a b] [c d", "[2]", false},
		{marker, "a b] [c]", "[1]", true},
		{marker, "a b a [c d]", "[2]", true},
		{window, "[a b] [a] [b", "[2 1]", false},
		{window, "b c] [a]", "[1]", true},
		{window, "a b", "[2]", false},
	} {
		gs := newGroups(schemaFor(t, c.steps), false)
		for i, word := range strings.Fields(c.rows) {
			r := rowAt(i+1, `{"window_end":"2026-03-01T00:00:00Z","k":%q,"n":1}`, strings.Trim(word, "[]"))
			r.Starts, r.Ends = strings.HasPrefix(word, "["), strings.HasSuffix(word, "]")
			gs.add(r, 1)
		}
		gs.settle()
		var got []int
		for _, g := range gs.all() {
			got = append(got, g.total)
		}
		if lacksSome := gs.view(Query{}).Earlier; fmt.Sprint(got) != c.want || lacksSome != c.lacksSome {
			t.Errorf("%s gives %s groups of %v rows, and that it lacks some is %t", c.steps, c.rows, got, lacksSome)
		}
	}
}

func TestAWindowOfAnySizeHasItsLeadersInBoundedMemory(t *testing.T) {
	const rows, prime = 100_000, 7919
	gs := newGroups(schemaFor(t, "- window: 1m; aggregate: {by: k, values: {up: count(), down: sum(x)}}"), false)
	keyOf := map[int]int{}
	for k := range rows {
		n := k * prime % rows
		keyOf[n] = k
		gs.addRow(rowAt(k+1, `{"window_end":"2026-03-01T00:00:00Z","k":%d,"up":%d,"down":%d}`, k, n, -n), 1)
		if gs.open.bytes > groupBytes {
			t.Fatalf("the window takes %d bytes", gs.open.bytes)
		}
	}
	if got := gs.view(Query{}).Grid.Total; got != 0 {
		t.Errorf("a window that may get more rows shows %d", got)
	}
	gs.settle()
	row := func(n int) string { return fmt.Sprintf("%d:%d:%d", keyOf[n], n, -n) }
	const last = (maxLeaders - 1) / livePageRows * livePageRows
	for q, want := range map[Query]string{{}: row(rows - 1), {Offset: rows}: row(rows - 1 - last), {Measure: "down"}: row(0),
		{Measure: "down", Offset: last}: row(last), {Order: "job", Offset: last}: row(last * prime % rows)} {
		grid := gs.view(q).Grid
		if got := linesOf(grid)[0]; got != want || grid.Total != rows || grid.Held != maxLeaders {
			t.Errorf("%+v starts with %s of %+v, want %s", q, got, grid.Paging, want)
		}
	}
}

func TestAWindowWhoseStartWasNotReadIsNotShown(t *testing.T) {
	gs := newGroups(schemaFor(t, "- window: 1m; aggregate: {by: k, values: {n: count()}}"), true)
	for minute := range maxGroups + 10 {
		end := time.Unix(int64(60*minute), 0).UTC().Format(time.RFC3339)
		gs.addRow(rowAt(minute+1, `{"window_end":%q,"k":1,"n":%d}`, end, minute), 1)
		gs.settle()
		if got := len(gs.all()); got != min(minute, maxGroups) || minute == 0 && !gs.lacksStart() {
			t.Fatalf("after %d windows there are %d", minute+1, got)
		}
	}
	if live := gs.view(Query{Group: "2"}); !live.Gone || !live.Earlier || len(live.Trend.Times) != maxSteps {
		t.Errorf("a window that has gone gives %+v", live)
	}
}

func TestTextThatSpellsANumberIsNotTheFirstMeasure(t *testing.T) {
	gs := newGroups(schemaFor(t, "- window: 1m; aggregate: {by: k, values: {zip: last(zip), n: avg(x)}}"), false)
	for i, fields := range []string{`"zip":"90210","n":2`, `"zip":"08123","n":10.50`, `"zip":null,"n":3e0`} {
		gs.addRow(rowAt(i+1, `{"window_end":"2026-03-01T00:00:00Z","k":%d,%s}`, i, fields), 1)
	}
	gs.settle()
	live := gs.view(Query{})
	if got := fmt.Sprint(live.Measures, linesOf(live.Grid), live.Greatest); got != "[zip n] [1:08123:10.50 2:null:3e0 0:90210:2] 10.5" {
		t.Errorf("the measures, the rows and the greatest are %s", got)
	}
	if got := gs.view(Query{Measure: "zip"}).Greatest; got != 90210 {
		t.Errorf("the greatest of the text is %g", got)
	}
}

func TestATrendHasAGapWhereWindowsHaveNoRows(t *testing.T) {
	gs := newGroups(schemaFor(t, "- window: 1m; aggregate: {values: {n: count()}}"), false)
	for i, clock := range []string{"01:00", "10:01", "10:02", "10:09"} {
		gs.addRow(rowAt(i+1, `{"window_end":"2026-03-01T%s:00+01:00","n":%d}`, clock, i), 1)
	}
	if got, err := json.Marshal(gs.view(Query{}).Trend.Lines); err != nil || string(got) != `[{"label":"","values":[1,2,null,3]}]` {
		t.Errorf("the lines are %s, with the error %v", got, err)
	}
}

func TestALongRowLooksTheSameOnceItIsShortened(t *testing.T) {
	row := fmt.Appendf(nil, `{"text":"x%s","list":[%s1],"n":9007199254740993,"none":null,"bell":"\u0007"}`, strings.Repeat("é", longRowBytes), strings.Repeat("1,", longRowBytes))
	line := func(row []byte) string { return linesOf(newGrid(new(schema), [][]byte{row}, Paging{}))[0] }
	short := shorten(row)
	if got := line(short); got != line(row) || len(short) > 3*maxTextBytes || !strings.Contains(got, "é…:[1,") || !strings.HasSuffix(got, `…:9007199254740993:null:\a`) {
		t.Errorf("%d bytes are left, which show as %s", len(short), got)
	}
}
