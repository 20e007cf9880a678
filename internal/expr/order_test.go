package expr

import (
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/times"
)

// orderFor returns the order of a field, in an input with a time format.
func orderFor(t testing.TB, d Declaration, format string) *Order {
	parser, err := times.NewParser(format, nil)
	if err != nil {
		t.Fatal(err)
	}
	return OrderOf(Declare(Slot(0), d), Options{Times: parser})
}

func TestKeys(t *testing.T) {
	const ambiguous = "ambiguous"
	asText, asTime := Declaration{Kind: record.Text}, func(format string) Declaration { return Declaration{Kind: record.Time, Format: format} }
	s := sampleRecord(t)
	for _, c := range []struct {
		declared     Declaration
		source, want string
	}{
		{source: `[1.50, "12.004", "$1,240.00", "8%", "n/a", "u17", true, null]`, want: `[1.5,12.004,1240,8,"n/a","u17",true,null]`},
		{source: `{at: "14 Mar 2026", n: ["007"]}`, want: `{"at":"2026-03-14T00:00:00Z","n":[7]}`},
		{source: `[1773520200, "1773520200", "2026-03", "2026-02-31", "10.0.0.1"]`, want: `[1773520200,1773520200,"2026-03","2026-02-31","10.0.0.1"]`},
		{source: `"03/04/2026"`, want: ambiguous},
		{source: `["3/14/26"]`, want: ambiguous},
		{source: `"3/14/26 8:30 PM"`, want: ambiguous},
		{source: `"14-MAR-26"`, want: ambiguous},
		{source: `["1/2/3", "10/20/30/40", "10/20/300", "1/", "14-ABC-26"]`, want: `["1/2/3","10/20/30/40","10/20/300","1/","14-ABC-26"]`},
		{asText, `["10", "03/04/2026", ["$5"], 1.0]`, `["10","03/04/2026",["$5"],1]`},
		{asTime(""), `[1773520200, "1773520200000", 7]`, `["2026-03-14T20:30:00Z","2026-03-14T20:30:00Z",7]`},
		{asTime("%d/%m/%y"), `["03/04/26", "2026-03-14", "n/a"]`, `["2026-04-03T00:00:00Z","2026-03-14T00:00:00Z","n/a"]`},
		{asTime("%d%m%Y"), `[14032026, 01042026]`, `["2026-03-14T00:00:00Z","2026-04-01T00:00:00Z"]`},
		{Declaration{Kind: record.Time, Zone: "Asia/Tokyo"}, `"2026-03-14 09:00"`, `"2026-03-14T00:00:00Z"`},
	} {
		key, err := orderFor(t, c.declared, c.declared.Format).Key(s.mustCompile(t, c.source)(s.env()))
		got := key.String()
		if errors.Is(err, times.ErrAmbiguous) {
			got = ambiguous
		}
		if got != c.want {
			t.Errorf("%s as %v has the key %s, %v; want %s", c.source, c.declared, got, err, c.want)
		}
	}
}

func TestCompareKeysAgreesWithOrderedBytes(t *testing.T) {
	keys := []record.Value{record.BoolOf(false), record.BoolOf(true), record.Int(-1), record.Int(2), record.TimeOf(0), record.TimeOf(1),
		record.TextOf(""), record.TextOf("n/a"), record.ListOf(""), record.ListOf(string(record.Append(nil, record.Int(1)))), record.ObjectOf("")}
	for _, a := range keys {
		for _, b := range keys {
			for _, descending := range []bool{false, true} {
				want := strings.Compare(string(record.AppendOrdered(nil, a, descending)), string(record.AppendOrdered(nil, b, descending)))
				if got := CompareKeys(a, b, descending); got != want {
					t.Errorf("%v and %v, descending %v, give %d; want %d", a, b, descending, got, want)
				}
			}
		}
	}
}

// documentedSpellings are those of the manual, and the longest and the oddest that the parsers take.
func documentedSpellings() []string {
	all := []string{"12", "007", ".5", "1e3", "50,000", "-5", "+5", "12.004", "$1,240.00", "8%", "US$ 5", "USD 5", "(€ 5)", "− $5", "5 kr", "$98.8K",
		"2026-03-14T08:30:00Z", "2026-03-14t08:30:00z", "2026-03-14 08:30:00,250", "20260314T083000Z", "20260314T0830", "Sat, 14 Mar 2026 08:30:00 GMT",
		"Sat Mar 14 08:30:00 2026", "14/Mar/2026:08:30:00 +0000", "Wednesday, September 30, 2026", "wed 2026-09-30", "sept. 30, 2026"}
	for _, date := range []string{"2026-03-14", "2026/03/14", "14.03.2026", "14 Mar 2026", "14-Mar-2026", "March 14, 2026", "2026年3月14日",
		"14/03/2026", "03/14/2026", "03/03/2026", "14-03-2026", "03-14-2026", "4.3.2026", "2026-Mar-14", "2026.03.14"} {
		all = append(all, date)
		for _, clock := range []string{"08:30", "08:30:15.25", "8:30 PM"} {
			for _, zone := range []string{"", "Z", "+02:00", " +0200", "+02", " UTC", " GMT", " CEST"} {
				all = append(all, date+" "+clock+zone)
			}
		}
	}
	return all
}

// plainKey is Order.Key for text, with no shortcut.
func plainKey(o *Order, s string) (record.Value, bool) {
	v := record.TextOf(s)
	if n, ok := record.ParseAmount(s, o.decimal); ok {
		return n, true
	}
	// Only the field of the input's time is a Unix number.
	if _, ok := record.ParseNumber(strings.TrimSpace(s), '.'); ok {
		return v, true
	}
	if t, ok := o.times.try(v); ok {
		return record.TimeOf(t), true
	}
	if t, ok := o.months.Try(v); ok {
		return record.TimeOf(t), true
	}
	if t, ok := readClock(s); ok {
		return record.TimeOf(t), true
	}
	return v, !hasSeveralReadings(o.times.why(v)) && checkShortDate(v) == nil
}

func checkShortcuts(t interface{ Fatalf(string, ...any) }, o *Order, s string) {
	want, ok := plainKey(o, s)
	if got, err := o.Key(record.TextOf(s)); record.Compare(got, want) != 0 || (err == nil) != ok {
		t.Fatalf("%q has the key %v, %v; the parsers give %v, %v", s, got, err, want, ok)
	}
}

func TestShortcutsRuleOutNoSpelling(t *testing.T) {
	o, all := orderFor(t, Declaration{}, ""), documentedSpellings()
	for _, s := range all {
		if key, _ := plainKey(o, s); key.Kind() == record.Text {
			t.Errorf("the parsers do not read %q", s)
		}
		checkShortcuts(t, o, s)
	}
	pads := rapid.SampledFrom([]string{"", " ", "  ", "\t", "\u00a0", "\r\n", strings.Repeat(" ", 30)})
	rapid.Check(t, func(t *rapid.T) {
		for _, s := range all {
			s = strings.ReplaceAll(s, " ", " "+pads.Draw(t, "inside"))
			checkShortcuts(t, o, pads.Draw(t, "before")+rapid.SampledFrom([]string{s, strings.ToUpper(s), strings.ToLower(s)}).Draw(t, "case")+pads.Draw(t, "after"))
		}
	})
}

func TestShortcutsRuleOutNothingInTheInputsFormat(t *testing.T) {
	for format, s := range map[string]string{
		"%d%b%Y": "14mar2026", "%b%d %Y": "Mar14 2026", "%d/%m/%y": "03/04/26", "/%Y/%m/%d": "/2026/03/14", "%H:%M": "8:30",
		"day%j of %Y": "day73 of 2026", "the report that was made on %F": "the report that was made on 2026-03-14",
	} {
		if key, err := orderFor(t, Declaration{}, format).Key(record.TextOf(s)); key.Kind() != record.Time {
			t.Errorf("%q has the key %v, %v, where times are written %s", s, key, err, format)
		}
	}
}

func FuzzOrderKey(f *testing.F) {
	for _, s := range documentedSpellings()[:40] {
		f.Add(s)
	}
	f.Add("9:05:10.5 PM")
	f.Add("Jan 2026")
	f.Add("１２")
	f.Add("−1 250")
	o := orderFor(f, Declaration{}, "")
	f.Fuzz(func(t *testing.T, s string) { checkShortcuts(t, o, s) })
}

func plainTexts() []string {
	return []string{"GET", "u17", "/api/v2/users/17", "10.0.0.1", "Mozilla/5.0 (X11; Linux x86_64)", "3f2a9c1e-77b0-4c1d-9d3e-0a1b2c3d4e5f",
		"the quick brown fox jumps over the lazy dog", "A-1234", "2026-03-14T08:30:00Z", "12.5"}
}

func TestKeysOfCommonTextAllocateNothing(t *testing.T) {
	for _, format := range []string{"", "%d/%m/%Y %T"} {
		o := orderFor(t, Declaration{}, format)
		for _, s := range plainTexts() {
			if n := testing.AllocsPerRun(10, func() { o.KeyOrSelf(record.TextOf(s)) }); n != 0 {
				t.Errorf("%q allocates %v times, with the format %q", s, n, format)
			}
		}
	}
}

func BenchmarkOrderKey(b *testing.B) {
	for _, format := range []string{"", "%F %T"} {
		o := orderFor(b, Declaration{}, format)
		for _, s := range plainTexts() {
			b.Run(format+"/"+s, func(b *testing.B) {
				for b.Loop() {
					o.KeyOrSelf(record.TextOf(s))
				}
			})
		}
	}
}
