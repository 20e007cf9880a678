package times

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	// namedUTC matches Z, UTC or GMT as a word, with any offset after it.
	namedUTC = regexp.MustCompile(`(?:^|\PL)(?:Z|(?:UTC|GMT)(?:([+-])(\d\d?)(?::?(\d\d))?)?)(?:$|\PL)`)
	// offsetAfterClock matches all of the text after a clock's last directive.
	offsetAfterClock = regexp.MustCompile(`^(?:[.,]0+)? ?([+-])(\d\d):?(\d\d)$`)
)

// literalZone returns the zone that a format spells out, as in %FT%TZ or %F %T+02:00, or nil.
// A directive for the zone counts for more, as in GMT%z.
func literalZone(format string) *time.Location {
	var match []string
	var last rune
	for rest, found := format, true; found; {
		var literal string
		var d directive
		literal, d, rest, found = cutDirective(rest)
		if strings.ContainsRune("zZ+s", d.letter) {
			return nil
		}
		if match == nil {
			match = namedUTC.FindStringSubmatch(literal)
		}
		if match == nil && !found && strings.ContainsRune("MSTRXfLN", last) {
			match = offsetAfterClock.FindStringSubmatch(literal)
		}
		last = d.letter
	}
	if match == nil {
		return nil
	}
	// A part that is absent is zero.
	hours, _ := strconv.Atoi(match[1] + match[2])
	minutes, _ := strconv.Atoi(match[1] + match[3])
	switch {
	case hours == 0 && minutes == 0:
		return time.UTC
	case max(hours, -hours) > 14 || max(minutes, -minutes) > 59:
		return nil
	}
	return time.FixedZone("", hours*3600+minutes*60)
}
