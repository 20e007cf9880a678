package logfmt

import (
	"fmt"
	"strings"

	"github.com/riffle/riffle/internal/format"
)

// singleQuotes tells the single quotes of one line from its apostrophes. A quote opens at the start of
// a value, and closes before a space or the line's end.
type singleQuotes struct {
	// key is that of the last value that started with a quote, and unclosed says that none closed it.
	key      string
	unclosed bool
}

// valueAt reads the value that starts with a quote at start. One that is not closed is bare, as in year='90s.
func (q *singleQuotes) valueAt(s string, start int, key string) (cell string, end int, escaped bool) {
	q.key, q.unclosed = key, false
	for i := start + 1; i < len(s) && !q.unclosed; i++ {
		switch {
		case s[i] == '\\':
			escaped = true
			i++
		case s[i] != '\'':
		case i+1 == len(s) || format.IsSpace(s[i+1]):
			return s[start+1 : i], i + 1, escaped
		case s[i-1] == '=':
			// This one opens another value.
			q.unclosed = true
		}
	}
	q.unclosed = true
	return valueAt(s, start)
}

// checkFlag refuses a key with no value that is more likely the rest of a quoted value.
func (q *singleQuotes) checkFlag(key string) error {
	switch {
	case q.unclosed:
		return errUnclosed(q.key)
	case q.key != "" && strings.Contains(key, "'"):
		return fmt.Errorf(`invalid logfmt: the value of %q has two closing quotes; one inside it is written \'`, q.key)
	}
	return nil
}
