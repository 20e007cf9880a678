package cli

import (
	"cmp"

	"github.com/riffle/riffle/internal/changelog"
	"github.com/riffle/riffle/internal/output"
	"github.com/riffle/riffle/internal/wire"
)

// lineBuffer gathers rows, since a writer encodes many at once on all cores.
type lineBuffer struct {
	to        *output.Writer
	positions positions
	output    string
	lines     []byte

	// Where positions are shown, a row is held until it is known whether a reader can go on after it.
	// Until then it has the position before, which is at.
	held struct {
		output, op string
		row        []byte
	}
	holds  bool
	at     wire.Sequence
	placed []byte
}

func newLineBuffer(to *output.Writer, p positions) *lineBuffer {
	return &lineBuffer{to: to, positions: p, at: p.after}
}

// add gives the row a first field with op, unless that is "".
func (b *lineBuffer) add(output, op string, row []byte) error {
	if !b.positions.areShown() {
		return b.write(output, op, row)
	}
	err := b.reach(b.at)
	b.held.output, b.held.op, b.held.row, b.holds = output, op, append(b.held.row[:0], row...), true
	return err
}

// reach says that a reader who has had all rows so far can go on after a sequence, or with 0 only from the start.
func (b *lineBuffer) reach(at wire.Sequence) error {
	b.at = at
	if !b.holds {
		return nil
	}
	b.placed, b.holds = changelog.AppendWithPosition(b.placed[:0], b.positions.of(at), b.held.row), false
	return b.write(b.held.output, b.held.op, b.placed)
}

func (b *lineBuffer) write(output, op string, row []byte) error {
	const fullBytes = 256 << 10
	if output != b.output || len(b.lines) >= fullBytes {
		if err := b.flush(); err != nil {
			return err
		}
	}
	if op != "" {
		b.lines = changelog.AppendWithOp(b.lines, op, row)
	} else {
		b.lines = append(b.lines, row...)
	}
	b.output, b.lines = output, append(b.lines, '\n')
	return nil
}

func (b *lineBuffer) flush() error {
	if len(b.lines) == 0 {
		return nil
	}
	err := b.to.WriteJSON(b.output, b.lines)
	b.lines = b.lines[:0]
	return err
}

func (b *lineBuffer) show() error { return cmp.Or(b.flush(), b.to.Flush()) }
