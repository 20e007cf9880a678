package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// SplitMessage returns the chunks of one message as a plain client sends it: one record or several
// lines of them. JSON Lines may also be one object over several lines, or an array of objects. A
// table has its header, unless o names its columns. Chunks may borrow from data. An error is as for
// Splitter.Next, and ends the sequence.
func SplitMessage(data []byte, source string, name Name, o *Options) iter.Seq2[Chunk, error] {
	return func(yield func(Chunk, error) bool) {
		if name == JSONL && o.Encoding == "" && isObjectLines(data) {
			yield(Chunk{Source: source, Line: 1, Dialect: Dialect{Format: JSONL}, Data: data}, nil)
			return
		}
		s := newMessageSplitter(data, source, name, o)
		defer s.Close()
		for {
			c, err := s.Next(nil)
			if errors.Is(err, io.EOF) || !yield(c, err) || err != nil {
				return
			}
		}
	}
}

// isObjectLines reports whether data is a fit chunk as it is, whose first line looks like an object.
func isObjectLines(data []byte) bool {
	s := record.Borrow(data)
	if len(s) > MaxRecordBytes || byteAt(s, 0) != '{' {
		return false
	}
	end := lineEndFrom(s, 0)
	return isBlank(s[end:]) || strings.HasSuffix(strings.TrimRight(s[:end], " \t"), "}") && byteAt(s, skipSpace(s, end)) == '{'
}

func newMessageSplitter(data []byte, source string, name Name, o *Options) *Splitter {
	if text := bytes.TrimPrefix(data, []byte("\xef\xbb\xbf")); name == JSONL && json.Valid(text) {
		name = JSON
	}
	s := NewSplitter(bytes.NewReader(data), source, name, o, Limits{ChunkBytes: min(len(data)+1, defaultChunkBytes)})
	// A subject's last token is no extension.
	s.packing = unpacked
	return s
}
