package times

import (
	"fmt"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// The dates whose day and month may stand either way round. With points, the day is always first.
const (
	withSlashes layout = "%d/%m/%Y"
	withDashes  layout = "%d-%m-%Y"
)

// readSpelling reads a time in any spelling that has one reading.
func readSpelling(text string, d *defaults) (record.Instant, error) {
	s := newScanner(text)
	weekday := s.first("%a, ", "%a ")
	date := s.first("%Y-%m-%d", "%d/%b/%Y", "%Y/%m/%d", withSlashes, "%d.%m.%Y", withDashes, "%d %b %Y", "%d-%b-%Y",
		"%b %d, %Y", "%b %d %Y", "%b. %d, %Y", "%d %b, %Y", "%Y.%m.%d", "%Y-%b-%d", "%d. %m. %Y", "%Y年%m月%d日")
	var clock clockSpelling
	yearless := false
	switch {
	case date != "":
		clock = s.clock(date)
	case s.first("%b %d %H:%M:%S %Y", "%b %d %H:%M:%S %Z %Y", "%Y%m%dT%H%M%S", "%Y%m%dT%H%M") != "":
		s.zone()
	case s.first("%b %d %H:%M:%S") != "":
		yearless = true
		s.zone()
	default:
		return 0, errNoMatch
	}
	if s.rest != "" {
		return 0, errNoMatch
	}
	if yearless {
		return s.instantWithoutYear(d)
	}
	if (date == withSlashes || date == withDashes) && 1 <= s.day && s.day <= 12 && s.day != s.month && s.month != 0 {
		if s.month <= 12 {
			dayFirst := string(weekday+date) + clock.format()
			return 0, fmt.Errorf("%w: give the format %q if the day is first, or %q if the month is",
				ErrAmbiguous, dayFirst, strings.NewReplacer("%d", "%m", "%m", "%d").Replace(dayFirst))
		}
		s.day, s.month = s.month, s.day
	}
	return s.instant(d.zone)
}

// clockSpelling is the layouts that fitted what follows a date.
type clockSpelling struct{ separator, clock, meridiem, zone layout }

func (c clockSpelling) format() string {
	format := string(c.separator + c.clock + c.meridiem + c.zone)
	if c.meridiem != "" {
		return strings.Replace(format, "%H", "%I", 1)
	}
	return format
}

// clock reads what follows a date, or else leaves it unread.
func (s *scanner) clock(date layout) clockSpelling {
	before := *s
	c := clockSpelling{separator: s.first("T", ":", " at ", " ", ", ", "t", "_")}
	if c.separator != "" || strings.HasSuffix(string(date), "日") {
		c.clock = s.first("%H:%M:%S,%f", "%H:%M:%S", "%H:%M", "%H时%M分%S秒", "%H時%M分%S秒", "%H时%M分", "%H時%M分")
		if c.clock == "" {
			c.clock = s.first("%H %p", "%H%p")
			c.clock, c.meridiem = c.clock[:min(len(c.clock), 2)], c.clock[min(len(c.clock), 2):]
		} else {
			c.meridiem = s.first(" %p", "%p")
		}
	}
	if c.clock == "" {
		*s = before
		return clockSpelling{}
	}
	c.zone = s.zone()
	return c
}

// zone reads a zone, and skips the name that Go, Java and JavaScript put after an offset.
func (s *scanner) zone() layout {
	zone := s.first(" %z", "%z", " %Z")
	if rest := strings.TrimPrefix(s.rest, " "); zone != "" && len(rest) > 2 {
		if ends := [2]byte{rest[0], rest[len(rest)-1]}; ends == [2]byte{'(', ')'} || ends == [2]byte{'[', ']'} {
			s.rest = ""
		} else if s.hasOffset {
			zone += s.first(" %Z")
		}
	}
	return zone
}
