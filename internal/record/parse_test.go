package record

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
)

func TestCell(t *testing.T) {
	for _, c := range []struct {
		cell           string
		mark           byte
		json, shortest string
	}{
		{"", '.', "null", "null"},
		{"TRUE", '.', "true", "true"},
		{"False", '.', "false", "false"},
		{"007", '.', `"007"`, "7"},
		{".5", '.', `".5"`, "0.5"},
		{" 12 ", '.', "12", "12"},
		{"1.10", '.', "1.10", "1.1"},
		{"-0", '.', "-0", "0"},
		{"50,000", '.', `"50,000"`, "50000"},
		{"1.234,5", ',', `"1.234,5"`, "1234.5"},
		{"1E3", '.', "1E3", "1000"},
		{"0.0000001", '.', "0.0000001", "1e-7"},
		{"1e21", '.', "1e21", "1e+21"},
		{"12345678901234567890123", '.', "12345678901234567890123", "12345678901234567890123"},
		{"1,5", '.', `"1,5"`, `"1,5"`},
		{"0,500", '.', `"0,500"`, `"0,500"`},
		{"1.2.3", '.', `"1.2.3"`, `"1.2.3"`},
		{"1e999", '.', `"1e999"`, `"1e999"`},
		{"0x10", '.', `"0x10"`, `"0x10"`},
		{"NaN", '.', `"NaN"`, `"NaN"`},
		{"-", '.', `"-"`, `"-"`},
	} {
		if v := Cell(c.cell, c.mark); v.String() != c.json || v.Shortest().String() != c.shortest {
			t.Errorf("%q gives %v, shortest %v; want %s and %s", c.cell, v, v.Shortest(), c.json, c.shortest)
		}
	}
}

// With a decimal comma, 1.000 is a thousand, and a reader of JSON would take it for one.
func TestGroupedNumberIsNoJSONNumber(t *testing.T) {
	v := Cell("1.000", ',')
	decoded, _ := Decode(string(Append(nil, v)))
	if v.String() != `"1.000"` || decoded.String() != `"1.000"` || v.Shortest().String() != "1000" {
		t.Errorf("prints as %v, decoded as %v, shortest %v", v, decoded, v.Shortest())
	}
}

func TestToNumberSaysWhy(t *testing.T) {
	for want, v := range map[string]Value{
		`input.nulls names the cells`:  TextOf("N/A"),
		`"many" is not a number`:       TextOf("many"),
		"input.decimal":                TextOf("1,5"),
		"true is a bool, not a number": BoolOf(true),
		`éé… is not a number`:          TextOf(strings.Repeat("é", 100)),
	} {
		if _, err := ToNumber(v); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %s", err, want)
		}
	}
}

func FuzzParseNumber(f *testing.F) {
	for _, s := range []string{"0", "-0.0", " 12 ", ".5", "5.", "1,234.5", "+1e-7", "9223372036854775808", "1e400", "0.0000012", "1e"} {
		f.Add(s)
	}
	grammar := regexp.MustCompile(`^[-+]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)([eE][-+]?(\d{1,4}))?$`)
	swapMarks := strings.NewReplacer(".", ",", ",", ".")
	f.Fuzz(func(t *testing.T, s string) {
		spelling := strings.Trim(s, " \t")
		v, ok := ParseNumber(s, '.')
		if swapped, ok2 := ParseNumber(swapMarks.Replace(s), ','); ok != ok2 || ok && CompareNumbers(v, swapped) != 0 {
			t.Fatalf("read as %v, but with a decimal comma as %v", v, swapped)
		}
		match := grammar.FindStringSubmatch(spelling)
		if withinLimits := match != nil && len(s) < 100 && len(match[6]) < 3; ok && match == nil || !ok && withinLimits {
			t.Fatalf("ParseNumber gives %v, and the grammar %v", ok, match != nil)
		}
		if !ok {
			return
		}
		if printed(v) != spelling || exactly(v.Shortest()).Cmp(ratOf(spelling)) != 0 {
			t.Fatalf("read as %v, shortest %v", v, v.Shortest())
		}
		if IsJSONNumber(spelling) != json.Valid([]byte(spelling)) {
			t.Fatalf("IsJSONNumber gives %v", IsJSONNumber(spelling))
		}
		if decoded, _ := Decode(string(Append(nil, v))); printed(decoded) != spelling || Compare(decoded, v) != 0 {
			t.Fatalf("decoded as %v", decoded)
		}
	})
}
