package windows_test

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/times"
	"github.com/riffle/riffle/internal/windows"
)

// build makes a scheme of words: "1m", "1h every 5m", "1d grow 1h in Europe/Berlin" or "gap 30m".
func build(words string) (*windows.Scheme, error) {
	length := func(s string) windows.Length {
		l, err := windows.ParseLength(s)
		if err != nil {
			panic(err)
		}
		return l
	}
	words, name, zoned := strings.Cut(words, " in ")
	var zone *time.Location
	if zoned {
		zone = zoneNamed(name)
	}
	switch w := strings.Fields(words); {
	case len(w) == 1:
		return windows.NewTumbling(length(w[0]), zone)
	case w[0] == "gap":
		return windows.NewSessions(length(w[1]), zone)
	case w[1] == "every":
		return windows.NewHopping(length(w[0]), length(w[2]), zone)
	default:
		return windows.NewGrowing(length(w[0]), length(w[2]), zone)
	}
}

func schemeOf(words string) *windows.Scheme {
	s, err := build(words)
	if err != nil {
		panic(err)
	}
	return s
}

func zoneNamed(name string) *time.Location {
	zone, err := times.LoadZone(name)
	if err != nil {
		panic(err)
	}
	return zone
}

func instantAt(rfc3339 string) record.Instant {
	t, err := time.Parse(time.RFC3339, rfc3339)
	if err != nil {
		panic(err)
	}
	return record.Instant(t.UnixNano())
}

// agrees checks all that a scheme says of a time against its windows, which are sorted by end and
// reach well to both sides of it.
func agrees(t *rapid.T, s *windows.Scheme, all []windows.Window, at record.Instant) {
	var holding []windows.Window
	pane, lastEnd := windows.Window{Start: record.Earliest, End: record.Latest}, record.Earliest
	for _, w := range all {
		if w.Start <= at && at < w.End {
			holding, lastEnd = append(holding, w), w.End
		}
		for _, border := range []record.Instant{w.Start, w.End} {
			if border <= at {
				pane.Start = max(pane.Start, border)
			} else {
				pane.End = min(pane.End, border)
			}
		}
	}
	same := func(what string, got, want fmt.Stringer) {
		if got.String() != want.String() {
			t.Fatalf("%s at %s: %s: got %s, want %s", s, s.Value(at), what, got, want)
		}
	}
	same("the windows", shown{s, slices.Collect(s.All(at))}, shown{s, holding})
	same("the pane", shown{s, []windows.Window{s.Pane(at)}}, shown{s, []windows.Window{pane}})
	closes := holding[0].End
	same("the closing time", s.Value(s.Closes(at, pane)), s.Value(closes))
	same("the last end", s.Value(s.LastEnd(at)), s.Value(lastEnd))
	if s.Crosses(at, closes-1) || !s.Crosses(at, closes) {
		t.Fatalf("%s: from %s, the first window to end does so at %s", s, s.Value(at), s.Value(closes))
	}
}

// shown prints windows as rows have them.
type shown struct {
	scheme *windows.Scheme
	all    []windows.Window
}

func (s shown) String() string {
	var spans []string
	for _, w := range s.all {
		spans = append(spans, fmt.Sprintf("%s/%s", record.AppendText(nil, s.scheme.Value(w.Start)), record.AppendText(nil, s.scheme.Value(w.End))))
	}
	return strings.Join(spans, " ")
}

func TestFixedWindowsAgreeWithAList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		step := record.Instant(rapid.IntRange(1, 7).Draw(t, "step"))
		size := step + record.Instant(rapid.IntRange(0, 20).Draw(t, "more"))
		kind := rapid.SampledFrom([]string{"every", "grow"}).Draw(t, "kind")
		if kind == "grow" {
			size -= size % step
		}
		var all []windows.Window
		for start := record.Instant(-200); start < 200; start++ {
			if kind == "every" && start%step == 0 {
				all = append(all, windows.Window{Start: start, End: start + size})
			}
			for end := start + step; kind == "grow" && start%size == 0 && end <= start+size; end += step {
				all = append(all, windows.Window{Start: start, End: end})
			}
		}
		words := fmt.Sprintf("%dns %s %dns%s", size, kind, step, rapid.SampledFrom([]string{"", " in UTC"}).Draw(t, "zone"))
		agrees(t, schemeOf(words), all, record.Instant(rapid.IntRange(-60, 60).Draw(t, "time")))
	})
}

func TestWindowsOfATime(t *testing.T) {
	for _, c := range []struct{ scheme, at, want string }{
		{"1m", "2026-03-01T10:01:00Z", "2026-03-01T10:01:00Z/2026-03-01T10:02:00Z"},
		{"250ms", "1969-12-31T23:59:59.9Z", "1969-12-31T23:59:59.75Z/1970-01-01T00:00:00Z"},
		{"1w", "2026-03-01T10:00:00Z", "2026-02-23T00:00:00Z/2026-03-02T00:00:00Z"},
		{"7d", "2026-03-01T10:00:00Z", "2026-02-26T00:00:00Z/2026-03-05T00:00:00Z"},
		{"3mo", "1969-11-05T00:00:00Z", "1969-10-01T00:00:00Z/1970-01-01T00:00:00Z"},
		{"2mo every 1mo", "2024-02-29T00:00:00Z", "2024-01-01T00:00:00Z/2024-03-01T00:00:00Z 2024-02-01T00:00:00Z/2024-04-01T00:00:00Z"},
		{"1mo grow 1d", "2024-02-28T12:00:00Z", "2024-02-01T00:00:00Z/2024-02-29T00:00:00Z 2024-02-01T00:00:00Z/2024-03-01T00:00:00Z"},
		{"1h in +05:45", "2026-03-01T10:00:00Z", "2026-03-01T15:00:00+05:45/2026-03-01T16:00:00+05:45"},
		{"1d in Europe/Berlin", "2026-03-29T12:00:00Z", "2026-03-29T00:00:00+01:00/2026-03-30T00:00:00+02:00"},
		{"1h in Europe/Berlin", "2026-10-25T00:30:00Z", "2026-10-25T02:00:00+02:00/2026-10-25T02:00:00+01:00"},
		{"1d in America/Sao_Paulo", "2017-10-15T12:00:00Z", "2017-10-15T01:00:00-02:00/2017-10-16T00:00:00-02:00"},
		{"1d in Pacific/Apia", "2011-12-29T12:00:00Z", "2011-12-29T00:00:00-10:00/2011-12-31T00:00:00+14:00"},
	} {
		s := schemeOf(c.scheme)
		if got := (shown{s, slices.Collect(s.All(instantAt(c.at)))}).String(); got != c.want {
			t.Errorf("%s at %s: got %s, want %s", c.scheme, c.at, got, c.want)
		}
	}
}

func TestSchemesDescribeThemselvesOrSayWhatIsWrong(t *testing.T) {
	for words, want := range map[string]string{
		"1h every 1h":                  "1h",
		"1d grow 1m in Asia/Tokyo":     "1d growing by 1m in Asia/Tokyo",
		"gap 30m":                      "sessions with a gap of 30m",
		"10000s every 1s":              "2h46m40s every 1s",
		"10001s every 1s":              "a record would be in more windows than the limit of 10,000; make every longer or size shorter",
		"1mo grow 1m":                  "a record would be in more windows than the limit of 10,000; make grow longer or size shorter",
		"0s":                           "a window must be longer than zero",
		"1m every 2m":                  "every must be longer than zero and no longer than size",
		"1m grow 0s":                   "grow must be longer than zero and no longer than size",
		"1m grow 7s":                   "size must be a multiple of grow, and 1m is none of 7s",
		"1mo grow 1w":                  "size must be a multiple of grow, and 1mo is none of 1w",
		"1mo every 1d":                 "with months, size must be a multiple of every, and 1mo is none of 1d",
		"1h every 7m in Europe/Berlin": "1h every 7m in Europe/Berlin",
		"3h every 2h in Europe/Berlin": "the clocks of Europe/Berlin change, so size must be a multiple of every, and 3h is none of 2h; or give the window `zone: UTC`",
		"gap 1mo":                      "a gap must be longer than zero, and cannot be in months",
	} {
		s, err := build(words)
		got := fmt.Sprint(err)
		if err == nil {
			got = s.String()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", words, got, want)
		}
	}
}

func TestSessionRecordIsLateOnceBehindTheWatermark(t *testing.T) {
	s, at := schemeOf("gap 30m"), instantAt("2026-03-01T10:10:00Z")
	if closes := s.Closes(at, s.Pane(at)); closes != at+1 {
		t.Errorf("it is late from %d ns after its time", closes-at)
	}
	if end := s.LastEnd(at); end != instantAt("2026-03-01T10:40:00Z") {
		t.Errorf("its session ends at %s", s.Value(end))
	}
}

func TestWindowsThatFitNeverOverflow(t *testing.T) {
	for _, words := range []string{"1s", "36600d", "1180mo", "1w in Asia/Tokyo", "12mo every 1mo in America/New_York", "100d every 7d", "12mo grow 1mo"} {
		s := schemeOf(words)
		for _, outside := range []record.Instant{record.Earliest, record.Latest} {
			var inside record.Instant
			for stride := outside / 2; stride != 0; stride /= 2 {
				if s.Fits(inside + stride) {
					inside += stride
				}
			}
			all := slices.Collect(s.All(inside))
			if len(all) == 0 || len(all) > 15 || slices.ContainsFunc(all, func(w windows.Window) bool { return w.End <= inside }) {
				t.Errorf("%s at %s: %s", words, s.Value(inside), shown{s, all})
			}
			if s.Fits(outside) || s.LastEnd(outside) != outside {
				t.Errorf("%s has windows at %d", words, outside)
			}
		}
	}
}

func TestALengthIsCoveredByTheClock(t *testing.T) {
	for _, c := range []struct {
		scheme, at, length string
		windows            int
	}{
		{"1h", "2026-01-30T15:00:00Z", "90m", 2},
		{"1d", "2026-01-30T15:00:00Z", "1mo", 28},
		{"1d in Europe/Berlin", "2026-03-28T15:00:00Z", "1d", 1},
		{"1d in Europe/Berlin", "2026-10-24T15:00:00Z", "1d", 1},
		{"1h in Europe/Berlin", "2026-10-24T15:00:00Z", "1d", 25},
		// There the clocks skip the midnight at which the first window ends, or the second.
		{"1d in America/Santiago", "2026-09-05T15:00:00Z", "1d", 1},
		{"1d in America/Santiago", "2026-09-04T15:00:00Z", "1d", 1},
		{"1mo in America/Asuncion", "2023-09-10T15:00:00Z", "1mo", 1},
	} {
		scheme, schemeErr := build(c.scheme)
		at, timeErr := time.Parse(time.RFC3339, c.at)
		length, lengthErr := windows.ParseLength(c.length)
		if err := cmp.Or(schemeErr, timeErr, lengthErr); err != nil {
			t.Fatal(err)
		}
		first, count := scheme.First(record.Instant(at.UnixNano())), 0
		for w := first; !scheme.Covers(first.End, w.End, length); w = scheme.After(w) {
			count++
		}
		if count != c.windows {
			t.Errorf("%s after %s takes %d windows of %s, want %d", c.length, c.at, count, c.scheme, c.windows)
		}
	}
}

func TestKeysSortByEndThenStart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		instant := func() record.Instant {
			return record.Instant(rapid.OneOf(rapid.Int64Range(-1, 1), rapid.Int64Max(int64(record.Latest-1))).Draw(t, "instant"))
		}
		a, b := windows.Window{Start: instant(), End: instant()}, windows.Window{Start: instant(), End: instant()}
		key := a.AppendKey(nil)
		if windows.FromKey(key) != a || bytes.Compare(key, b.AppendKey(nil)) != cmp.Or(cmp.Compare(a.End, b.End), cmp.Compare(a.Start, b.Start)) {
			t.Fatalf("the keys of %v and %v are wrong", a, b)
		}
		if closed := bytes.Compare(key, windows.ClosedBelow(b.End)) < 0; closed != (a.End <= b.End) {
			t.Fatalf("%v is closed at %d: %t", a, b.End, closed)
		}
	})
}

func TestAZoneHoldsForSessionsAndUnevenHops(t *testing.T) {
	at := instantAt("2026-07-01T10:00:00Z")
	for words, want := range map[string]string{
		"5m every 2m in Europe/Berlin": "2026-07-01T11:56:00+02:00",
		"3h every 2h in Asia/Kolkata":  "2026-07-01T14:00:00+05:30",
		"gap 1d in Asia/Kolkata":       "2026-07-01T05:30:00+05:30",
	} {
		s := schemeOf(words)
		if got := string(record.AppendText(nil, s.Value(s.First(at).Start))); got != want {
			t.Errorf("%s starts at %s; want %s", words, got, want)
		}
	}
}
