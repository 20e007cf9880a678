package output

import (
	"bufio"
	"fmt"
	"io"

	"github.com/riffle/riffle/internal/format"
)

// A destination is where one document goes.
type destination interface {
	io.Writer
	flush() error
	Commit() error
	Abort()
}

// unowned is a destination that the caller opened and will close.
type unowned struct{ w io.Writer }

func (u unowned) Write(p []byte) (int, error) {
	n, err := u.w.Write(p)
	if err != nil {
		return n, fmt.Errorf("cannot write the results: %w", err)
	}
	return n, nil
}

func (unowned) flush() error  { return nil }
func (unowned) Commit() error { return nil }
func (unowned) Abort()        {}

// document is a sink that writes the rows of all outputs to one destination.
type document struct {
	to     destination
	out    *bufio.Writer
	spool  spool
	writer format.Writer
}

// newDocument takes over the buffer out.
func newDocument(to destination, out *bufio.Writer, e format.Encoder) *document {
	out.Reset(to)
	d := &document{to: to, out: out}
	d.writer = e.NewWriter(out, &d.spool)
	return d
}

func newDocumentWriter(to destination, o Options) *Writer {
	w := newWriter(o, false)
	w.sink = newDocument(to, bufio.NewWriterSize(nil, bufferBytes), w.encoder)
	return w
}

func (d *document) write(_ string, rows []byte) error { return d.writer.Write(rows) }

func (d *document) flush() error {
	if err := d.writer.Flush(); err != nil {
		return err
	}
	if err := d.out.Flush(); err != nil {
		return err
	}
	return d.to.flush()
}

func (d *document) commit() error {
	if err := d.writer.Finish(); err != nil {
		return err
	}
	if err := d.out.Flush(); err != nil {
		return err
	}
	return d.to.Commit()
}

func (d *document) abort() {
	d.spool.Reset()
	d.to.Abort()
}

func (*document) notes() []string { return nil }
