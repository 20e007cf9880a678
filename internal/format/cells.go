package format

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// Inferred stands for the type of a field that the job gives none.
const Inferred = record.Null

// textByFormat stands for the type of a field that its format makes text. Unlike text that the job
// declares, it can be one of the job's nulls.
const textByFormat = record.Object + 1

// CellReader gives untyped text its kind, and typed values the kind that the job asks for.
type CellReader struct {
	Marks
	nulls []string
	// KeepsEmpty makes an empty cell text, not null.
	KeepsEmpty bool
	parseTime  func(record.Value) (record.Value, error)
}

// NewCellReader returns a reader with the decimal mark and the nulls of o.
func NewCellReader(o *Options) CellReader {
	mark := cmp.Or(o.Decimal, '.')
	return CellReader{Marks: Marks{Decimal: mark, EitherMark: mark != '.'}, nulls: o.Nulls, parseTime: o.ParseTime}
}

// Value reads a cell. With no type it fails only for a doubtful number, and returns its text too.
func (r *CellReader) Value(cell string, kind record.Kind) (record.Value, error) {
	switch {
	case cell == "" && (!r.KeepsEmpty || kind != record.Text && kind != textByFormat):
		return record.NullValue(), nil
	case len(r.nulls) > 0 && kind != record.Text && slices.Contains(r.nulls, strings.TrimSpace(cell)):
		return record.NullValue(), nil
	case kind == textByFormat:
		return record.TextOf(cell), nil
	case kind != Inferred:
		return r.convert(record.TextOf(cell), kind)
	case cell[0] > '9' && !record.MayBeNumber(cell):
		return record.Cell(cell, '.'), nil
	case cell[0] == '/' || startsAsDate(cell):
		// Paths and dates are the commonest text that the number parser would be slow to decline.
		return record.TextOf(cell), nil
	case r.EitherMark:
		return r.numberWithEitherMark(cell)
	}
	if v, ok := record.ParseNumber(cell, '.'); ok {
		return v, nil
	}
	return record.TextOf(cell), nil
}

func startsAsDate(cell string) bool { return len(cell) > 4 && cell[4] == '-' && IsDigit(cell[3]) }

// convert returns a value that is no list as the given kind. Null stays null.
func (r *CellReader) convert(v record.Value, kind record.Kind) (record.Value, error) {
	switch {
	case v.IsNull() || v.Kind() == kind:
		return v.Shortest(), nil
	case v.Kind() == record.Object:
		return v, fmt.Errorf("%s is an object, not %s", record.Describe(v), kind.WithArticle())
	case kind == record.Text && v.Kind() == record.Number && v.Str() != "":
		return record.TextOf(v.Str()), nil
	case kind == record.Text:
		return record.TextOf(record.Borrow(record.AppendText(nil, v))), nil
	case v.Kind() == record.Text && IsBlank(v.Str()):
		return record.NullValue(), nil
	case kind == record.Number:
		return r.toNumber(v)
	case kind == record.Bool:
		return toBool(v)
	case kind == record.Time && r.parseTime != nil:
		if v.Kind() == record.Text {
			v = record.Cell(strings.TrimSpace(v.Str()), '.')
		}
		return r.parseTime(v)
	}
	return v, errors.New("it cannot be read as " + kind.WithArticle())
}

func (r *CellReader) toNumber(v record.Value) (n record.Value, err error) {
	if r.EitherMark && v.Kind() == record.Text {
		if n, err = r.numberWithEitherMark(v.Str()); err != nil || n.Kind() == record.Number {
			return n.Shortest(), err
		}
	}
	n, err = record.ToNumber(v)
	return n.Shortest(), err
}

func toBool(v record.Value) (record.Value, error) {
	var buf [8]byte
	spelling := v.Str()
	if v.Kind() != record.Text {
		spelling = record.Borrow(record.AppendText(buf[:0], v))
	}
	spelling = strings.TrimSpace(spelling)
	for i, word := range [...]string{"false", "true", "no", "yes", "f", "t", "n", "y", "0", "1"} {
		if strings.EqualFold(spelling, word) {
			return record.BoolOf(i%2 == 1), nil
		}
	}
	return v, fmt.Errorf("%s is not a bool", record.Describe(v))
}
