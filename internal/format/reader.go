package format

import (
	"github.com/riffle/riffle/internal/record"
)

// Cutter returns a source's next chunk, built in buf, or io.EOF. Source has methods that make one.
type Cutter func(buf []byte) (Chunk, error)

// Raw is a record that is found, and not yet decoded.
type Raw struct {
	// Text is the record without its line end, and From is where it starts in the chunk.
	Text string
	From int
	Line int64
}

// Scanner finds the records of chunks. LineScanner and DocumentScanner serve most formats.
type Scanner interface {
	// Reset starts on a chunk, which stays as it is until the next Reset.
	Reset(c *Chunk)
	// Scan returns the next record, or false at the chunk's end.
	Scan() (Raw, bool)
	// Save returns d as a chunk has it that starts with the last record found.
	Save(d Dialect) Dialect
}

// Reader reads the chunks of one format, for one Decoder.
type Reader interface {
	Scanner
	// Decode sets the projected slots of row from the text of the last record found, or says why that
	// is bad. The values stay valid until the next Decode.
	Decode(text string, row []record.Value) error
	// Names returns the fields that all of the chunk's records have. It returns nil if each record
	// names its own, and Decode must then work on a record's text alone.
	Names() []string
}
