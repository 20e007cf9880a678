package times

import (
	"fmt"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/record"
)

const secondsPerDay = 24 * 60 * 60

// Unsettled stands in where a job leaves open which of its zones holds. A time that carries no zone is then ambiguous.
var Unsettled = time.FixedZone("unsettled", 0)

// LoadZone returns the zone with an IANA name, or with a fixed offset such as +02:00.
// The empty name is UTC.
func LoadZone(name string) (*time.Location, error) {
	switch {
	case name == "" || name == "Z" || strings.EqualFold(name, "UTC"):
		return time.UTC, nil
	case strings.EqualFold(name, "Local") || strings.EqualFold(name, "localtime"):
		return nil, fmt.Errorf("the zone %q would make results depend on the host; name one, such as Europe/Berlin", name)
	}
	if offset, rest, ok := cutOffset(name); ok && rest == "" {
		return time.FixedZone(name, offset), nil
	}
	if zone, err := loadNamedZone(name); err == nil {
		return zone, nil
	}
	return nil, fmt.Errorf("unknown zone %s; write an IANA name such as Europe/Berlin, UTC, or an offset such as +02:00",
		record.Describe(record.TextOf(name)))
}

// InZone returns the instant at which zone's clocks show the given time. In a repeated hour the
// earlier wins, and a skipped time moves forward by the length of the gap. As with time.Date,
// parts outside their ranges carry over.
func InZone(year, month, day, hour, minute, second, nanos int, zone *time.Location) time.Time {
	if zone == nil {
		zone = time.UTC
	}
	wall := time.Date(year, time.Month(month), day, hour, minute, second, nanos, time.UTC)
	return time.Unix(wallToUnix(wall.Unix(), zone), int64(wall.Nanosecond())).In(zone)
}

// wallToUnix takes a wall clock as the Unix seconds that it would be in UTC.
func wallToUnix(wall int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return wall
	}
	for _, near := range [...]int64{wall - secondsPerDay, wall, wall + secondsPerDay} {
		if offset := offsetAt(near, zone); offsetAt(wall-offset, zone) == offset {
			return wall - offset
		}
	}
	return wall - offsetAt(wall-secondsPerDay, zone)
}

func offsetAt(unix int64, zone *time.Location) int64 {
	_, offset := time.Unix(unix, 0).In(zone).Zone()
	return int64(offset)
}

// cutOffset reads +02, +0200 or +02:00, as seconds east of UTC.
func cutOffset(s string) (offset int, rest string, ok bool) {
	if len(s) < 3 || s[0] != '+' && s[0] != '-' {
		return 0, s, false
	}
	hours, minutes, rest := pair(s[1], s[2]), uint32(0), s[3:]
	if m := strings.TrimPrefix(rest, ":"); len(m) >= 2 && isDigit(m[0]) {
		minutes, rest = pair(m[0], m[1]), m[2:]
	}
	offset = int(hours*3600 + minutes*60)
	if s[0] == '-' {
		offset = -offset
	}
	return offset, rest, hours <= 23 && minutes <= 59
}

// abbreviationOffset returns what a zone's abbreviation means at a wall clock: what it means in
// zone, if zone uses it in that season or the other, and otherwise its one common meaning.
func abbreviationOffset(name string, wall int64, zone *time.Location) (int, error) {
	const hour, halfYear = 3600, 182 * secondsPerDay
	if isUTC(name) {
		return 0, nil
	}
	// Summer time lasts over half a year, so the other season may lie only a quarter away.
	for _, near := range [...]int64{wallToUnix(wall, zone), wall + secondsPerDay, wall - halfYear, wall + halfYear, wall - halfYear/2, wall + halfYear/2} {
		if used, offset := time.Unix(near, 0).In(zone).Zone(); used == name {
			return offset, nil
		}
	}
	switch name {
	case "HST":
		return -10 * hour, nil
	case "AKST":
		return -9 * hour, nil
	case "PST", "AKDT":
		return -8 * hour, nil
	case "MST", "PDT":
		return -7 * hour, nil
	case "MDT":
		return -6 * hour, nil
	case "EST":
		return -5 * hour, nil
	case "EDT":
		return -4 * hour, nil
	case "WET":
		return 0, nil
	case "CET", "WEST":
		return 1 * hour, nil
	case "EET", "CEST":
		return 2 * hour, nil
	case "EEST":
		return 3 * hour, nil
	case "HKT", "SGT", "AWST":
		return 8 * hour, nil
	case "JST", "KST":
		return 9 * hour, nil
	case "AEST":
		return 10 * hour, nil
	case "AEDT":
		return 11 * hour, nil
	case "NZST":
		return 12 * hour, nil
	case "NZDT":
		return 13 * hour, nil
	case "AST", "BST", "CST", "CDT", "IST":
		return 0, fmt.Errorf("%w: several zones are called %s; set zone to the IANA name of the one that is meant", ErrAmbiguous, strings.Clone(name))
	}
	return 0, fmt.Errorf("has the unknown zone %s; set zone to the IANA name of a zone that uses it", strings.Clone(name))
}

func isUTC(name string) bool {
	return name == "Z" || name == "z" || name == "UTC" || name == "GMT" || name == "UT"
}
