package json

import (
	"bufio"
	"bytes"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// encoder makes each row a line of JSON, for jsonl and json alike.
type encoder struct{ asArray bool }

func (encoder) AppendRow(dst []byte, row record.Row) []byte { return append(row.AppendJSON(dst), '\n') }

func (e encoder) NewWriter(out *bufio.Writer, _ format.Spool) format.Writer {
	if e.asArray {
		return &arrayWriter{out: out}
	}
	return format.CopyTo(out)
}

func (encoder) Notes() []string { return nil }

// arrayWriter writes an array, one row a line.
type arrayWriter struct {
	out     *bufio.Writer
	started bool
}

func (w *arrayWriter) Write(rows []byte) (err error) {
	for line := range bytes.Lines(rows) {
		before := ",\n"
		if !w.started {
			before, w.started = "[\n", true
		}
		// A bufio.Writer repeats its first error.
		_, _ = w.out.WriteString(before)
		_, err = w.out.Write(line[:len(line)-1])
	}
	return err
}

func (*arrayWriter) Flush() error { return nil }

func (w *arrayWriter) Finish() error {
	end := "[]\n"
	if w.started {
		end = "\n]\n"
	}
	_, err := w.out.WriteString(end)
	return err
}
