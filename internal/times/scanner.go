package times

import (
	"strings"
	"time"
)

// scanner reads the parts of a time from text, as layouts direct. It checks their shapes only.
type scanner struct {
	rest string
	parts
}

func newScanner(text string) scanner {
	return scanner{rest: text, parts: parts{year: 1970, month: 1, day: 1, dayOfYear: absent}}
}

// first scans the first of the layouts that fits, and returns it. If none does, nothing changes.
func (s *scanner) first(layouts ...layout) layout {
	if s.rest == "" {
		return ""
	}
	before := *s
	for _, l := range layouts {
		if s.scan(l) {
			return l
		}
		*s = before
	}
	return ""
}

func (s *scanner) scan(l layout) bool {
	afterDigits := false
	for i := 0; i < len(l); i++ {
		before := s.rest
		switch c := l[i]; {
		case c == '%':
			i++
			if !s.directive(l[i], afterDigits, l[i+1:]) {
				return false
			}
		case c == ' ':
			s.skipSpaces()
			if len(s.rest) == len(before) && (i == 0 || l[i-1] != ' ') {
				return false
			}
		case !s.skip(c):
			return false
		}
		afterDigits = l[i] != ' ' && isDigit(before[len(before)-len(s.rest)-1])
	}
	return true
}

// directive reads one part, of at least one byte. One that follows digits must have its full
// width, or 81109 would pass for %y%m%d.
func (s *scanner) directive(c byte, afterDigits bool, following layout) bool {
	least := 1
	if afterDigits {
		least = 2
	}
	switch c {
	case 'Y':
		return s.number(&s.year, 4, 4)
	case 'y':
		ok := s.number(&s.year, 2, 2)
		s.year = 1969 + (s.year+31)%100
		return ok
	case 'm':
		return s.number(&s.month, least, 2)
	case 'd':
		return s.number(&s.day, least, 2)
	case 'j':
		return s.number(&s.dayOfYear, 2*least-1, 3)
	case 'H':
		return s.number(&s.hour, least, 2)
	case 'M':
		return s.number(&s.minute, least, 2)
	case 'S':
		ok := s.number(&s.second, least, 2)
		if ok && len(s.rest) > 1 && s.rest[0] == '.' && isDigit(s.rest[1]) && !strings.HasPrefix(string(following), ".") {
			s.nanos, s.rest = cutFraction(s.rest[1:])
		}
		return ok
	case 'f':
		ok := s.rest != "" && isDigit(s.rest[0])
		s.nanos, s.rest = cutFraction(s.rest)
		return ok
	case 'L':
		return s.fraction(3, 3)
	case unpaddedMillis:
		return s.fraction(1, 3)
	case unpaddedMicros:
		return s.fraction(1, 6)
	case 's':
		return s.unixSeconds()
	case 'b':
		s.month = s.name(12, func(n int) string { return time.Month(n).String() })
		return s.month != 0
	case 'a':
		return s.name(7, func(n int) string { return time.Weekday(n % 7).String() }) != 0
	case 'p':
		return s.meridiem()
	case 'z':
		return s.zoneOffset()
	case 'Z':
		return s.zoneOffset() || s.zoneAbbreviation()
	}
	return s.skip(c)
}

func (s *scanner) skip(c byte) bool {
	if s.rest == "" || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// skipSpaces also skips the no-break spaces that locales put before AM and PM.
func (s *scanner) skipSpaces() {
	for s.skip(' ') || s.skip('\t') || s.skipFolded("\u00a0") || s.skipFolded("\u202f") {
		continue
	}
}

func (s *scanner) skipFolded(word string) bool {
	if len(s.rest) < len(word) || s.rest[0]|0x20 != word[0]|0x20 || !strings.EqualFold(s.rest[:len(word)], word) {
		return false
	}
	s.rest = s.rest[len(word):]
	return true
}

func (s *scanner) number(into *int, least, most int) bool {
	n, i := 0, 0
	for ; i < most && i < len(s.rest) && isDigit(s.rest[i]); i++ {
		n = n*10 + int(s.rest[i]-'0')
	}
	*into, s.rest = n, s.rest[i:]
	return i >= least
}

// fraction reads a count of the parts of a second that have so many places.
func (s *scanner) fraction(leastDigits, places int) bool {
	ok := s.number(&s.nanos, leastDigits, places)
	s.nanos *= nanosPerUnit[places]
	return ok
}

func (s *scanner) unixSeconds() bool {
	const maxDigits = 18
	i := 0
	for ; i < maxDigits && i < len(s.rest) && isDigit(s.rest[i]); i++ {
		s.unix = s.unix*10 + int64(s.rest[i]-'0')
	}
	s.rest, s.hasUnix = s.rest[i:], true
	return i > 0
}

// name reads an English name, whole or cut to three letters, and returns its number from 1, or 0.
func (s *scanner) name(count int, nameOf func(int) string) int {
	if s.rest == "" || isDigit(s.rest[0]) {
		return 0
	}
	for n := 1; n <= count; n++ {
		if name := nameOf(n); s.skipFolded(name[:3]) {
			if len(name) > 3 && !s.skipFolded(name[3:]) && name == "September" {
				s.skip('t')
			}
			return n
		}
	}
	return 0
}

func (s *scanner) meridiem() bool {
	s.am = s.skipFolded("am") || s.skipFolded("a.m.")
	s.pm = !s.am && (s.skipFolded("pm") || s.skipFolded("p.m."))
	return s.am || s.pm
}

// zoneOffset reads Z, an offset, or one after GMT or UTC.
func (s *scanner) zoneOffset() bool {
	text := s.rest
	if strings.HasPrefix(text, "GMT") || strings.HasPrefix(text, "UTC") {
		text = text[3:]
	}
	if offset, rest, ok := cutOffset(text); ok {
		s.offset, s.hasOffset, s.rest = offset, true, rest
		return true
	}
	if name, rest := cutLetters(s.rest); isUTC(name) {
		s.abbreviation, s.rest = name, rest
		return true
	}
	return false
}

func (s *scanner) zoneAbbreviation() bool {
	s.abbreviation, s.rest = cutLetters(s.rest)
	return 3 <= len(s.abbreviation) && len(s.abbreviation) <= 5 && s.abbreviation[0] <= 'Z'
}

func cutLetters(s string) (letters, rest string) {
	i := 0
	for i < len(s) && (s[i]|0x20)-'a' < 26 {
		i++
	}
	return s[:i], s[i:]
}
