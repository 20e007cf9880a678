package formattest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/vec"
)

// Random is a seeded source of numbers from 0 up to n.
type Random interface{ IntN(n int) int }

// Pick returns one of some choices.
func Pick[T any](random Random, choices ...T) T { return choices[random.IntN(len(choices))] }

// Damage changes a few places of s, to nothing or to one of some pieces.
func Damage(random Random, s string, pieces ...string) string {
	for range Pick(random, 0, 0, 1, 5, 30) {
		at := random.IntN(len(s) + 1)
		s = s[:at] + Pick(random, "", Pick(random, pieces...)) + s[min(at+random.IntN(2), len(s)):]
	}
	return s
}

// DrawNumber returns digits of any length, perhaps with a minus and a mark. Only a first 0 stands alone before the mark.
func DrawNumber(random Random, mark string) string {
	digits := func() string {
		var b strings.Builder
		for range 1 + random.IntN(Pick(random, 3, 3, 8, 20)) {
			b.WriteByte("0001234567899"[random.IntN(13)])
		}
		return b.String()
	}
	whole := digits()
	if whole[0] == '0' {
		whole = "0"
	}
	return Pick(random, "", "", "-") + whole + Pick(random, "", mark+digits())
}

// outcome is all that Next tells of a record.
type outcome struct {
	line       int64
	raw, cause string
	row        []record.Value
}

func outcomeOf(d *format.Decoder, row []record.Value) outcome {
	o := outcome{line: d.Line(), raw: string(d.Raw())}
	if d.Err() != nil {
		o.cause = d.Err().Error()
	}
	for _, v := range row {
		o.row = append(o.row, v.Clone())
	}
	return o
}

// bulkCheck holds a decoder to the outcomes that are left of its chunk.
type bulkCheck struct {
	t      Failer
	random Random
	d      *format.Decoder
	whole  record.Slot
	rows   *vec.Rows
	want   []outcome
	about  func() string
}

// CheckBulk fails if a random mixture of Peek, FillWhole, Pass and Next gives other records than Next alone.
// The projection must be from Needing. It returns how many records there are, and how many Pass moved past.
func (h Harness) CheckBulk(t Failer, random Random, o *format.Options, chunks ...format.Chunk) (records, passed int) {
	t.Helper()
	plain, width := h.NewDecoder(o), len(RowFor(o.Projection))+1
	k := bulkCheck{t: t, random: random, d: h.NewDecoder(o), whole: o.Projection.Whole}
	k.rows = &vec.Rows{Values: make([]record.Value, width*Pick(random, 1, 7, vec.MaxRows, vec.MaxRows)), Width: width}
	for _, c := range chunks {
		row := k.blankRow()
		for plain.Reset(c); plain.Next(row); {
			k.want = append(k.want, outcomeOf(plain, row))
		}
		k.about = func() string { return fmt.Sprintf("%+v %+v %+v\n%q", *o, *o.Projection, c.Dialect, c.Data) }
		records += len(k.want)
		for k.d.Reset(c); ; {
			if n := k.peek(); n > 0 && random.IntN(8) > 0 {
				k.d.Pass()
				k.want, passed = k.want[n:], passed+n
				if random.IntN(4) > 0 {
					continue
				}
			}
			if !k.next() {
				break
			}
		}
	}
	return records, passed
}

func untouched() record.Value { return record.TextOf("untouched") }

func (k *bulkCheck) blankRow() []record.Value {
	return slices.Repeat([]record.Value{untouched()}, k.rows.Width)
}

func (k *bulkCheck) peek() int {
	for i := range k.rows.Values {
		k.rows.Values[i] = untouched()
	}
	k.d.Peek(k.rows)
	if k.rows.Len > len(k.want) {
		k.t.Fatalf("Peek gives %d records of %d, with %s", k.rows.Len, len(k.want), k.about())
	}
	filled := make([]bool, k.rows.Len)
	for range k.rows.Len * Pick(k.random, 0, 2, 2) {
		i := k.random.IntN(k.rows.Len)
		k.d.FillWhole(i, k.rows.Row(i))
		filled[i] = true
	}
	for i, want := range k.want[:k.rows.Len] {
		row := slices.Clone(want.row)
		if k.whole != record.NoSlot && !filled[i] {
			row[k.whole] = untouched()
		}
		if want.cause != "" || !slices.Equal(k.rows.Row(i), row) {
			k.t.Fatalf("Peek gives\n%#v\nwant\n%#v\nwith %s", k.rows.Row(i), want, k.about())
		}
	}
	return k.rows.Len
}

func (k *bulkCheck) next() bool {
	row := k.blankRow()
	if found := k.d.Next(row); found != (len(k.want) > 0) {
		k.t.Fatalf("Next gives %v before %d records, with %s", found, len(k.want), k.about())
	} else if !found {
		return false
	}
	got, want := outcomeOf(k.d, row), k.want[0]
	if got.line != want.line || got.raw != want.raw || got.cause != want.cause || !slices.Equal(got.row, want.row) {
		k.t.Fatalf("Next gives\n%#v\nwant\n%#v\nwith %s", got, want, k.about())
	}
	k.want = k.want[1:]
	return true
}

// ReadInBulk reads a chunk as a job does that needs each whole record, and returns how many records Next had to read.
func ReadInBulk(d *format.Decoder, c format.Chunk, rows *vec.Rows) (singly int) {
	for d.Reset(c); ; {
		d.Peek(rows)
		for i := range rows.Len {
			d.FillWhole(i, rows.Row(i))
		}
		switch {
		case rows.Len > 0:
			d.Pass()
		case d.Next(rows.Row(0)):
			singly++
		default:
			return singly
		}
	}
}
