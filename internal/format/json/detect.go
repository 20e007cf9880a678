package json

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// split tells JSON Lines, where a bad line costs only itself, from a document.
func split(s *format.Source) (format.Cutter, error) {
	var lines bool
	_, err := s.Sample(func(sample string, ended bool) (sure bool) {
		lines, sure = holdsJSONLines(sample, ended)
		return sure
	})
	if lines {
		s.Dialect.Format = format.JSONL
		return s.Lines(), err
	}
	return s.Document(&walker{}), err
}

// splitLines takes a source for JSON Lines unless its start cannot be that.
func splitLines(s *format.Source) (format.Cutter, error) {
	var document bool
	_, err := s.Sample(func(sample string, _ bool) (sure bool) {
		document, sure = startsDocument(sample[skipComments(sample):])
		return sure
	})
	if document {
		s.Dialect.Format = format.JSON
		return s.Document(&walker{}), err
	}
	return s.Lines(), err
}

// startsDocument reports whether s starts with an array of objects, or with an object over several lines.
func startsDocument(s string) (document, sure bool) {
	switch format.ByteAt(s, 0) {
	case '[':
		rest := s[1+skipComments(s[1:]):]
		return strings.HasPrefix(rest, "{") || strings.HasPrefix(rest, "]"), !mayStartComment(rest)
	case '{':
		end := format.LineEndFrom(s, 0)
		line := strings.TrimRight(s[:end], " \t")
		if end == len(s) || !strings.ContainsAny(line[len(line)-1:], "{[,") {
			return false, end < len(s)
		}
		var first json.RawMessage
		err := json.NewDecoder(strings.NewReader(s)).Decode(&first)
		return len(first) > end, !errors.Is(err, io.ErrUnexpectedEOF)
	}
	return false, !mayStartComment(s)
}

// holdsJSONLines reports whether some line of a sample is an object, and no value before the first
// mistake shares a line or spans two.
func holdsJSONLines(sample string, ended bool) (lines, sure bool) {
	sample = sample[skipComments(sample):]
	if format.ByteAt(sample, 0) == '[' {
		return false, true
	}
	if !ended && mayStartComment(sample) {
		return false, false
	}
	values := json.NewDecoder(strings.NewReader(sample))
	for end := 0; ; lines = true {
		start := format.SkipSpace(sample, end)
		var value json.RawMessage
		switch err := values.Decode(&value); {
		case err == nil:
			shared := end > 0 && format.LineEndFrom(sample[:start], end) == start
			if end = int(values.InputOffset()); shared || sample[start] == '[' && !lines || format.LineEndFrom(sample[:end], start) < end {
				return false, true
			}
		case !ended && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)):
			return lines, lines
		default:
			// A comma after the first value is no mistake in a document, and would be in every line.
			return format.ByteAt(sample, start) != ',' && (lines || hasObjectLine(sample)), true
		}
	}
}

// hasObjectLine reports whether a line of s is an object that is not indented, and is no member
// of something that the next line closes or goes on with.
func hasObjectLine(s string) bool {
	for c := format.CursorAt(s, 0); !c.Done(); {
		line := c.TakeLine(c.LineEnd())
		if format.ByteAt(line, 0) == '{' && json.Valid([]byte(line)) && strings.IndexByte(",]}", format.ByteAt(s, format.SkipSpace(s, c.At))) < 0 {
			return true
		}
	}
	return false
}

// judgeMessage lets a message of JSON Lines also be one object over several lines, or an array of objects.
func judgeMessage(data []byte, o *format.Options) (name format.Name, isChunk bool) {
	switch {
	case o.Encoding == "" && isObjectLines(data):
		return format.JSONL, true
	case isOneValue(data):
		return format.JSON, false
	}
	return format.JSONL, false
}

func isOneValue(data []byte) bool { return json.Valid(bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))) }

// isObjectLines reports whether data is a fit chunk as it is, whose first line looks like an object.
func isObjectLines(data []byte) bool {
	s := record.Borrow(data)
	if len(s) > format.MaxRecordBytes || format.ByteAt(s, 0) != '{' {
		return false
	}
	end := format.LineEndFrom(s, 0)
	return format.IsBlank(s[end:]) || strings.HasSuffix(strings.TrimRight(s[:end], " \t"), "}") && format.ByteAt(s, format.SkipSpace(s, end)) == '{'
}
