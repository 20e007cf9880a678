package output

import (
	"slices"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/format"
)

func TestTable(t *testing.T) {
	got, _ := render(t, Options{Format: named("table")},
		`{"city":"北京","n":7,"zip":"007","note":"a\nb"}`,
		`{"city":"Köln","n":-1234.5,"zip":null,"note":5}`,
		`{"city":"\u001b[1m","zip":12345,"tags":["x"]}`,
	)
	wantText(t, got, `city           n    zip  note  tags
───────  ───────  ─────  ────  ─────
北京           7    007  a\nb
Köln     -1234.5   null  5
\x1b[1m           12345        ["x"]
`)
}

func TestTableOfNoRows(t *testing.T) {
	got, _ := render(t, Options{Format: named("table"), WriteOptions: format.WriteOptions{Columns: []string{"url", "hits"}}})
	wantText(t, got, "url  hits\n───  ────\n")
	got, _ = render(t, Options{Format: named("table")})
	wantText(t, got, "")
}

func TestALongCellIsWholeAndSpreadsOnlyItsOwnLine(t *testing.T) {
	long := strings.Repeat("x", 121)
	got, _ := render(t, Options{Format: named("table")}, `{"a":"`+long+`","b":1}`, `{"a":"yy","b":2}`)
	wantText(t, got, "a   b\n──  ─\n"+long+"  1\nyy  2\n")
}

func TestTheLastOfManyRowsAlignsTheFirst(t *testing.T) {
	const rows = 2 * maxSpoolMemoryBytes / 100
	text := strings.Repeat("x", 100)
	got, _ := render(t, Options{Format: named("table")}, strings.Repeat(`{"n":1,"s":"`+text+"\"}\n", rows)+`{"n":1000}`)
	want := "   n  s\n────  " + strings.Repeat("─", 100) + "\n" + strings.Repeat("   1  "+text+"\n", rows) + "1000\n"
	if got != want {
		t.Errorf("got %d bytes, want %d; they start with\n%.500s", len(got), len(want), got)
	}
}

func TestStreamedTableGetsANewHeaderWhenItsLayoutChanges(t *testing.T) {
	got := follow(t, Options{Format: named("table")}, `{"n":10}`, `{"n":2}`, `{"n":300}`, `{"n":4}`)
	if want := []string{" n\n──\n10\n", " 2\n", "\n  n\n───\n300\n", "  4\n"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
