package output

import (
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/format"
)

// firstCells returns the header and the cell that a field gets whose name and value are both text.
func firstCells(t *testing.T, o Options, text string) (header, cell string) {
	row, err := json.Marshal(map[string]string{text: text})
	must(t, err)
	got, _ := render(t, o, string(row))
	reader := csv.NewReader(strings.NewReader(got))
	if o.Format.Name == format.TSV {
		reader.Comma = '\t'
	}
	lines, err := reader.ReadAll()
	must(t, err)
	return lines[0][0], lines[1][0]
}

func TestAFormulaIsGuardedWhateverHidesIt(t *testing.T) {
	for _, name := range []string{"csv", "tsv"} {
		for _, before := range []string{"", " ", "   ", "\n", "\r", "\t", " \n\t", "\v", "\f", "\x00", "\x7f", "\u0085", "\u00a0", "\u2003", "\u2028", "\u3000", "\u200b", "\u202e", "\ufeff"} {
			for _, sign := range "=+-@＝＋－＠﹦" {
				text := before + string(sign) + "SUM(A1)"
				if header, cell := firstCells(t, Options{Format: named(name)}, text); header != "'"+text || cell != header {
					t.Errorf("in %s, %q is %q under %q", name, text, cell, header)
				}
				if header, cell := firstCells(t, Options{Format: named(name), WriteOptions: format.WriteOptions{KeepFormulas: true}}, text); header != text || cell != text {
					t.Errorf("in raw %s, %q is %q under %q", name, text, cell, header)
				}
			}
		}
	}
}

func TestWhatIsNoFormulaIsLeftAlone(t *testing.T) {
	for _, text := range []string{" a", "  ", "\na", " -5", " +1.5 ", " -", "＝", "\u00a0é=1", "a\n=1", "北=1", "/a=b"} {
		if header, cell := firstCells(t, Options{Format: named("csv")}, text); header != text || cell != text {
			t.Errorf("%q is %q under %q", text, cell, header)
		}
	}
}
