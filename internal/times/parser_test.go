package times

import (
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/record"
)

func mustParser(t testing.TB, format, zoneName string) *Parser {
	t.Helper()
	zone, err := LoadZone(zoneName)
	if err != nil {
		t.Fatal(err)
	}
	p, err := NewParser(format, zone)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// checkParse reads text as a cell and as text. want is a time in UTC, or a part of the error.
func checkParse(t *testing.T, p *Parser, text, want string) {
	t.Helper()
	for _, v := range []record.Value{record.Cell(text, '.'), record.TextOf(text)} {
		instant, err := p.Parse(v)
		if got := instant.UTC().Format(time.RFC3339Nano); err == nil && got != want {
			t.Errorf("%v gives %s; want %s", v, got, want)
		} else if err != nil && (!strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), text)) {
			t.Errorf("%v: %v; want %s", v, err, want)
		}
	}
}

func TestAutomaticSpellings(t *testing.T) {
	p := mustParser(t, "", "UTC")
	for want, spellings := range map[string][]string{
		"2026-03-14T00:00:00Z": {"2026-03-14", "2026/03/14", "2026/3/14", "2026.03.14", "14.03.2026", "14.3.2026", "14/03/2026",
			"03/14/2026", "3/14/2026", "14-03-2026", "14 Mar 2026", "14-MAR-2026", "March 14, 2026", "Mar 14 2026", "Mar. 14, 2026",
			"Saturday, 14 March 2026", "2026年3月14日", " 2026-03-14 ", "3/14/2026 12:00 AM", "1773446400"},
		"2026-03-14T20:30:00Z": {"2026-03-14T20:30:00Z", "2026-03-14t20:30:00z", "2026-03-14 20:30:00", "2026-03-14T20:30",
			"2026-03-14T20:30Z", "2026-03-14T22:30:00+02:00", "2026-03-14T22:30:00+0200", "2026-03-14 22:30:00+02",
			"2026-03-14 15:00:00 -05:30", "2026-03-14 20:30:00 UTC", "2026-03-14 20:30 GMT", "20260314T203000Z",
			"Sat, 14 Mar 2026 20:30:00 GMT", "Sat, 14 Mar 2026 16:30:00 EDT", "Sat, 14 Mar 2026 21:30:00 +0100",
			"Sat Mar 14 20:30:00 2026", "Sat Mar 14 21:30:00 CET 2026", "Sat Mar 14 20:30:00 +0000 2026",
			"14/Mar/2026:20:30:00 +0000", "3/14/2026 8:30 PM", "3/14/2026, 8:30:00\u202fPM", "March 14, 2026 at 8:30pm",
			"2026年3月14日 20:30", "2026年3月14日20时30分", "2026-03-14 21:30:00 +0100 CET", "2026-03-14T21:30:00+01:00[Europe/Paris]",
			"Sat Mar 14 2026 21:30:00 GMT+0100 (Central European Standard Time)", "2026-03-15 04:30:00 +0800 CST",
			"1773520200", "1773520200000", "1773520200000000", "1773520200000000000", "1.7735202e9"},
		"2026-03-14T20:30:00.25Z": {"2026-03-14T20:30:00.25Z", "2026-03-14 20:30:00,250", "1773520200.25", "1773520200250"},
		"2026-03-14T20:30:00.123456789Z": {"2026-03-14T20:30:00.1234567899Z", "1773520200.123456789", "1773520200.1234567899",
			"1773520200123.456789"},
		"2026-03-14T12:00:00Z":           {"14 Mar 2026 12 PM", "14 Mar 2026 12:00 p.m."},
		"2026-03-03T00:00:00Z":           {"03/03/2026", "Tue Mar  3 00:00:00 2026"},
		"2026-04-03T00:00:00Z":           {"03.04.2026"},
		"2026-09-01T00:00:00Z":           {"1 Sept 2026", "1 september 2026"},
		"2024-02-29T00:00:00Z":           {"2024-02-29T00:00:00Z"},
		"1973-03-03T09:46:40Z":           {"100000000", "100000000000"},
		"1678-01-01T00:00:00Z":           {"1678-01-01T00:00:00Z"},
		"2261-12-31T23:59:59Z":           {"2261-12-31T23:59:59Z"},
		"2016-12-31T23:59:59.999999999Z": {"2016-12-31T23:59:60Z"},

		`give the format "%d/%m/%Y" if the day is first, or "%m/%d/%Y"`: {"03/04/2026"},
		"February 2026 has no day":                                      {"2026-02-31", "2026-02-29T00:00:00Z", "31/02/2026", "02/30/2026", "2026-02-00"},
		"February 1900 has no day":                                      {"1900-02-29T00:00:00Z"},
		"there is no month":                                             {"2026-13-01T00:00:00Z", "13/13/2026", "03.14.2026"},
		"there is no hour":                                              {"2026-03-14T24:00:00Z"},
		"there is no minute":                                            {"2026-03-14T20:60:00Z"},
		"there is no second":                                            {"2026-03-14T20:30:60Z"},
		"not in that half":                                              {"2026-03-14 13:00 AM"},
		"several zones are called":                                      {"2026-03-14 20:30 CST", "Sat Mar 14 20:30:00 IST 2026"},
		"has the unknown zone XYZT":                                     {"2026-03-14 20:30 XYZT"},
		"years 1678 to 2261":                                            {"1677-12-31T23:59:59Z", "2262-01-01", "0001-01-01T00:00:00Z", "99999999999", "1e30"},
		"spreadsheet's day number":                                      {"45859", "45859.354"},
		"set input.time.since":                                          {"Mar 14 20:30:00", "Jan  1 00:00:01.5"},
		`give the format "%Y%m%d%H%M%S"`:                                {"20260314203000"},
		"from 1e8 up":                                                   {"20260314", "99999999", "-1773520200"},
		"known spelling": {"soon", "14/03/26", "2026-03-14T", "2026-03-14 20", "2026-03-14T20:30:00+25:00",
			"2026-03-14T20:30:00+2", "2026-03-14T20:30:00Z and more", "2026-03-145", "2026-03-14T20:30:00.Z"},
	} {
		for _, text := range spellings {
			checkParse(t, p, text, want)
		}
	}
}

func TestSuggestedFormatsReadTheAmbiguousTime(t *testing.T) {
	suggested := regexp.MustCompile(`format "(.*)" if the day is first, or "(.*)" if`)
	for text, clock := range map[string]string{
		"03/04/2026":                  "T00:00:00Z",
		"3-4-2026 8:30":               "T08:30:00Z",
		"3/4/2026, 8:30:15.5 PM":      "T20:30:15.5Z",
		"Fri 03/04/2026 8pm":          "T20:00:00Z",
		"03/04/2026T08:30:00,25+0100": "T07:30:00.25Z",
	} {
		_, err := mustParser(t, "", "UTC").Parse(record.TextOf(text))
		if !errors.Is(err, ErrAmbiguous) {
			t.Fatalf("%q gives %v", text, err)
		}
		formats := suggested.FindStringSubmatch(err.Error())
		checkParse(t, mustParser(t, formats[1], "UTC"), text, "2026-04-03"+clock)
		checkParse(t, mustParser(t, formats[2], "UTC"), text, "2026-03-04"+clock)
	}
}

func TestFormatsAndZones(t *testing.T) {
	for _, c := range []struct{ format, zone, text, want string }{
		{"%Y%m%d", "", "20260314", "2026-03-14T00:00:00Z"},
		{"%y%m%d", "", "081109", "2008-11-09T00:00:00Z"},
		{"%y%m%d", "", "81109", "does not fit"},
		{"%y%m%d %H%M%S", "", "690101 203615", "1969-01-01T20:36:15Z"},
		{"%-d/%-m/%Y", "", "3/4/2026", "2026-04-03T00:00:00Z"},
		{"%d/%m/%Y", "", "31/02/2026", "February 2026 has no day 31"},
		{"%d/%m/%Y", "", "03/04/26", `does not fit the time format "%d/%m/%Y"`},
		{"%F %T.%f%:z", "", "2026-03-14 08:30:00.123456789+01:00", "2026-03-14T07:30:00.123456789Z"},
		{"%e %B %Y, %I:%M %p", "", " 4 july 2026, 12:05 am", "2026-07-04T00:05:00Z"},
		{"%Y-%j", "", "2024-366", "2024-12-31T00:00:00Z"},
		{"%Y-%j", "", "2026-366", "2026 has no day 366"},
		{"%Y-%m", "", "2026-03", "2026-03-01T00:00:00Z"},
		{"%H:%M", "", "08:30", "1970-01-01T08:30:00Z"},
		{"%s.%f", "Asia/Tokyo", "5.5", "1970-01-01T00:00:05.5Z"},
		{"%Y%%", "", "2026%", "2026-01-01T00:00:00Z"},
		{"%F %R %Z", "", "2026-03-14 08:30 XYZ", "unknown zone"},
		{"%FT%TZ", "Asia/Tokyo", "2026-03-14T08:30:00Z", "2026-03-14T08:30:00Z"},
		{"%F %T (UTC)", "Asia/Tokyo", "2026-03-14 08:30:00 (UTC)", "2026-03-14T08:30:00Z"},
		{"GMT %F %R", "Asia/Tokyo", "GMT 2026-03-14 08:30", "2026-03-14T08:30:00Z"},
		{"%F %R GMT%z", "Asia/Tokyo", "2026-03-14 08:30 GMT+0100", "2026-03-14T07:30:00Z"},
		{"%F %R UTC+8", "Asia/Tokyo", "2026-03-14 08:30 UTC+8", "2026-03-14T00:30:00Z"},
		{"%FT%T-03:30", "Asia/Tokyo", "2026-03-14T08:30:00-03:30", "2026-03-14T12:00:00Z"},
		{"%F Zeit %R", "Asia/Tokyo", "2026-03-14 Zeit 09:30", "2026-03-14T00:30:00Z"},
		{"%F %T:%-L", "", "2026-03-14 8:3:0:7", "2026-03-14T08:03:00.007Z"},
		{"%F %T.%-L", "", "2026-03-14 08:30:00.70", "2026-03-14T08:30:00.07Z"},
		{"%F %T.%-L", "", "2026-03-14 08:30:00.7000", "does not fit"},
		{"%F %T.%-f", "", "2026-03-14 08:30:00.70", "2026-03-14T08:30:00.00007Z"},
		{"%F %T:%L", "", "2026-03-14 08:30:00:070", "2026-03-14T08:30:00.07Z"},
		{"%F %T:%L", "", "2026-03-14 08:30:00:7", "does not fit"},
		{"%d/%m %R", "", "14/03 08:30", "set input.time.since"},
		{"unix", "", "-1.5", "1969-12-31T23:59:58.5Z"},
		{"unix", "", "1773520200000", "out of range"},
		{"unix", "", "2026-03-14", "does not fit"},
		{"unix_ms", "", "1500", "1970-01-01T00:00:01.5Z"},
		{"unix_us", "", "1500", "1970-01-01T00:00:00.0015Z"},
		{"unix_ns", "", "1500", "1970-01-01T00:00:00.0000015Z"},
		{"", "+02:00", "2026-03-14 08:30:00", "2026-03-14T06:30:00Z"},
		{"", "Europe/Paris", "2026-03-14T08:30:00Z", "2026-03-14T08:30:00Z"},
		{"", "Europe/Paris", "2023-10-29 02:59:35", "2023-10-29T00:59:35Z"},
		{"%F %R", "Europe/Paris", "2023-10-29 02:30", "2023-10-29T00:30:00Z"},
		{"", "America/Chicago", "2023-11-05 01:30 CDT", "2023-11-05T06:30:00Z"},
		{"", "America/Chicago", "2023-11-05 01:30 CST", "2023-11-05T07:30:00Z"},
		{"", "America/Chicago", "2026-03-14 08:30 CST", "2026-03-14T14:30:00Z"},
		{"", "America/Chicago", "2026-04-14 08:30 CST", "2026-04-14T14:30:00Z"},
		{"", "America/Chicago", "2026-10-30 08:30 CST", "2026-10-30T14:30:00Z"},
		{"", "Europe/Dublin", "2026-10-28 08:30 IST", "2026-10-28T07:30:00Z"},
		{"", "Asia/Shanghai", "2026-03-14 08:30 CST", "2026-03-14T00:30:00Z"},
	} {
		checkParse(t, mustParser(t, c.format, c.zone), c.text, c.want)
	}
}

func TestOtherKinds(t *testing.T) {
	p := mustParser(t, "%Y", "")
	if got, err := p.Parse(record.TimeOf(5)); got != 5 || err != nil {
		t.Errorf("a time gives %v, %v", got, err)
	}
	for want, v := range map[string]record.Value{"the time is missing or null": {}, "true is a bool, not a time": record.BoolOf(true)} {
		if _, err := p.Parse(v); err == nil || err.Error() != want {
			t.Errorf("got %v; want %s", err, want)
		}
	}
}

func TestBadFormats(t *testing.T) {
	for format, want := range map[string]string{
		"2006-01-02":  "neither strftime",
		"unix_s":      "neither strftime",
		"%Y-%Q":       "has %Q",
		"%Y-%":        "ends within",
		"%Y-%M-%d":    "no month",
		"%F %H:%m":    "%m twice",
		"%F %I:%M:%S": "no %p",
	} {
		if _, err := NewParser(format, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v; want %s", format, err, want)
		}
	}
	for format, want := range map[string]string{"YYYY": "not strftime", "%Y %Q": "has %Q", "%Y%": "ends within"} {
		if _, err := NewFormatter(format); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("writing %q gives %v; want %s", format, err, want)
		}
	}
}

func TestReadsWhatPackageTimeWrites(t *testing.T) {
	p := mustParser(t, "", "")
	rapid.Check(t, func(t *rapid.T) {
		want := time.Unix(rapid.Int64Range(-9214560000, 9214646399).Draw(t, "unix"), 0)
		zone := time.FixedZone("", 900*rapid.IntRange(-48, 56).Draw(t, "quarters"))
		for _, layout := range []string{time.RFC3339, time.RFC1123Z, time.RubyDate, "02/Jan/2006:15:04:05 -0700", "January 2, 2006 3:04:05 PM -07:00"} {
			text := want.In(zone).Format(layout)
			if got, err := p.Parse(record.TextOf(text)); err != nil || !got.UTC().Equal(want) {
				t.Fatalf("%s gives %v, %v", text, got.UTC(), err)
			}
		}
	})
}

func commonSpellings() []record.Value {
	return []record.Value{record.TextOf("2026-03-14T08:30:00Z"), record.TextOf("2026-03-14T08:30:00.123+01:00"),
		record.TextOf("17/May/2015:10:05:03 +0000"), record.Int(1773520200123)}
}

func TestCommonSpellingsDoNotAllocate(t *testing.T) {
	p := mustParser(t, "", "Europe/Paris")
	for _, v := range commonSpellings() {
		if n := testing.AllocsPerRun(10, func() { p.Try(v) }); n != 0 {
			t.Errorf("%v allocates %v times", v, n)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	p := mustParser(b, "", "")
	for _, v := range commonSpellings() {
		b.Run(v.String(), func(b *testing.B) {
			for b.Loop() {
				if _, err := p.Parse(v); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add("", "2026-03-14T08:30:00.123+01:00")
	f.Add("", "17/Dec/2015:10:05:03 -0330")
	f.Add("", "2023-10-29 02:59:35")
	f.Add("", "Sat Mar 14 2026 21:30:00 GMT+0100 (CET)")
	f.Add("%c %Z %f", "Sat Mar 14 20:30:00 2026 EST 5")
	f.Add("%D  %r%z", "03/04/26 08:30:00 PMZ")
	f.Add("unix_ms", "1.5e3")
	f.Add("%b %e %T:%-L UTC+1", "Feb 29 1:2:3:4 UTC+1")
	f.Add("", "202603140830")
	zone := mustParser(f, "", "Europe/Paris").zone
	f.Fuzz(func(t *testing.T, format, text string) {
		fast, ok := readRFC3339(text, zone)
		if !ok {
			fast, ok = readApache(text)
		}
		if ok {
			if plain, err := readSpelling(text, &defaults{zone: zone}); err != nil || plain != fast {
				t.Fatalf("the fast path gives %v, and its twin %v, %v", fast, plain, err)
			}
		}
		if formatter, err := NewFormatter(format); err == nil {
			formatter.Append(nil, time.Unix(1e9, 5e6))
		}
		p, err := NewParser(format, zone)
		if err != nil {
			return
		}
		stamps := Stamps{Parser: p}
		stamps.Add(record.TextOf(text))
		stamps.Doubt()
		if got, err := p.ParseNear(record.Cell(text, '.'), 1.7e18); err == nil {
			if _, ok := record.InstantOf(got.UTC()); !ok {
				t.Fatalf("%v is out of range", got.UTC())
			}
		}
	})
}
