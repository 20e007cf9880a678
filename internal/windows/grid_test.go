package windows_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
)

// tick divides every offset and every change of the clocks in these tests.
const tick = 15 * time.Minute

// borders watches a zone's clock tick by tick, and returns when it showed or skipped the start of
// a cell. A reading that it shows twice starts two cells, if they are shorter than a day.
func borders(step string, zone *time.Location, around time.Time, reach time.Duration) (found []record.Instant) {
	length, _ := windows.ParseLength(step)
	startsCell := func(reading time.Time) bool {
		midnight := reading.Equal(reading.Truncate(24 * time.Hour))
		switch {
		case length.Months > 0:
			return midnight && reading.Day() == 1
		case length.Weeks:
			return midnight && reading.Weekday() == time.Monday
		}
		return reading.UnixNano()%int64(length.Duration) == 0
	}
	short := length.Months == 0 && length.Duration < 24*time.Hour
	var reached time.Time
	for t := around.Add(-reach); t.Before(around.Add(reach)); t = t.Add(tick) {
		_, offset := t.In(zone).Zone()
		reading := t.Add(time.Duration(offset) * time.Second)
		if reached.IsZero() || short && !reading.After(reached) {
			reached = reading.Add(-tick)
		}
		border := false
		for reached.Before(reading) {
			reached = reached.Add(tick)
			border = border || startsCell(reached)
		}
		if border {
			found = append(found, record.Instant(t.UnixNano()))
		}
	}
	return found
}

func TestZonedWindowsFollowTheClock(t *testing.T) {
	changes := []struct{ zone, at string }{
		{"Europe/Berlin", "2026-03-29T01:00:00Z"}, {"Europe/Berlin", "2026-10-25T01:00:00Z"},
		// Midnight is skipped; is reached only after the last hour has been repeated; is repeated.
		{"America/Sao_Paulo", "2017-10-15T03:00:00Z"}, {"America/Sao_Paulo", "2018-02-18T02:00:00Z"}, {"America/Havana", "2020-11-01T05:00:00Z"},
		// The change is half an hour; a whole day.
		{"Australia/Lord_Howe", "2026-04-04T15:00:00Z"}, {"Australia/Lord_Howe", "2026-10-03T15:30:00Z"}, {"Pacific/Apia", "2011-12-30T10:00:00Z"},
		// Past the changes that a database lists, and at the end of a leap year there.
		{"America/New_York", "2050-11-06T06:00:00Z"}, {"Europe/Berlin", "2048-12-31T00:00:00Z"},
		{"Asia/Kathmandu", "2026-03-01T00:00:00Z"},
	}
	const day = 24 * time.Hour
	kinds := []struct {
		size, kind, step string
		hops             int
		reach            time.Duration
	}{
		{"30m", "every", "30m", 1, 3 * day}, {"1h", "every", "1h", 1, 3 * day}, {"7h", "every", "7h", 1, 3 * day},
		{"1d", "every", "1d", 1, 6 * day}, {"1w", "every", "1w", 1, 20 * day}, {"1mo", "every", "1mo", 1, 70 * day},
		{"3h", "every", "1h", 3, 3 * day}, {"3d", "every", "1d", 3, 10 * day},
		{"2h", "grow", "30m", 0, 3 * day}, {"1d", "grow", "2h", 0, 6 * day}, {"1w", "grow", "1d", 0, 20 * day}, {"1mo", "grow", "1d", 0, 70 * day},
	}
	rapid.Check(t, func(t *rapid.T) {
		change, k := rapid.SampledFrom(changes).Draw(t, "change"), rapid.SampledFrom(kinds).Draw(t, "kind")
		zone, around := zoneNamed(change.zone), instantAt(change.at)
		steps := borders(k.step, zone, around.UTC(), k.reach)
		var all []windows.Window
		if k.hops > 0 {
			for i, end := range steps[k.hops:] {
				all = append(all, windows.Window{Start: steps[i], End: end})
			}
		} else {
			starts := borders(k.size, zone, around.UTC(), k.reach)
			for _, end := range steps {
				if i, _ := slices.BinarySearch(starts, end); i > 0 {
					all = append(all, windows.Window{Start: starts[i-1], End: end})
				}
			}
		}
		s := schemeOf(fmt.Sprintf("%s %s %s in %s", k.size, k.kind, k.step, change.zone))
		for range 20 {
			at := around + record.Instant(rapid.IntRange(-110, 110).Draw(t, "ticks"))*record.Instant(tick)
			agrees(t, s, all, at)
			agrees(t, s, all, at-1)
		}
	})
}
