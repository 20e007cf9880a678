package json

import (
	"errors"
	"fmt"
	"math/bits"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/simd"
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
	at := 0
	for ; at+simd.BlockBytes <= len(piece); at += simd.BlockBytes {
		if n, done, err := w.skipBlock(piece[at : at+simd.BlockBytes]); done {
			return at + n, true, err
		}
	}
	n, done, err := w.skipBytes(piece[at:])
	return at + n, done, err
}

// skipBlock looks only at the brackets, if the block is of a list or an object and has no escapes.
func (w *walker) skipBlock(block string) (int, bool, error) {
	if w.escaped || w.depth == 0 && (w.inText || w.inWord || block[0] != '{') {
		return w.skipBytes(block)
	}
	var first, second [1]simd.Classes
	simd.Classify(first[:], block, [...]byte{'"', '\\', '{', '}'})
	if first[0][1] != 0 {
		return w.skipBytes(block)
	}
	simd.Classify(second[:], block, [4]byte{'[', ']'})
	inText, opening := simd.Between(first[0][0]), first[0][2]|second[0][0]
	if w.inText {
		inText = ^inText
	}
	for brackets := (opening | first[0][3] | second[0][1]) &^ inText; brackets != 0; brackets &= brackets - 1 {
		i := bits.TrailingZeros64(brackets)
		w.depth += int(opening>>i&1)*2 - 1
		if w.depth == 0 {
			return w.done(i + 1)
		}
	}
	w.inText = inText>>(simd.BlockBytes-1) != 0
	return len(block), false, nil
}

func (w *walker) skipBytes(piece string) (int, bool, error) {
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
	w.endRecord()
	return n, true, nil
}

func (w *walker) endRecord() { *w = walker{inArray: w.inArray, needsComma: w.inArray} }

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
