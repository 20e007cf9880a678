package record

import (
	"strings"
	"testing"
)

// amounts has the spellings of each number, for the decimal mark 0. Those of "" are none.
func amounts() map[string][]string {
	return map[string][]string{
		"1240": {"1240", "1,240", " 1240.0 ", "1.24e3", "$1,240.00", "$ 1,240", "US$1240", "USD 1,240", "1240 USD", "1,240.00$", "£1.24k", "+$1240",
			"1.240 €", "1.240,00\u00a0€", "€1.240,00", "¥1,240", "1240円", "1240 kr", "1240 zł", "1240%", "1.24K USD"},
		"-5":                     {"-5", "-$5", "$-5", "−$5", "($5)", "(5 €)", "(5%)", "-5 %", "- $5", "-USD 5"},
		"0.5":                    {".5", "0,5", "$.50", "0,5 €", "0.5 €", ".5%"},
		"0":                      {"-0", "-$0.00", "($0)"},
		"98800":                  {"$98.8K", "$98.8 thousand"},
		"350000000":              {"$350M", "$350 million", "$350mm", "$0.35bn", "350M €"},
		"1234567":                {"1.234.567 €", "$1.234.567", "1,234,567"},
		"-123456789012345678901": {"($123,456,789,012,345,678,901)"},
		"": {"", "$", "%", "-", "n/a", "()", "($)", "(5)", "5K", "5 m", "$5 apples", "$5x", "--$5", "-$-5", "(-$5)", "$5%", "$$5", "5$5", "$1,24,0",
			"192.168.100.200", "1.2.3", "14.03.2026", "2026-03-14", "12:30", "LH 400", "ABC123", "USD-5", "USD", "$1e399T"},
	}
}

func TestParseAmount(t *testing.T) {
	for want, spellings := range amounts() {
		for _, s := range spellings {
			if n, ok := ParseAmount(s, 0); ok != (want != "") || ok && printed(n) != want {
				t.Errorf("%q gives %v, %v; want %q", s, n, ok, want)
			}
		}
	}
}

func TestTheMarkSettlesOnlyWhatHasTwoReadings(t *testing.T) {
	for s, want := range map[string][2]string{
		"1.240": {"1.24", "1240"}, "1,240": {"1240", "1.24"}, "1.240 €": {"1.24", "1240"}, "$1,240": {"1240", "1.24"},
		"1,5": {"1.5", "1.5"}, "1.5%": {"1.5", "1.5"}, "$1,240.50": {"1240.5", "1240.5"}, "1.240,50 €": {"1240.5", "1240.5"},
	} {
		for i, mark := range []byte{'.', ','} {
			if n, _ := ParseAmount(s, mark); printed(n) != want[i] {
				t.Errorf("%q with the mark %c gives %v; want %s", s, mark, n, want[i])
			}
		}
	}
}

func TestMissingMarks(t *testing.T) {
	for want, all := range map[bool][]string{
		true:  {"", " ", "-", "NA", "n/a", " N/A ", "nan", "NULL", "#n/a", `\N`},
		false: {"0", "--", "N", "none of them", "NAB"},
	} {
		for _, s := range all {
			if IsMissingMark(s) != want {
				t.Errorf("%q gives %v", s, !want)
			}
		}
	}
}

func FuzzParseAmount(f *testing.F) {
	for _, spellings := range amounts() {
		for _, s := range spellings {
			f.Add(s, uint8(len(s)))
		}
	}
	f.Fuzz(func(t *testing.T, s string, choice uint8) {
		mark := []byte{0, '.', ','}[choice%3]
		n, ok := ParseAmount(s, mark)
		if bare, isBare := ParseNumber(s, '.'); isBare && mark != ',' && (!ok || CompareNumbers(n, bare) != 0) {
			t.Fatalf("the number %v is read as %v", bare, n)
		}
		if !ok {
			return
		}
		// Equal amounts must tie, so none keeps a spelling.
		if encoded := string(Append(nil, n)); n.Kind() != Number || HasSpellings(encoded) {
			t.Fatalf("got %v", n)
		}
		significant := func(s string) string {
			s = strings.Map(func(r rune) rune { return map[bool]rune{true: r - '０' + '0', false: r}['０' <= r && r <= '９'] }, s)
			return strings.Trim(strings.Map(func(r rune) rune { return map[bool]rune{true: r, false: -1}['0' <= r && r <= '9'] }, s), "0")
		}
		digits, _ := n.digits(nil)
		if len(significant(s)) <= maxExactDigits && !strings.HasPrefix(significant(s), string(digits)) {
			t.Fatalf("%v has other digits", n)
		}
		if n.Sign() < 0 && !strings.ContainsAny(s, "-−(") {
			t.Fatalf("%v is negative", n)
		}
	})
}
