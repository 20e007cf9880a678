package client

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// Options say how a [Live] or a [Batch] publishes. The zero value suits a job with one input.
type Options struct {
	// Input names one of the job's `inputs`. The job rejects records for one that it lacks.
	Input string
	// Format is that of the lines given to PublishBytes, whatever the job's own `format` is:
	// "jsonl" (the default), "text", "logfmt" or "access-log". A job with a `pattern` needs "text".
	Format string
	// Multiline lets a record of "text" have several lines, for a job with `first_line`. Such a record
	// must be published whole, since one whose lines come apart may be cut in two.
	Multiline bool
	// Lane, for a Live, is the lane to publish on, from 0. Publishers may share one.
	Lane int
	// Hold, for a Live, is how long the job holds windows open for it once it is cut off, or killed:
	// from 2 seconds to 24 hours, and by default 5 minutes.
	Hold time.Duration
	// Part and Parts, for a Batch that several publishers share, say that this is part 2 of 3, for
	// example. The batch ends when every part has.
	Part, Parts int
	// OnWait, if it is set, is told each time that a message has to be tried again, and why. That
	// may be several times a second, on another goroutine. It must not block.
	OnWait func(cause error)
}

// packer turns records into lines, and gathers those in chunks.
type packer struct {
	input, source string
	format        format.Name
	multiline     bool
	// recordBytes is the size of the largest line.
	recordBytes int
	// taken counts the lines in chunks so far.
	taken    int64
	encoders *sync.Pool
}

// encoder spares the allocation that json.Marshal makes for each record.
type encoder struct {
	line bytes.Buffer
	json *json.Encoder
}

func newEncoder() any {
	e := new(encoder)
	e.json = json.NewEncoder(&e.line)
	return e
}

func (j *Job) newSender(store broker.Store, o *Options) (*broker.Sender, packer, error) {
	const maxSourceRunes = 200
	p := packer{input: o.Input, source: fmt.Sprintf("%.*s", maxSourceRunes, cmp.Or(j.service, "client")),
		format: cmp.Or(format.Name(o.Format), format.JSONL), multiline: o.Multiline, recordBytes: min(store.RecordBytes(), format.MaxRecordBytes),
		encoders: &sync.Pool{New: newEncoder}}
	if !slices.Contains([]format.Name{format.JSONL, format.Text, format.Logfmt, format.AccessLog}, p.format) {
		return nil, p, fmt.Errorf("the option Format is jsonl, text, logfmt or access-log, and %.40q is none; `producer` sends files of other formats", o.Format)
	}
	if o.Multiline && p.format != format.Text {
		return nil, p, errors.New(`the option Multiline needs the Format "text"`)
	}
	waiting := o.OnWait
	if waiting == nil {
		waiting = func(error) {}
	}
	return store.NewSender(waiting), p, nil
}

// encode calls add with a record's line, which is valid only during the call.
func (p *packer) encode(record any, add func(line []byte) error) error {
	if p.format != format.JSONL {
		return fmt.Errorf("%w: Publish writes JSON, and the option Format is %s; use PublishBytes", ErrBadRecord, p.format)
	}
	e := p.encoders.Get().(*encoder)
	defer p.encoders.Put(e)
	e.line.Reset()
	if err := e.json.Encode(record); err != nil {
		return fmt.Errorf("%w: %w", ErrBadRecord, err)
	}
	line := e.line.Bytes()[:e.line.Len()-len("\n")]
	if line[0] != '{' {
		return fmt.Errorf("%w: this %T is no JSON object; Publish takes a struct or a map, and PublishBytes takes bytes", ErrBadRecord, record)
	}
	if err := p.checkSize(line); err != nil {
		return err
	}
	return add(line)
}

// line returns a record as one line, so that it cannot disturb its neighbours, unless it may have several.
func (p *packer) line(record []byte) ([]byte, error) {
	line := bytes.TrimSuffix(bytes.TrimSuffix(record, []byte("\n")), []byte("\r"))
	if !p.multiline && (bytes.IndexByte(line, '\n') >= 0 || bytes.IndexByte(line, '\r') >= 0) {
		var compact bytes.Buffer
		if p.format != format.JSONL || json.Compact(&compact, line) != nil {
			return nil, fmt.Errorf("%w: it has several lines; publish each by itself", ErrBadRecord)
		}
		line = compact.Bytes()
	}
	return line, p.checkSize(line)
}

func (p *packer) checkSize(line []byte) error {
	if len(line) > p.recordBytes {
		return fmt.Errorf("%w: it has %d bytes, and the limit on this server is %d", ErrBadRecord, len(line), p.recordBytes)
	}
	return nil
}

// begin returns an empty chunk in the given buffer. A record's line is its number, which rejects show.
func (p *packer) begin(buffer []byte) *format.Chunk {
	return &format.Chunk{Source: p.source, Line: p.taken + 1, Dialect: format.Dialect{Format: p.format}, Data: buffer[:0]}
}

func (p *packer) add(c *format.Chunk, line []byte) {
	c.Data = append(append(c.Data, line...), '\n')
	p.taken++
	if p.multiline {
		p.taken += format.CountLineEnds(record.Borrow(line))
	}
}

// fits reports whether c has room for a line. An empty chunk has room for any.
func fits(c *format.Chunk, line []byte, chunkBytes int) bool {
	return len(c.Data) == 0 || len(c.Data)+len(line) < chunkBytes
}
