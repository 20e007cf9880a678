package json

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/vec"
)

func drawOptions(random *rand.Rand) *format.Options {
	o := &format.Options{
		Projection: formattest.Needing(formattest.Pick(random, nil, []string{"*"}, []string{"a"}, []string{"c", "*", "a/b", "z"},
			[]string{"a", "a/a", "b/c/a", "b"}, []string{"b", "a", "c", "*"})...),
		Comment:   formattest.Pick(random, "", "", "", "", ";", `{"b`),
		ParseTime: formattest.ParseUnix,
	}
	if random.IntN(4) == 0 {
		o.Types = map[string]record.Kind{formattest.Pick(random, "a", "b", "a.b"): formattest.Pick(random, record.Text, record.Number, record.Bool, record.Time)}
	}
	return o
}

// lineWriter draws records that are mostly alike.
type lineWriter struct {
	random *rand.Rand
	names  []string
	space  string
	// One value in oddity is of any kind, and one object in disorder has its names in any order.
	oddity, disorder int
}

func (w lineWriter) value(path uint64, depth int) string {
	kind := rand.New(rand.NewPCG(path, 0)).IntN(7)
	if w.random.IntN(w.oddity) == 0 {
		kind = w.random.IntN(7)
	}
	switch {
	case kind == 0 && depth < 3:
		return w.object(path, depth+1)
	case kind == 1 && depth < 3:
		elements := make([]string, w.random.IntN(4))
		for i := range elements {
			elements[i] = w.value(31*path, depth+1)
		}
		return "[" + strings.Join(elements, ","+w.space) + "]"
	case kind == 2:
		return formattest.Pick(w.random, "true", "false", "null", "1e5", "-2.50E-07", "0e+1", "1e399", "1e999", "-0", "0.0000001", strings.Repeat("9", 30+w.random.IntN(4)))
	case kind < 5:
		return formattest.DrawNumber(w.random, ".")
	}
	piece := func() string {
		return formattest.Pick(w.random, "", "", "x", "12", "é北", `\"`, `\\`, `\n`, `\u0001`, `\ud83d\uDE00`, `,\"a\":`, strings.Repeat("y", w.random.IntN(40)))
	}
	return `"` + piece() + piece() + `"`
}

func (w lineWriter) object(path uint64, depth int) string {
	var members []string
	disordered := w.random.IntN(w.disorder) == 0
	for i := range w.names {
		if disordered {
			i = w.random.IntN(len(w.names))
		}
		if w.random.IntN(5) > 0 {
			members = append(members, `"`+w.names[i]+`":`+w.space+w.value(31*path+uint64(i)+1, depth))
		}
	}
	return "{" + strings.Join(members, ","+w.space) + "}"
}

func drawLines(random *rand.Rand) string {
	w := lineWriter{random: random, space: formattest.Pick(random, "", " "), oddity: formattest.Pick(random, 2, 20, 1000), disorder: formattest.Pick(random, 3, 50, 1000),
		names: []string{"a", formattest.Pick(random, `\u0061`, "", strings.Repeat("n", 22+random.IntN(12))), "b", "c"}}
	path, start, end := random.Uint64(), formattest.Pick(random, "", "", "", " "), formattest.Pick(random, "\n", "\n", "\n", "\r\n", ",\n", "\r")
	var b strings.Builder
	for range random.IntN(formattest.Pick(random, 5, 60, 400)) {
		b.WriteString(start + w.object(path, 0) + end)
	}
	return formattest.Damage(random, b.String(), `"`, `\`, ",", ":", "{", "}", "[", "]", "\n", "\r", "\t", " ", "0", "-", ".", "e", "u", "\n#\n", "\n;")
}

func linesChunk(data string) format.Chunk {
	return format.Chunk{Line: 1, Dialect: format.Dialect{Format: format.JSONL}, Data: []byte(data)}
}

func drawDialect(random *rand.Rand) format.Dialect {
	lines := format.Dialect{Format: format.JSONL}
	return formattest.Pick(random, lines, lines, format.Dialect{Format: format.JSON}, format.Dialect{Format: format.JSON, InArray: true})
}

func drawChunk(random *rand.Rand) format.Chunk {
	data, d := drawLines(random), drawDialect(random)
	if d.InArray {
		data = strings.NewReplacer("}\n", "},\n", ", ", ",\r\n"+strings.Repeat(" ", random.IntN(40))).Replace(data)
	}
	return format.Chunk{Line: 1, Dialect: d, Data: []byte(data)}
}

func TestWalkerSkipsBlocksAsBytes(t *testing.T) {
	for seed := range uint64(300) {
		text := drawLines(rand.New(rand.NewPCG(seed, 0)))
		if seed%2 == 0 {
			text = strings.ReplaceAll(text, `\`, "]")
		}
		var got, want walker
		for text != "" {
			piece := text[:min(len(text), 200)]
			n, done, _ := got.Skip(piece)
			if wantN, wantDone, _ := want.skipBytes(piece); n != wantN || done != wantDone || got != want {
				t.Fatalf("%q gives %d and %+v, want %d and %+v", piece, n, got, wantN, want)
			}
			text = strings.TrimLeft(text[max(n, 1):], ",\r\n ")
		}
	}
}

func TestPeekAgreesWithNext(t *testing.T) {
	var records, passed int
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 0))
		n, inBulk := harness.CheckBulk(t, random, drawOptions(random), drawChunk(random), drawChunk(random))
		records, passed = records+n, passed+inBulk
	}
	if passed < records/3 {
		t.Errorf("only %d of %d records were read in bulk", passed, records)
	}
}

func TestPeekAtItsBounds(t *testing.T) {
	var manyNames strings.Builder
	for i := range 3 * maxLayoutSize {
		fmt.Fprintf(&manyNames, `{"a":1,"n%d":{"m%d":2}}`+"\n", i%20, i)
	}
	list := func(n int) string { return `{"a":[` + strings.Repeat("1,", n) + "2]}\n" }
	for _, data := range []string{
		manyNames.String(),
		strings.Repeat(list(1)+list(maxMarks/3)+list(maxMarks), 4),
		strings.Repeat(`{"a":`+nestedLists(record.MaxDepth-1)+"}\n"+`{"a":`+nestedLists(record.MaxDepth)+"}\n", 4),
		strings.Repeat(`{"`+strings.Repeat("n", maxGapBytes+1)+`":1,"a":2}`+"\n", 4),
	} {
		harness.CheckBulk(t, rand.New(rand.NewPCG(1, 0)), &format.Options{Projection: formattest.Needing("a", "*")}, linesChunk(data))
	}
}

func TestFullLayoutsAreLearntAfresh(t *testing.T) {
	o := &format.Options{Projection: formattest.Needing("a")}
	r, rows := newLinesReader(o).(*linesReader), vec.NewRows(1)
	// read returns how many records have not matched since the layouts were empty.
	read := func(lines string) int {
		c := linesChunk(lines)
		for r.Reset(&c); !r.Cursor.Done(); r.Pass() {
			r.Peek(rows, rows.Cap())
			if got := rows.Row(rows.Len - 1)[0].String(); got != "1" {
				t.Fatalf("a is %s", got)
			}
		}
		return r.bulk.misses
	}
	for i := 0; i == 0 || !r.bulk.layouts.isFull(); i++ {
		read(strings.Repeat(fmt.Sprintf(`{"n%d":{"m%d":[[[[[[[[2]]]]]]]]},"a":1}`+"\n", i%50, i), 10))
	}
	usual := strings.Repeat(`{"b": [2, "x"], "a": 1}`+"\n", forgetAfter+1000)
	if misses := read(usual); misses > 2*patience {
		t.Errorf("%d records did not match", misses)
	}
}

// FuzzPeek reads its lines twice, so that each comes again once it has been learnt, and then with their halves mixed.
func FuzzPeek(f *testing.F) {
	for seed := range uint64(20) {
		lines := drawLines(rand.New(rand.NewPCG(seed, 0)))
		f.Add(lines[:min(len(lines), 400)], seed)
	}
	f.Fuzz(func(t *testing.T, data string, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		mixed := data[:random.IntN(len(data)+1)] + data[random.IntN(len(data)+1):]
		c := linesChunk(data + "\n" + data + "\n" + mixed + strings.Repeat("\n", 100))
		c.Dialect = drawDialect(random)
		harness.CheckBulk(t, random, drawOptions(random), c)
	})
}

func TestLearningAnOrderMakesNoGarbage(t *testing.T) {
	var members strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&members, `"n%d":1,`, i)
	}
	l := newLayouts(&fieldNode{}, formattest.Needing(), 0)
	l.learn("{" + members.String() + `"last":1}`)
	// This is refused only after a search of all names, and may be tried for as long as the input lasts.
	if n := testing.AllocsPerRun(10, func() { l.learn(`{"last":1,"n0":1}`) }); n > 0 {
		t.Errorf("it makes %v allocations", n)
	}
}
