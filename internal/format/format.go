// Package format turns input bytes into records. A Splitter settles a source's dialect once and
// cuts it into chunks of whole records; any number of Decoders then read the chunks, in any order.
//
// It guarantees that chunks depend on the bytes alone, and that records and their line numbers do
// not depend on the size of chunks. A record is decoded, or bad with a cause, and a bad one never
// disturbs its neighbours. A compressed stream or a document that is cut off is an error, never a
// short answer. Memory is bounded by the limits, whatever the input. The only I/O is an io.Reader.
package format

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/record"
)

// Name is an input format, as a job writes it.
type Name string

// The input formats.
const (
	JSONL     Name = "jsonl"
	JSON      Name = "json"
	CSV       Name = "csv"
	TSV       Name = "tsv"
	Text      Name = "text"
	XML       Name = "xml"
	AccessLog Name = "access-log"
	Logfmt    Name = "logfmt"
	Msgpack   Name = "msgpack"
)

// Description tells users what a format is.
type Description struct {
	Name Name
	Doc  string
}

// All describes every format.
func All() []Description {
	return []Description{
		{JSONL, "JSON Lines: one object a line."},
		{JSON, "An array of objects, one object, or several in a row."},
		{CSV, "A table. Its header, separator and decimal mark are found."},
		{TSV, "A table, read as csv is, whose separator is most likely a tab."},
		{Text, "Lines, as the field `line` or as the named groups of `pattern`."},
		{XML, "Each child of the root is a record. Its attributes and child elements are fields."},
		{AccessLog, "Apache and nginx logs, common or combined: " + strings.Join(accessLogFields(), ", ") + "."},
		{Logfmt, "Lines of key=value pairs."},
		{Msgpack, "MessagePack maps, in a row or in arrays."},
	}
}

// ParseName returns the format that s names.
func ParseName(s string) (Name, error) {
	var names []string
	for _, d := range All() {
		if strings.EqualFold(s, string(d.Name)) {
			return d.Name, nil
		}
		names = append(names, string(d.Name))
	}
	nearest := hint.DidYouMean(s, names)
	if name, ok := ByExtension("." + s); ok {
		nearest = fmt.Sprintf("; did you mean %q?", name)
	}
	return "", fmt.Errorf("unknown format %q%s (the formats are %s)", s, nearest, strings.Join(names, ", "))
}

// ByExtension returns the format that a file's name implies, packed or not, rotated or not.
func ByExtension(path string) (Name, bool) {
	if packingByExtension(path) != unpacked {
		path = strings.TrimSuffix(path, filepath.Ext(path))
	}
	// Rotation leaves names such as app.log.1 and app.log-20260301.
	switch strings.ToLower(filepath.Ext(strings.TrimRight(path, "0123456789.-_"))) {
	case ".jsonl", ".ndjson", ".jsonlines", ".ldjson":
		return JSONL, true
	case ".json":
		return JSON, true
	case ".csv", ".psv":
		return CSV, true
	case ".tsv", ".tab":
		return TSV, true
	case ".txt", ".text", ".log":
		return Text, true
	case ".xml":
		return XML, true
	case ".logfmt":
		return Logfmt, true
	case ".msgpack", ".mpk":
		return Msgpack, true
	}
	return "", false
}

// MaxRecordBytes is the size of the largest record, without its line end.
const MaxRecordBytes = 8 << 20

// Options describe one input of a job. They are only read, so goroutines may share them.
type Options struct {
	// Columns name the cells of a table that has no header.
	Columns []string
	// Separator divides a table's cells. If it is 0, it is found.
	Separator rune
	// Decimal is the decimal mark, '.' or ','. If it is 0, it is found.
	Decimal byte
	// Encoding is a name that CheckEncoding accepts, or "" for UTF-8.
	Encoding string
	// Comment starts lines that are skipped.
	Comment string
	// Nulls are cells that mean null.
	Nulls []string
	// Pattern cuts the lines of the format Text into its named groups.
	Pattern *regexp.Regexp
	// Types replace inference, by field name, dotted for nested fields: Text, Number, Bool or Time.
	Types map[string]record.Kind
	// ParseTime reads the fields whose type is Time. It must be safe for concurrent use.
	ParseTime func(record.Value) (record.Value, error)
	// Projection says what is decoded. If it is nil, records are only checked.
	Projection *record.Projection
}

func (o *Options) projection() *record.Projection {
	if o.Projection == nil {
		return &record.Projection{Whole: record.NoSlot}
	}
	return o.Projection
}

// Limits bound what a Splitter holds. A zero stands for the default.
type Limits struct {
	// ChunkBytes is the most that a chunk holds, unless it is a single record.
	ChunkBytes int
	// RecordBytes is the size of the largest record that is not refused.
	RecordBytes int
}

const defaultChunkBytes = 256 << 10

// Dialect is all that a Decoder must know of a source besides a chunk's bytes.
// It is stored with each chunk, so its tags must not change.
type Dialect struct {
	// Format may differ from the one asked for: a JSON file may hold JSON Lines.
	Format Name `msgpack:"f"`
	// Encoding is what the chunk was turned into UTF-8 from, or "" if it is as it was read.
	Encoding string `msgpack:"e,omitempty"`
	// Header holds a table's names, trimmed. Some may be empty or equal. Chunks share it.
	Header    []string `msgpack:"h,omitempty"`
	Separator rune     `msgpack:"s,omitempty"`
	// Decimal is a table's decimal mark, or 0 if its numbers show none.
	Decimal byte `msgpack:"d,omitempty"`
	// MixedMarks says that a column shows both decimal marks, so that Decimal is in doubt.
	MixedMarks bool `msgpack:"m,omitempty"`
	// InArray says that the chunk starts inside a JSON array of records.
	InArray bool `msgpack:"a,omitempty"`
	// Padded says that the spaces around a table's unquoted cells are no part of them.
	Padded bool `msgpack:"p,omitempty"`
}

// Chunk is a run of whole records.
type Chunk struct {
	Source string
	// Line is the line on which Data starts, from 1. For Msgpack it counts records.
	Line    int64
	Dialect Dialect
	Data    []byte
	// Refusal, if set, says why the one record that this chunk stands for was not read.
	// Data is then the start of that record.
	Refusal string
}
