package json

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/format/formattest"
	"github.com/riffle/riffle/internal/record"
)

// standardFields is RowReader's twin. It returns each name, and then its value.
func standardFields(t *testing.T, line string) (fields []any, ok bool) {
	if !json.Valid([]byte(line)) || !hasBraces(line) || !utf8.ValidString(line) {
		return nil, false
	}
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.UseNumber()
	for token, err := decoder.Token(); decoder.More(); {
		var value any
		if err == nil {
			token, err = decoder.Token()
		}
		if err = errors.Join(err, decoder.Decode(&value)); err != nil {
			t.Fatal(err)
		}
		fields = append(fields, token, value)
	}
	return fields, true
}

func FuzzRowsAgreeWithTheStandardLibrary(f *testing.F) {
	formattest.SeedRows(f)
	f.Add(`{"a":1.234e999,"b":[-0.` + strings.Repeat("1", 2*record.MaxNumberDigits) + `]}`)
	f.Fuzz(func(t *testing.T, line string) {
		if strings.Count(line, "[")+strings.Count(line, "{") > 8*record.MaxDepth {
			t.Skip("the standard library allows deeper nesting")
		}
		want, valid := standardFields(t, line)
		r := NewRowReader()
		// The reader meets the line with the prefixes of other rows, and then with its own.
		for _, before := range []string{`{"a":1,"b":2,"c":3}`, line, `{"a":1,"\u0061":2}`, line} {
			r.Read(before)
		}
		row, ok := r.Read(line)
		if ok != valid || isRow(line) != valid {
			t.Fatalf("the standard library accepts it: %t; Read: %t; isRow: %t", valid, ok, isRow(line))
		}
		if !ok {
			return
		}
		var got []any
		row.Each(func(name string, v record.Value) { got = append(got, name, standardJSON(t, v.String())) })
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		if rest, ok := r.AppendWithoutFirst(nil, line); ok {
			if got, _ := standardFields(t, string(rest)); !slices.EqualFunc(got, want[2:], reflect.DeepEqual) {
				t.Errorf("without its first field it is %s", rest)
			}
		}
	})
}

func TestARowMayBeMoreThanARecordMay(t *testing.T) {
	for what, line := range map[string]string{
		"repeated names": `{"a":{"b":1,"b":2},"a":3}`,
		"deep":           `{"a":` + nestedLists(8*record.MaxDepth-1) + "}",
		"large":          `{"a":"` + strings.Repeat("x", 9<<20) + `"}`,
	} {
		if row, ok := NewRowReader().Read(line); !ok || !isRow(line) || string(row.AppendJSON(nil)) != line {
			t.Errorf("%s: the row does not come back as it was", what)
		}
	}
	tooDeep := `{"a":` + nestedLists(8*record.MaxDepth) + "}"
	if _, ok := NewRowReader().Read(tooDeep); ok || isRow(tooDeep) {
		t.Error("the depth of a row has no bound")
	}
}
