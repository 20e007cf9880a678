package output

import (
	"errors"
	"slices"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

var errEnded = errors.New("the output is already committed or aborted")

// Writer takes the rows of one run. Only EncodeRow is safe for concurrent use. After an error, every
// later call fails too, and only Abort is of use.
type Writer struct {
	encoder format.Encoder
	// dropsLabel says that the rows' first field is left out, since their file's name has it.
	dropsLabel bool
	sink       sink
	err        error

	// These serve WriteJSON.
	acceptsJSON  func(line string) bool
	lineEncoders []*lineEncoder
}

// A sink is one document or a folder of them. It takes encoded rows.
type sink interface {
	write(output string, rows []byte) error
	flush() error
	commit() error
	abort()
	notes() []string
}

func newWriter(o Options, dropsLabel bool) *Writer {
	if dropsLabel && len(o.Columns) > 0 {
		o.Columns = o.Columns[1:]
	}
	f := o.format()
	return &Writer{encoder: f.NewEncoder(o.WriteOptions), dropsLabel: dropsLabel, acceptsJSON: f.AcceptsJSON}
}

// EncodeRow is the record.RowEncoder whose rows Write takes.
func (w *Writer) EncodeRow(dst []byte, shape *record.Shape, row []record.Value) []byte {
	return w.encoder.AppendRow(dst, record.Row{Shape: shape, Slots: row, SkipFirst: w.dropsLabel})
}

// Write takes whole rows of one output, as EncodeRow made them. rows is not retained.
func (w *Writer) Write(output string, rows []byte) error {
	if w.err == nil && len(rows) > 0 {
		w.err = w.sink.write(output, rows)
	}
	return w.err
}

// Flush shows the rows so far, under Options.Stream.
func (w *Writer) Flush() error {
	if w.err == nil {
		w.err = w.sink.flush()
	}
	return w.err
}

// Commit ends the output and puts it in place. If it fails, it aborts.
func (w *Writer) Commit() error {
	defer w.Abort()
	if w.err != nil {
		return w.err
	}
	return w.sink.commit()
}

// Abort removes all that is not yet in place. It does nothing after Commit.
func (w *Writer) Abort() {
	w.err = errEnded
	w.sink.abort()
}

// Notes are what the user should be told, a line each. They are complete after Commit.
func (w *Writer) Notes() []string { return slices.Concat(w.encoder.Notes(), w.sink.notes()) }
