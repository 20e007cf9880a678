package xml

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"fmt"
	"sync"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

type encoder struct {
	rootTag, rowTag string
	// rowEncoders lends one to each goroutine.
	rowEncoders sync.Pool
}

func newEncoder(o format.WriteOptions) format.Encoder {
	e := &encoder{rootTag: nameSpeller{}.of(cmp.Or(o.Root, "results")), rowTag: nameSpeller{}.of(cmp.Or(o.Row, "row"))}
	e.rowEncoders.New = func() any { return &rowEncoder{names: nameSpeller{}, attributes: map[string]int{}} }
	return e
}

func (e *encoder) AppendRow(dst []byte, row record.Row) []byte {
	rows := e.rowEncoders.Get().(*rowEncoder)
	defer e.rowEncoders.Put(rows)
	return rows.appendRow(dst, e.rowTag, row)
}

func (e *encoder) NewWriter(out *bufio.Writer, _ format.Spool) format.Writer {
	return &writer{encoder: e, out: out}
}

func (*encoder) Notes() []string { return nil }

// writer puts the root element around the rows.
type writer struct {
	*encoder
	out     *bufio.Writer
	started bool
}

func (w *writer) Write(rows []byte) (err error) {
	for len(rows) > 0 && err == nil {
		text, forbidden, rest := format.CutEncoded(rows)
		if forbidden > 0 {
			return fmt.Errorf("a result holds the character %U, which XML cannot; remove it with replace(), or write another format", forbidden-1)
		}
		w.start()
		_, err = w.out.Write(text)
		rows = rest
	}
	return err
}

func (w *writer) start() {
	if !w.started {
		w.started = true
		_, _ = w.out.WriteString(xml.Header + "<" + w.rootTag + ">\n") // A bufio.Writer repeats its first error.
	}
}

func (*writer) Flush() error { return nil }

func (w *writer) Finish() error {
	w.start()
	_, err := w.out.WriteString("</" + w.rootTag + ">\n")
	return err
}
