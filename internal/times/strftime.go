package times

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// layout is a strftime format for reading, with only the plain directives that a scanner knows.
//
// timefmt writes times but does not read them here. It returns an instant and not the parts, which
// hides February 31, an unknown zone, and whether the text had a zone at all.
type layout string

const readable = "YymdjHMSfLpbazZs%"

// A layout has letters of its own for %-L and %-f.
const (
	unpaddedMillis = 'i'
	unpaddedMicros = 'u'
)

// directive is what follows a percent sign. Its letter is utf8.RuneError if the format ends within it.
type directive struct {
	letter   rune
	unpadded bool
}

// plainDirectives returns what a directive comes to when reading.
func plainDirectives(d directive) (string, bool) {
	switch d {
	case directive{'L', true}:
		return "%" + string(unpaddedMillis), true
	case directive{'f', true}:
		return "%" + string(unpaddedMicros), true
	}
	switch d.letter {
	case 'F':
		return "%Y-%m-%d", true
	case 'D', 'x':
		return "%m/%d/%y", true
	case 'v':
		return "%d-%b-%Y", true
	case 'T', 'X':
		return "%H:%M:%S", true
	case 'R':
		return "%H:%M", true
	case 'r':
		return "%H:%M:%S %p", true
	case 'c':
		return "%a %b %d %H:%M:%S %Y", true
	case '+':
		return "%a %b %d %H:%M:%S %Z %Y", true
	case 'B', 'h':
		return "%b", true
	case 'A':
		return "%a", true
	case 'e':
		return "%d", true
	case 'I', 'k', 'l':
		return "%H", true
	case 'N':
		return "%f", true
	case 'P':
		return "%p", true
	case 'n', 't':
		return " ", true
	}
	return "%" + string(d.letter), strings.ContainsRune(readable, d.letter)
}

// cutDirective splits a format at its first directive, whose width and other flags it drops.
func cutDirective(format string) (before string, _ directive, after string, found bool) {
	before, after, found = strings.Cut(format, "%")
	unpadded := strings.HasPrefix(after, "-")
	after = strings.TrimLeft(after, "-_^#:0123456789")
	letter, size := utf8.DecodeRuneInString(after)
	return before, directive{letter, unpadded}, after[size:], found
}

func badDirective(format string, letter rune, use string) error {
	if letter == utf8.RuneError {
		return fmt.Errorf("the time format %q ends within a directive; write %%%% for a percent sign", format)
	}
	return fmt.Errorf("the time format %q has %%%c, which is no directive for %s a time", format, letter, use)
}

// newLayout also reports whether the format has a date with no year.
func newLayout(format string) (_ layout, yearless bool, _ error) {
	var plain strings.Builder
	var seen string
	twelveHours := false
	for rest := format; rest != ""; {
		before, d, after, found := cutDirective(rest)
		plain.WriteString(before)
		rest = after
		if !found {
			break
		}
		directives, ok := plainDirectives(d)
		if !ok {
			return "", false, badDirective(format, d.letter, "reading")
		}
		plain.WriteString(directives)
		for _, c := range strings.Split(directives, "%")[1:] {
			if c != "" && strings.Contains(seen, c[:1]) && c[0] != 'Z' {
				return "", false, fmt.Errorf("the time format %q reads %%%c twice; %%m is the month and %%M the minute", format, c[0])
			}
			seen += c[:min(len(c), 1)]
		}
		twelveHours = twelveHours || d.letter == 'I' || d.letter == 'l'
	}
	has := func(letters string) bool { return strings.ContainsAny(seen, letters) }
	switch {
	case !has("YymbdjHMSs"):
		return "", false, fmt.Errorf(`the time format %q is neither strftime, such as "%%Y-%%m-%%d %%H:%%M:%%S", nor unix, unix_ms, unix_us or unix_ns`, format)
	case has("d") && !has("mb"):
		return "", false, fmt.Errorf("the time format %q has a day but no month; %%m is the month and %%M the minute", format)
	case twelveHours && !has("p"):
		return "", false, fmt.Errorf("the time format %q has a 12-hour clock but no %%p for AM or PM; %%H is the hour from 0 to 23", format)
	}
	return layout(plain.String()), has("mbdj") && !has("Yys"), nil
}
