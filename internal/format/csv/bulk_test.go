package csv

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/record"
)

func drawReading(random *rand.Rand) (*format.Options, format.Dialect) {
	pick := formattest.Pick[[]string]
	d := format.Dialect{
		Format:     format.CSV,
		Header:     pick(random, []string{"a"}, []string{"a", "b", "c"}, []string{"", "b", "a", ""}, []string{"a long name", "c", "b", "a", "e"}),
		Separator:  formattest.Pick(random, ',', ',', ',', ';', '\t', ' ', 1, '→'),
		Decimal:    formattest.Pick[byte](random, '.', '.', ',', 0),
		MixedMarks: random.IntN(8) == 0,
		Padded:     random.IntN(8) == 0,
	}
	o := &format.Options{
		Projection: formattest.Needing(pick(random, nil, []string{"*"}, []string{"a"}, []string{"c", "*", "a", "z"}, []string{"b", "a/x", "A"})...),
		Escape:     formattest.Pick[byte](random, 0, 0, 0, '\\'),
		Comment:    formattest.Pick(random, "", "", "#", "1", `"x`),
		Nulls:      pick(random, nil, nil, []string{"NA", ""}, []string{"-1", "2026-01-02"}),
		ParseTime:  formattest.ParseUnix,
	}
	if random.IntN(3) == 0 {
		o.Types = map[string]record.Kind{formattest.Pick(random, "a", "b"): formattest.Pick(random, record.Text, record.Number, record.Bool, record.Time)}
	}
	return o, d
}

func drawTable(random *rand.Rand, d format.Dialect) string {
	separator, lineEnd := string(d.Separator), formattest.Pick(random, "\n", "\n", "\r\n", "\r")
	texts := []string{"", "x", "NA", "\u00a0NA", " NA ", "true", "False", "tango", "/p", "2026-01-02", "é北", "−5", "１２", "007", "1e3", "+1", " 2 ",
		"1.", ".5", "-", "1,234.5", "a", "#", "\x01", `c:\`, strings.Repeat("long", 20), `"x""y"`, `""`, "\"a\r\nb\"", `"1` + separator + `2"`}
	var b strings.Builder
	quotedShare, textShare := formattest.Pick(random, 0, 0, 3, 10), formattest.Pick(random, 0, 1, 5, 10)
	for range random.IntN(formattest.Pick(random, 5, 60, 400)) {
		repeatsHeader := random.IntN(100) == 0
		for i, cell := range d.Header {
			switch {
			case repeatsHeader:
			case random.IntN(10) < textShare:
				cell = formattest.Pick(random, texts...)
			default:
				cell = formattest.DrawNumber(random, formattest.Pick(random, ".", ".", strings.Replace(",", separator, ".", 1)))
			}
			if random.IntN(10) < quotedShare {
				cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
			}
			if i > 0 {
				b.WriteString(separator)
			}
			b.WriteString(cell)
		}
		b.WriteString(lineEnd)
	}
	return formattest.Damage(random, b.String(), `"`, `"`, separator, "\n", "\r", " ", `\`, `\"`, "\uFEFF", "\n"+strings.Repeat(separator, len(d.Header)-1)+"\n")
}

func TestPeekAgreesWithNext(t *testing.T) {
	var records, passed int
	for seed := range uint64(1000) {
		random := rand.New(rand.NewPCG(seed, 0))
		o, d := drawReading(random)
		chunk := func() format.Chunk { return format.Chunk{Line: 2, Dialect: d, Data: []byte(drawTable(random, d))} }
		n, inBulk := harness.CheckBulk(t, random, o, chunk(), chunk())
		records, passed = records+n, passed+inBulk
	}
	if passed < records/3 {
		t.Errorf("only %d of %d records were read in bulk", passed, records)
	}
}

func FuzzPeek(f *testing.F) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		_, d := drawReading(random)
		table := drawTable(random, d)
		f.Add(table[:min(len(table), 300)], seed)
	}
	f.Fuzz(func(t *testing.T, data string, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		o, d := drawReading(random)
		harness.CheckBulk(t, random, o, format.Chunk{Line: 2, Dialect: d, Data: []byte(data)})
	})
}
