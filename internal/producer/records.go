package producer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/input"
	"github.com/riffle/riffle/internal/record"
)

// recordReader reads an input's chunks as its lanes will.
type recordReader struct {
	*format.Decoder
	in  *dataflow.Input
	env *expr.Env
}

func newRecordReader(in *dataflow.Input) *recordReader {
	return &recordReader{formats.NewDecoder(&in.Options), in, &expr.Env{Slots: make([]record.Value, in.Chain.Slots)}}
}

func (r *recordReader) next() bool {
	r.env.Reset()
	return r.Next(r.env.Slots)
}

// time returns the event time of the current record. The input must have `time`.
func (r *recordReader) time() (record.Instant, error) {
	t, err := r.in.Time.Parser.Parse(r.in.Time.Value.Eval(r.env))
	if err != nil {
		return 0, fmt.Errorf("%s: %w", r.in.Time.Source, err)
	}
	return t, nil
}

// piece is some records of a file, in a row.
type piece struct {
	format.Chunk
	file    *input.File
	records uint64
	// time is that of a single record, if timed is set.
	time  record.Instant
	timed bool
	// continues is set if its bytes follow those of the piece before, in the same buffer.
	continues bool
}

// split returns a chunk as one piece, or as one for each record.
func (r *recordReader) split(f *input.File, c format.Chunk, apart bool) []piece {
	pieces := []piece{{Chunk: c, file: f}}
	for r.Reset(c); r.next(); {
		last := &pieces[len(pieces)-1]
		if apart && last.records > 0 {
			var rest format.Chunk
			last.Chunk, rest = r.Cut(last.Chunk)
			pieces = append(pieces, piece{Chunk: rest, file: f, continues: true})
			last = &pieces[len(pieces)-1]
		}
		last.records++
		if apart && f.Input.Time.Value.Eval != nil {
			t, err := r.time()
			last.time, last.timed = t, err == nil
		}
	}
	if pieces[0].records == 0 {
		return nil
	}
	return pieces
}

// join returns pieces that continue each other as one.
func join(pieces []piece) piece {
	whole := pieces[0]
	for _, p := range pieces[1:] {
		whole.Data = whole.Data[:len(whole.Data)+len(p.Data)]
		whole.records += p.records
	}
	return whole
}

// reading is the pieces of one chunk, or the error that ends the input.
type reading struct {
	pieces []piece
	err    error
}

// pieceReader returns a function that reads the next chunk.
func pieceReader(in *input.Reader, apart bool) func() reading {
	var records *recordReader
	var buffer []byte
	return func() reading {
		_, c, err := in.Next(buffer)
		if err != nil {
			return reading{err: err}
		}
		file := in.Current()
		if records == nil || records.in != file.Input {
			records = newRecordReader(file.Input)
		}
		buffer, c.Data = c.Data, bytes.Clone(c.Data)
		return reading{pieces: records.split(file, c, apart)}
	}
}

// readAll reads the input on a goroutine, which owns it from then on. A read cannot be
// interrupted, so nobody waits for that goroutine: it ends with ctx, or with the process.
func readAll(ctx context.Context, read func() reading) <-chan reading {
	out := make(chan reading)
	go func() {
		for next := (reading{}); next.err == nil; {
			next = read()
			select {
			case out <- next:
			case <-ctx.Done():
				return
			}
		}
	}()
	return out
}

// What is still read of a pipe after a signal: as much as a pipe can hold, within a short wait.
const (
	drainBytes = 1 << 20
	drainWait  = 200 * time.Millisecond
)

var errDrained = errors.New("the producer was stopped")

// drainingReader reads a pipe until stop is closed, and then what its writer has already put into it.
type drainingReader struct {
	pipe io.Reader
	stop <-chan struct{}
	// buffer stands in for the caller's, which a read that is given up must not touch.
	buffer []byte
	// bytes and waited count from the stop.
	bytes  int
	waited time.Duration
}

func (d *drainingReader) Read(p []byte) (int, error) {
	if d.bytes >= drainBytes || d.waited >= drainWait {
		return 0, errDrained
	}
	if len(d.buffer) < len(p) {
		d.buffer = make([]byte, len(p))
	}
	var n int
	done := make(chan error, 1)
	go func(buffer []byte) {
		var err error
		n, err = d.pipe.Read(buffer)
		done <- err
	}(d.buffer[:len(p)])
	select {
	case err := <-done:
		return copy(p, d.buffer[:n]), err
	case <-d.stop:
	}
	began := time.Now()
	select {
	case err := <-done:
		d.bytes, d.waited = d.bytes+n, d.waited+time.Since(began)
		return copy(p, d.buffer[:n]), err
	case <-time.After(drainWait):
		d.waited = drainWait
		return 0, errDrained
	}
}
