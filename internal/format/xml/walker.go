package xml

import (
	"errors"
	"strings"

	"github.com/riffle/riffle/internal/format"
)

// walker finds the children of an XML document's root by counting tags. It exists because
// encoding/xml holds a token of any size in memory, and is too slow for the one serial step.
// Whether a child is well formed is left to the reader.
type walker struct {
	place documentPart
	// depth counts the open elements of the current record.
	depth int
	// markup is what the walker is inside of, and closer what ends that if it is no tag.
	markup markupKind
	closer string
	// quote opened the attribute value that the walker is inside of, and last is the tag's last byte so far.
	quote, last byte
}

type documentPart uint8

const (
	atDocumentStart documentPart = iota
	beforeRoot
	inRoot
	afterRoot
)

type markupKind uint8

const (
	noMarkup markupKind = iota
	startTag
	endTag
	// emptyTag is what a startTag turns out to be if it ends with "/>".
	emptyTag
	// declaration is <!DOCTYPE or one inside it. It ends at '>', or at the '[' that opens those.
	declaration
	// unparsed is a comment, a CDATA section or a processing instruction.
	unparsed
)

// markupAt tells what the '<' that s starts with opens, and how many bytes say so.
// It returns noMarkup if s is too short to tell.
func markupAt(s string) (markup markupKind, closer string, n int) {
	switch {
	case len(s) < 2:
		return noMarkup, "", 0
	case s[1] == '/':
		return endTag, "", 2
	case s[1] == '?':
		return unparsed, "?>", 2
	case s[1] != '!':
		return startTag, "", 1
	}
	for _, pair := range [...][2]string{{"<!--", "-->"}, {"<![CDATA[", "]]>"}} {
		if strings.HasPrefix(s, pair[0]) {
			return unparsed, pair[1], len(pair[0])
		}
		if strings.HasPrefix(pair[0], s) {
			return noMarkup, "", 0
		}
	}
	return declaration, "", 2
}

// pass reads on in the current markup. If that ends, it returns what it was.
func (w *walker) pass(s string, i int) (end int, passed markupKind) {
	if w.markup == unparsed {
		n := strings.Index(s[i:], w.closer)
		if n < 0 {
			return max(i, len(s)-len(w.closer)+1), noMarkup
		}
		w.markup = noMarkup
		return i + n + len(w.closer), unparsed
	}
	for ; i < len(s); i++ {
		if w.quote != 0 {
			if i = format.IndexFrom(s, i, w.quote); i == len(s) {
				break
			}
			w.quote = 0
			continue
		}
		c := s[i]
		if c == '>' || c == '[' && w.markup == declaration {
			if passed = w.markup; passed == startTag && w.last == '/' {
				passed = emptyTag
			}
			w.markup, w.last = noMarkup, 0
			return i + 1, passed
		}
		w.last = c
		if c == '"' || c == '\'' {
			w.quote = c
		}
	}
	return len(s), noMarkup
}

func (w *walker) Seek(s string) (int, bool, error) {
	for i := 0; ; {
		if w.markup == noMarkup {
			open := format.IndexFrom(s, i, '<')
			// The brackets are those that close a DOCTYPE.
			if text := strings.TrimLeft(s[i:open], " \t\r\n]>"); text != "" && w.place != inRoot && w.place != beforeRoot {
				return open - len(text), false, errors.New("invalid XML: there is text outside the root element")
			}
			markup, closer, n := markupAt(s[open:])
			switch {
			case markup == noMarkup || markup == startTag && w.place == inRoot:
				return open, markup == startTag, nil
			case markup == startTag && w.place == afterRoot:
				return open, false, errors.New("invalid XML: an element follows the root element, which must hold all records")
			case markup == endTag && w.place != inRoot:
				return open, false, errors.New("invalid XML: an end tag closes nothing")
			}
			w.markup, w.closer, i = markup, closer, open+n
			if w.place == atDocumentStart {
				w.place = beforeRoot
			}
		}
		var passed markupKind
		switch i, passed = w.pass(s, i); passed {
		case noMarkup:
			return i, false, nil
		case startTag:
			w.place = inRoot
		case endTag, emptyTag:
			w.place = afterRoot
		}
	}
}

func (w *walker) Skip(s string) (int, bool, error) {
	for i := 0; ; {
		if w.markup == noMarkup {
			i = format.IndexFrom(s, i, '<')
			var n int
			if w.markup, w.closer, n = markupAt(s[i:]); w.markup == noMarkup {
				return i, false, nil
			}
			i += n
		}
		var passed markupKind
		switch i, passed = w.pass(s, i); passed {
		case noMarkup:
			return i, false, nil
		case startTag:
			w.depth++
		case endTag:
			w.depth--
		}
		if w.depth <= 0 {
			w.Rewind()
			return i, true, nil
		}
	}
}

func (w *walker) Rewind() { *w = walker{place: inRoot} }

func (w *walker) CutOff() error {
	return errors.New("the XML is truncated, or this element lacks an end tag or a closing quote")
}

func (w *walker) End() error {
	if w.place == beforeRoot || w.place == inRoot || w.markup != noMarkup {
		return errors.New("the XML is truncated: it stops before the end of the document")
	}
	return nil
}

func (*walker) Save(d format.Dialect) format.Dialect { return d }

func (w *walker) Restore(*format.Dialect) { w.Rewind() }
