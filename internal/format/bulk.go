package format

import (
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/vec"
)

// BulkReader is a Reader that can decode many records at once. It is given only chunks of valid text.
type BulkReader interface {
	Reader
	// Peek, FillWhole and Pass are as in Decoder. Peek looks at no more than limit records, which rows has room for.
	Peek(rows *vec.Rows, limit int)
	FillWhole(i int, row []record.Value)
	Pass()
}

// Peek decodes some of the next records into rows, as Next would, and does not move past them. It stops
// before one that is bad or unusual, and so may find none. It leaves the whole record's slot to FillWhole.
// The values borrow from the chunk or the decoder until the next Peek or Next.
func (d *Decoder) Peek(rows *vec.Rows) {
	rows.Len = 0
	if d.bulk == nil || !d.scanning || !d.valid || d.given.err != nil || d.pace.rests() {
		return
	}
	limit := min(d.pace.limit(), rows.Cap())
	d.bulk.Peek(rows, limit)
	d.pace.note(rows.Len, limit)
	if len(d.given.names) > 0 {
		d.given.wholes = d.given.wholes[:0]
		for i := range rows.Len {
			d.given.fill(rows.Row(i))
		}
	}
}

// FillWhole sets the whole record's slot, if there is one, in row i of the last Peek.
func (d *Decoder) FillWhole(i int, row []record.Value) {
	if d.projection.Whole != record.NoSlot {
		d.bulk.FillWhole(i, row)
		d.giveToWhole(row)
	}
}

// Pass moves past the records of the last Peek, of which there must be some. There is then no current record until Next.
func (d *Decoder) Pass() { d.bulk.Pass() }

// pace bounds the work that is lost where Peek stops early, by what it has lately found.
type pace struct {
	// shortfall is how far the limit is below vec.MaxRows.
	shortfall int
	// failures counts the Peeks in a row that found too few records to pay, and pause is how many are now left out.
	failures, pause int
}

func (p *pace) limit() int { return vec.MaxRows - p.shortfall }

func (p *pace) rests() bool {
	if p.pause == 0 {
		return false
	}
	p.pause--
	return true
}

func (p *pace) note(found, limit int) {
	// A chunk's end and a bad record each cost a failure.
	const freeFailures, maxPause, leastRows = 3, 256, 4
	if found >= min(leastRows, limit) {
		p.failures, p.shortfall = 0, vec.MaxRows-min(max(4*found, p.limit()/2), vec.MaxRows)
		return
	}
	p.failures = min(p.failures+1, maxPause)
	if p.failures > freeFailures {
		p.pause, p.shortfall = min(p.failures*p.failures/freeFailures, maxPause), vec.MaxRows-leastRows
	}
}
