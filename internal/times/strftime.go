package times

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/itchyny/timefmt-go"

	"github.com/riffle/riffle/internal/record"
)

// layout is a strftime format for reading, with only the plain directives that a scanner knows.
//
// timefmt writes times but does not read them here. It returns an instant and not the parts, which
// hides February 31, an unknown zone, and whether the text had a zone at all.
type layout string

const (
	readable = "YymdjHMSfpbazZs%"
	writable = "YyCgGmBbhAawuVUWedjkHlIPpMSsfZztn%c+vrFDxTXR"
)

// plainDirectives returns what a directive comes to when reading.
func plainDirectives(directive rune) (string, bool) {
	switch directive {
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
	case 'L', 'N':
		return "%f", true
	case 'P':
		return "%p", true
	case 'n', 't':
		return " ", true
	}
	return "%" + string(directive), strings.ContainsRune(readable, directive)
}

// cutDirective splits a format at its first directive, whose flags and width it drops.
// The directive is utf8.RuneError if the format ends within it.
func cutDirective(format string) (before string, directive rune, after string, found bool) {
	before, after, found = strings.Cut(format, "%")
	after = strings.TrimLeft(after, "-_^#:0123456789")
	directive, size := utf8.DecodeRuneInString(after)
	return before, directive, after[size:], found
}

func badDirective(format string, directive rune, use string) error {
	if directive == utf8.RuneError {
		return fmt.Errorf("the time format %q ends within a directive; write %%%% for a percent sign", format)
	}
	return fmt.Errorf("the time format %q has %%%c, which is no directive for %s a time", format, directive, use)
}

func newLayout(format string) (layout, error) {
	var plain strings.Builder
	var seen string
	twelveHours := false
	for rest := format; rest != ""; {
		before, directive, after, found := cutDirective(rest)
		plain.WriteString(before)
		rest = after
		if !found {
			break
		}
		directives, ok := plainDirectives(directive)
		if !ok {
			return "", badDirective(format, directive, "reading")
		}
		plain.WriteString(directives)
		for _, c := range strings.Split(directives, "%")[1:] {
			if c != "" && strings.Contains(seen, c[:1]) && c[0] != 'Z' {
				return "", fmt.Errorf("the time format %q reads %%%c twice; %%m is the month and %%M the minute", format, c[0])
			}
			seen += c[:min(len(c), 1)]
		}
		twelveHours = twelveHours || directive == 'I' || directive == 'l'
	}
	switch has := func(directives string) bool { return strings.ContainsAny(seen, directives) }; {
	case !has("YymbdjHMSs"):
		return "", fmt.Errorf(`the time format %q is neither strftime, such as "%%Y-%%m-%%d %%H:%%M:%%S", nor unix, unix_ms, unix_us or unix_ns`, format)
	case has("mbdj") && !has("Yy"):
		return "", fmt.Errorf(`the time format %q has no year; put one before the text, as in concat("2026 ", ts), and "%%Y " before the format`, format)
	case has("d") && !has("mb"):
		return "", fmt.Errorf("the time format %q has a day but no month; %%m is the month and %%M the minute", format)
	case twelveHours && !has("p"):
		return "", fmt.Errorf("the time format %q has a 12-hour clock but no %%p for AM or PM; %%H is the hour from 0 to 23", format)
	}
	return layout(plain.String()), nil
}

func (l layout) read(text string, zone *time.Location) (record.Instant, error) {
	s := newScanner(strings.TrimSpace(text))
	if !s.scan(layout(strings.TrimSpace(string(l)))) || s.rest != "" {
		return 0, errNoMatch
	}
	return s.instant(zone)
}

// Formatter writes times in a strftime format.
type Formatter struct{ format string }

// NewFormatter checks a format.
func NewFormatter(format string) (Formatter, error) {
	if !strings.Contains(format, "%") {
		return Formatter{}, fmt.Errorf(`the time format %q is not strftime, such as "%%Y-%%m-%%d %%H:%%M:%%S"`, format)
	}
	for _, directive, rest, found := cutDirective(format); found; _, directive, rest, found = cutDirective(rest) {
		if !strings.ContainsRune(writable, directive) {
			return Formatter{}, badDirective(format, directive, "writing")
		}
	}
	return Formatter{format}, nil
}

// Append writes t as the clocks of its zone show it.
func (f Formatter) Append(dst []byte, t time.Time) []byte {
	return timefmt.AppendFormat(dst, t, f.format)
}
