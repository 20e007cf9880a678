package format

import (
	"errors"
	"fmt"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// maxNames bounds what Names returns.
const maxNames = 1000

// reader decodes the records of one format. Its values stay valid until its next decode.
type reader interface {
	decode(text string, row []record.Value) error
}

// Decoder reads the records of chunks. It is not safe for concurrent use.
type Decoder struct {
	options    *Options
	projection *record.Projection
	readers    map[Name]reader
	// lastTable is kept across chunks of other formats.
	lastTable *tableReader

	format   Name
	encoding string
	reader   reader
	// table is set for a table, and walker for a document. With neither, a record is a line.
	table  *tableReader
	walker walker
	cursor cursor
	data   []byte
	// valid says that all of the chunk is valid text, so that no record needs checking.
	valid bool
	// refusal is the error of a chunk that is one bad record, until Next has yielded that.
	refusal error

	// The current record is data[from:to].
	from, to int
	line     int64
	err      error
}

// NewDecoder returns a decoder with no records, until Reset gives it some.
func NewDecoder(o *Options) *Decoder {
	return &Decoder{options: o, projection: o.projection(), readers: map[Name]reader{}}
}

// Reset starts on c, whose Data must not change while its records are in use.
func (d *Decoder) Reset(c Chunk) {
	d.data, d.cursor, d.encoding = c.Data, cursorAt(record.Borrow(c.Data), c.Line), c.Dialect.Encoding
	d.from, d.to, d.line, d.err = 0, 0, c.Line, nil
	d.table, d.walker, d.refusal = nil, nil, nil
	switch name := c.Dialect.Format; {
	case name == CSV || name == TSV:
		if d.lastTable == nil || !d.lastTable.reads(c.Dialect) {
			d.lastTable = newTableReader(c.Dialect, d.options)
		}
		d.table, d.reader = d.lastTable, d.lastTable
	case name != d.format:
		if d.readers[name] == nil {
			d.readers[name] = newReader(name, d.options)
		}
		d.reader = d.readers[name]
	}
	d.format = c.Dialect.Format
	switch {
	case c.Refusal != "":
		d.refusal = errors.New(c.Refusal)
	case d.reader == nil:
		d.refusal = fmt.Errorf("unknown format %q", d.format)
	default:
		d.walker = resumeWalker(c.Dialect)
		d.valid = d.format == Msgpack || isValidText(d.cursor.text, d.encoding)
	}
}

// newReader returns nil for a table, whose reader depends on its dialect.
func newReader(name Name, o *Options) reader {
	switch name {
	case JSONL, JSON:
		return newJSONReader(o)
	case Text:
		return newTextReader(o)
	case AccessLog:
		return newAccessLogReader(o)
	case Logfmt:
		return newLogfmtReader(o)
	case XML:
		return newXMLReader(o)
	case Msgpack:
		return newMsgpackReader(o)
	}
	return nil
}

// Next moves to the next record, good or bad, and returns false at the chunk's end. It sets every
// projected slot of row and no other; for a bad record, to missing. The values borrow from the chunk
// or the decoder until the next Next.
func (d *Decoder) Next(row []record.Value) bool {
	var text string
	var found bool
	switch {
	case d.refusal != nil:
		d.to, d.cursor.at = len(d.data), len(d.data)
		d.reject(d.refusal, row)
		d.refusal = nil
		return true
	case d.table != nil:
		text, found = d.nextRow()
	case d.walker != nil:
		text, found = d.nextOfDocument()
	default:
		text, found = d.nextLine()
	}
	d.to, d.err = d.from+len(text), nil
	if !found {
		return false
	}
	if !d.valid && !isValidText(text, d.encoding) {
		d.reject(invalidTextError(d.encoding), row)
	} else if err := d.reader.decode(text, row); err != nil {
		d.reject(err, row)
	}
	return true
}

func (d *Decoder) nextRow() (text string, found bool) {
	text, d.line, found = d.table.syntax.next(&d.cursor, &d.table.row)
	d.from = d.cursor.taken
	return text, found
}

func (d *Decoder) nextLine() (text string, found bool) {
	for c := &d.cursor; !c.done(); {
		d.from, d.line = c.at, c.line
		text = c.takeLine(c.lineEnd())
		// To a reader of plain lines, a blank one is a line like any other.
		if !isComment(text, d.options.Comment) && (!isBlank(text) || d.format == Text && d.options.Pattern == nil) {
			return text, true
		}
	}
	return "", false
}

func (d *Decoder) reject(err error, row []record.Value) {
	d.err = err
	project(d.projection, record.Value{}, row)
}

// Err says why the current record is bad, without its place, or returns nil.
func (d *Decoder) Err() error { return d.err }

// Line returns the current record's first line. For Msgpack it is the record's number.
func (d *Decoder) Line() int64 { return d.line }

// Raw returns the current record's bytes in the chunk, without the line end.
func (d *Decoder) Raw() []byte { return d.data[d.from:d.to:d.to] }

// Cut divides c before the current record. c is the decoder's chunk, or the rest from an earlier Cut.
func (d *Decoder) Cut(c Chunk) (before, rest Chunk) {
	at := d.from - (len(d.data) - len(c.Data))
	before, rest = c, c
	before.Data, rest.Data, rest.Line = c.Data[:at], c.Data[at:], d.line
	if w, ok := d.walker.(*jsonWalker); ok {
		rest.Dialect.InArray = w.inArray
	}
	return before, rest
}

// Names returns some or all of the current record's field names, with nested ones dotted.
// It is slow, borrows nothing, and leaves the record's values as they are.
func (d *Decoder) Names() []string {
	if fixed, ok := d.reader.(interface{ names() []string }); ok {
		return fixed.names()
	}
	var whole [1]record.Value
	r := newReader(d.format, &Options{Projection: &record.Projection{Whole: 0}})
	if r == nil || d.err != nil || r.decode(record.Borrow(d.Raw()), whole[:]) != nil {
		return nil
	}
	return appendNames(nil, "", whole[0])
}

// appendNames lists an object's own names before those further in, which the bound may cut off.
func appendNames(names []string, prefix string, object record.Value) []string {
	const maxPrefixBytes = 1 << 10
	for name := range object.Fields() {
		if len(names) == maxNames {
			return names
		}
		names = append(names, strings.Clone(prefix+name))
	}
	for name, v := range object.Fields() {
		if v.Kind() == record.Object && len(prefix)+len(name) < maxPrefixBytes {
			names = appendNames(names, prefix+name+".", v)
		}
	}
	return names
}
