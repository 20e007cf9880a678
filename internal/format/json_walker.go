package format

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// jsonWalker finds the values of a JSON document by their brackets and quotes: those at the top,
// and the elements of an array at the top. What is inside them is left to the reader.
type jsonWalker struct {
	inArray bool
	// needsComma is set between an element of the array and the comma after it.
	needsComma bool

	depth int
	// inWord is set in a value that has no brackets or quotes, and escaped after a backslash in text.
	inWord, inText, escaped bool
}

func (w *jsonWalker) seek(piece string) (int, bool, error) {
	for i := skipSpace(piece, 0); i < len(piece); i = skipSpace(piece, i+1) {
		switch c := piece[i]; {
		case c == ',':
			w.needsComma = false
		case c == '[' && !w.inArray, c == ']' && w.inArray:
			w.inArray, w.needsComma = c == '[', false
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

func (w *jsonWalker) skip(piece string) (int, bool, error) {
	for i := 0; i < len(piece); i++ {
		switch c := piece[i]; {
		case w.escaped:
			w.escaped = false
		case w.inText:
			if i = plainTextEnd(piece, i); i < len(piece) {
				w.escaped, w.inText = piece[i] == '\\', piece[i] != '"'
			}
			if !w.inText && w.depth == 0 {
				return w.done(i + 1)
			}
		case w.inWord:
			if isSpace(c) || strings.IndexByte(`,[]{}"`, c) >= 0 {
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

func (w *jsonWalker) done(n int) (int, bool, error) {
	*w = jsonWalker{inArray: w.inArray, needsComma: w.inArray}
	return n, true, nil
}

func (w *jsonWalker) rewind() { *w = jsonWalker{inArray: w.inArray} }

func (w *jsonWalker) cutOff() error {
	if w.inWord {
		w.rewind()
		return w.end()
	}
	return errors.New("the JSON is truncated, or this record lacks a closing bracket or quote")
}

func (w *jsonWalker) end() error {
	if w.inArray {
		return errors.New("the JSON is truncated: its array has no closing ']'")
	}
	return nil
}

// settleJSON tells JSON Lines, where a bad line costs only itself, from a document.
func (s *Splitter) settleJSON() error {
	var lines bool
	_, err := s.sample(func(sample string, ended bool) (sure bool) {
		lines, sure = holdsJSONLines(sample, ended)
		return sure
	})
	if lines {
		s.dialect.Format = JSONL
	} else {
		s.walker = newWalker(JSON)
	}
	return err
}

// holdsJSONLines reports whether some line of a sample is an object, and no value before the first
// mistake shares a line or spans two.
func holdsJSONLines(sample string, ended bool) (lines, sure bool) {
	if byteAt(sample, skipSpace(sample, 0)) == '[' {
		return false, true
	}
	values := json.NewDecoder(strings.NewReader(sample))
	for end := 0; ; lines = true {
		start := skipSpace(sample, end)
		var value json.RawMessage
		switch err := values.Decode(&value); {
		case err == nil:
			shared := end > 0 && lineEndFrom(sample[:start], end) == start
			if end = int(values.InputOffset()); shared || sample[start] == '[' && !lines || lineEndFrom(sample[:end], start) < end {
				return false, true
			}
		case !ended && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)):
			return lines, lines
		default:
			// A comma after the first value is no mistake in a document, and would be in every line.
			return byteAt(sample, start) != ',' && (lines || hasObjectLine(sample)), true
		}
	}
}

// hasObjectLine reports whether a line of s is an object that is not indented, and is no member
// of something that the next line closes or goes on with.
func hasObjectLine(s string) bool {
	for c := cursorAt(s, 0); !c.done(); {
		line := c.takeLine(c.lineEnd())
		if byteAt(line, 0) == '{' && json.Valid([]byte(line)) && strings.IndexByte(",]}", byteAt(s, skipSpace(s, c.at))) < 0 {
			return true
		}
	}
	return false
}
