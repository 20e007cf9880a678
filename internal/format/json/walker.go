package json

import (
	"errors"
	"fmt"
	"strings"

	"github.com/riffle/riffle/internal/format"
)

// walker finds the values of a JSON document by their brackets and quotes: those at the top,
// and the elements of an array at the top. What is inside them is left to the reader.
type walker struct {
	inArray bool
	// needsComma is set between an element of the array and the comma after it.
	needsComma bool
	// inComment and inFence are set inside one of those, between records.
	inComment, inFence bool

	depth int
	// inWord is set in a value that has no brackets or quotes, and escaped after a backslash in text.
	inWord, inText, escaped bool
}

func (w *walker) Seek(piece string) (int, bool, error) {
	for i := 0; i < len(piece); i++ {
		c := piece[i]
		w.inComment, w.inFence = w.inComment && !format.IsLineEnd(c), w.inFence && isInFence(c)
		switch {
		case w.inComment || w.inFence || format.IsSpace(c):
		case c == ',':
			w.needsComma = false
		case c == '[' && !w.inArray, c == ']' && w.inArray:
			w.inArray, w.needsComma = c == '[', false
		case startsComment(piece[i:]):
			w.inComment = true
		case strings.HasPrefix(piece[i:], fence):
			w.inFence = true
		case mayStartComment(piece[i:]):
			return i, false, nil
		case w.needsComma:
			return i, false, fmt.Errorf("invalid JSON: expected ',' or ']' after a record, found %q", piece[i:i+1])
		case c == ']' || c == '}':
			return i, false, fmt.Errorf("invalid JSON: %q closes nothing", c)
		default:
			return i, true, nil
		}
	}
	return len(piece), false, nil
}

func (w *walker) Skip(piece string) (int, bool, error) {
	for i := 0; i < len(piece); i++ {
		switch c := piece[i]; {
		case w.escaped:
			w.escaped = false
		case w.inText:
			if i = format.PlainTextEnd(piece, i); i < len(piece) {
				w.escaped, w.inText = piece[i] == '\\', piece[i] != '"'
			}
			if !w.inText && w.depth == 0 {
				return w.done(i + 1)
			}
		case w.inWord:
			if format.IsSpace(c) || strings.IndexByte(`,[]{}"`, c) >= 0 {
				return w.done(i)
			}
		case c == '"':
			w.inText = true
		case c == '{' || c == '[':
			w.depth++
		case c == '}' || c == ']':
			w.depth--
			if w.depth <= 0 {
				return w.done(i + 1)
			}
		case w.depth == 0:
			w.inWord = true
		}
	}
	return len(piece), false, nil
}

func (w *walker) done(n int) (int, bool, error) {
	*w = walker{inArray: w.inArray, needsComma: w.inArray}
	return n, true, nil
}

func (w *walker) Rewind() { *w = walker{inArray: w.inArray} }

func (w *walker) CutOff() error {
	if w.inWord {
		w.Rewind()
		return w.End()
	}
	return errors.New("the JSON is truncated, or this record lacks a closing bracket or quote")
}

func (w *walker) End() error {
	if w.inArray {
		return errors.New("the JSON is truncated: its array has no closing ']'")
	}
	return nil
}

func (w *walker) Save(d format.Dialect) format.Dialect {
	d.InArray = w.inArray
	return d
}

func (w *walker) Restore(d *format.Dialect) { *w = walker{inArray: d.InArray} }
