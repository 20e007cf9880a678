package times

import (
	"testing"
	"time"

	"github.com/riffle/riffle/internal/record"
)

func TestATimeWithNoYearFollowsSince(t *testing.T) {
	for _, c := range []struct{ since, format, zone, text, want string }{
		{"2025-11-01", "", "", "Dec 31 23:59:59", "2025-12-31T23:59:59Z"},
		{"2025-11-01", "", "", "Jan  1 00:00:01.5", "2026-01-01T00:00:01.5Z"},
		{"2025-11", "", "", "Nov  1 00:00:00", "2025-11-01T00:00:00Z"},
		{"2025-11", "", "", "Oct 31 23:59:59", "2026-10-31T23:59:59Z"},
		{"2025-11", "", "", "Mar 14 20:30:00 2019", "2019-03-14T20:30:00Z"},
		{"2026", "", "Asia/Tokyo", "Jan  1 00:00:00", "2025-12-31T15:00:00Z"},
		{"2026", "", "Asia/Tokyo", "Dec 31 16:00:00 UTC", "2025-12-31T16:00:00Z"},
		{"2025-11-01", "%m%d %T", "", "0102 08:30:00", "2026-01-02T08:30:00Z"},
		{"2027-11-01", "", "", "Feb 29 12:00:00", "2028-02-29T12:00:00Z"},
		{"2028-02-29", "", "", "Feb 28 12:00:00", "2029-02-28T12:00:00Z"},
		{"2027-01-01", "", "", "Feb 29 12:00:00", "not a time in the twelve months from 2027-01-01"},
		{"2028-03-01", "", "", "Feb 29 12:00:00", "not a time in the twelve months from 2028-03-01"},
		{"2026", "", "", "Apr 31 12:00:00", "April 2026 has no day 31"},
	} {
		p := mustParser(t, c.format, c.zone)
		since, err := ParseSince(c.since, p.zone)
		if err != nil {
			t.Fatal(err)
		}
		checkParse(t, new(p.Since(since)), c.text, c.want)
	}
}

func TestParseNearTakesTheNearestYearUnlessSinceGivesOne(t *testing.T) {
	newYear := record.Instant(time.Date(2026, 1, 1, 0, 0, 2, 0, time.UTC).UnixNano())
	p := mustParser(t, "", "")
	for _, c := range []struct {
		parser *Parser
		text   string
		year   int
	}{
		{p, "Dec 31 23:59:59", 2025}, {p, "Jan  1 00:00:09", 2026}, {p, "Jun 30 00:00:00", 2026}, {p, "Jul  4 00:00:00", 2025},
		{p, "2019-12-31", 2019}, {new(p.Since(0)), "Dec 31 23:59:59", 1970},
	} {
		if got, err := c.parser.ParseNear(record.TextOf(c.text), newYear); err != nil || got.UTC().Year() != c.year {
			t.Errorf("%s gives %v, %v; want the year %d", c.text, got.UTC(), err, c.year)
		}
	}
}
