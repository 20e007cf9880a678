package output

import (
	"slices"
	"strings"
	"testing"
)

func TestTable(t *testing.T) {
	got, _ := render(t, Options{Format: Table},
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
	got, _ := render(t, Options{Format: Table, Columns: []string{"url", "hits"}})
	wantText(t, got, "url  hits\n───  ────\n")
	got, _ = render(t, Options{Format: Table})
	wantText(t, got, "")
}

func TestALongCellIsWholeAndSpreadsOnlyItsOwnLine(t *testing.T) {
	long := strings.Repeat("x", maxColumnWidth+1)
	got, _ := render(t, Options{Format: Table}, `{"a":"`+long+`","b":1}`, `{"a":"yy","b":2}`)
	wantText(t, got, "a   b\n──  ─\n"+long+"  1\nyy  2\n")
}

func TestTheLastOfManyRowsAlignsTheFirst(t *testing.T) {
	const rows = 2 * maxSpoolMemoryBytes / 100
	text := strings.Repeat("x", 100)
	got, _ := render(t, Options{Format: Table}, strings.Repeat(`{"n":1,"s":"`+text+"\"}\n", rows)+`{"n":1000}`)
	want := "   n  s\n────  " + strings.Repeat("─", 100) + "\n" + strings.Repeat("   1  "+text+"\n", rows) + "1000\n"
	if got != want {
		t.Errorf("got %d bytes, want %d; they start with\n%.500s", len(got), len(want), got)
	}
}

func TestStreamedTableGetsANewHeaderWhenItsLayoutChanges(t *testing.T) {
	got := follow(t, Options{Format: Table}, `{"n":10}`, `{"n":2}`, `{"n":300}`, `{"n":4}`)
	if want := []string{" n\n──\n10\n", " 2\n", "\n  n\n───\n300\n", "  4\n"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"":                      "",
		`C:\dir "é" 北京 �`:       `C:\dir "é" 北京 �`,
		"👩\u200d💻":              "👩\u200d💻",
		"a\tb\r\n\x00\x7f":      `a\tb\r\n\x00\x7f`,
		"\x1b]0;title\a":        `\x1b]0;title\a`,
		"\u009b2J":              `\u009b2J`,
		"x\u202ey\u2066z\u2028": `x\u202ey\u2066z\u2028`,
		"caf\xe9 \xe5\x8c":      `caf\xe9 \xe5\x8c`,
	} {
		wantText(t, Printable(text), want)
	}
}
