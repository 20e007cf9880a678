package record

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/width"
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
		{"1 250,50", ',', `"1 250,50"`, "1250.5"},
		{"-2\u00a0400\u202f000.25", '.', "\"-2\u00a0400\u202f000.25\"", "-2400000.25"},
		{"+1 250", '.', `"+1 250"`, "1250"},
		{"−0,75", ',', `"−0,75"`, "-0.75"},
		{"−12 345 678 901 234 567 890 123", '.', `"−12 345 678 901 234 567 890 123"`, "-12345678901234567890123"},
		{"－１２５０．５", '.', `"－１２５０．５"`, "-1250.5"},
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

func TestTextWithDigitsIsNoNumber(t *testing.T) {
	for _, s := range []string{"12 345 Main St", "2026 001", "555 123 4567", "+48 601 234 567", "030 123", "114 55", "1  234",
		"1 234,567.5", "1,234 567", "0.123 456", "− 5", "−", "−-5", "１２月", "１²"} {
		if v := Cell(s, '.'); v.Kind() != Text {
			t.Errorf("%q is read as %v", s, v.Shortest())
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
	for _, s := range []string{"0", "-0.0", " 12 ", ".5", "5.", "1,234.5", "+1e-7", "9223372036854775808", "1e400", "0.0000012", "1e", "−1 234\u00a0567.5", "１．５"} {
		f.Add(s)
	}
	grammar := regexp.MustCompile(`^[-+]?((\d+|[1-9]\d{0,2}(?:(,\d{3})+|(?: \d{3})+))(\.\d*)?|\.\d+)([eE][-+]?(\d{1,4}))?$`)
	phone := regexp.MustCompile(`^\+(\d{3}( \d{3}){2}|\d+( \d{3}){3,})$`)
	swapMarks := strings.NewReplacer(".", ",", ",", ".", "．", "，", "，", "．")
	plainSpaces := strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ")
	f.Fuzz(func(t *testing.T, s string) {
		spelling := strings.Trim(s, " \t")
		v, ok := ParseNumber(s, '.')
		if swapped, ok2 := ParseNumber(swapMarks.Replace(s), ','); ok != ok2 || ok && CompareNumbers(v, swapped) != 0 {
			t.Fatalf("read as %v, but with a decimal comma as %v", v, swapped)
		}
		plain, maxBytes := spelling, 100
		if rest, negative := strings.CutPrefix(plain, minusSign); negative {
			plain = "-" + rest
		} else if startsFullwidth(plain) {
			plain, maxBytes = width.Fold.String(plain), maxExactDigits
		}
		plain = plainSpaces.Replace(plain)
		match := grammar.FindStringSubmatch(plain)
		if withinLimits := match != nil && len(s) < maxBytes && len(match[6]) < 3 && !phone.MatchString(plain); ok && match == nil || !ok && withinLimits {
			t.Fatalf("ParseNumber gives %v, and the grammar %v", ok, match != nil)
		}
		if !ok {
			return
		}
		if printed(v) != spelling || exactly(v.Shortest()).Cmp(ratOf(strings.ReplaceAll(plain, " ", ""))) != 0 {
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
