package csv

import (
	"math/bits"
	"slices"

	"github.com/riffle/riffle/internal/simd"
)

// pieceBlocks is how many blocks are indexed at a time.
const pieceBlocks = 64

// indexer finds the ends of cells, a block at a time, for as long as all quotes are regular: each opens
// a cell, closes one, or is doubled inside one. Up to there it agrees with syntax.
type indexer struct {
	separator byte
	indexState
	classes [pieceBlocks]simd.Classes
	sets    [pieceBlocks]uint64
}

type indexState struct {
	// These say what the last block ended with: a separator or a line end, a CR, or a closing quote.
	afterStop, afterCR, afterClosing uint64
	// inQuotes is all ones if it ended inside quotes.
	inQuotes uint64
	// quoted and doubled are not 0 once such quotes were seen.
	quoted, doubled uint64
	// irregular says that the index has come to its end.
	irregular bool
}

// startRow forgets all that came before.
func (x *indexer) startRow() { x.indexState = indexState{afterStop: 1} }

// appendEnds appends the index of each separator and line end outside quotes in text[from:to]. A CRLF
// is found at its CR. The piece has at most pieceBlocks blocks, and only the last may end within one.
func (x *indexer) appendEnds(ends []uint32, text string, from, to int) []uint32 {
	classes := simd.Classify(x.classes[:], text[from:to], [...]byte{x.separator, '"', '\r', '\n'})
	sets := x.sets[:len(classes)]
	for i := range classes {
		separators, quotes, cr, lf := classes[i][0], classes[i][1], classes[i][2], classes[i][3]
		stops := separators | cr | lf
		sets[i] = stops &^ (lf & (cr<<1 | x.afterCR))
		if quotes|x.inQuotes|x.afterClosing != 0 {
			inside, faults := x.followQuotes(quotes, separators, stops)
			sets[i] &^= inside
			if faults != 0 {
				sets[i] &= 1<<bits.TrailingZeros64(faults) - 1
				sets, x.irregular = sets[:i+1], true
				break
			}
		}
		x.afterStop, x.afterCR = stops>>63, cr>>63
	}
	return simd.AppendPositions(slices.Grow(ends, len(sets)*simd.BlockBytes), sets, uint32(from))
}

// followQuotes returns the bytes of a block from each opening quote up to its closing one, and those that are irregular.
func (x *indexer) followQuotes(quotes, separators, stops uint64) (inside, faults uint64) {
	inside = simd.Between(quotes) ^ x.inQuotes
	opening, closing := quotes&inside, quotes&^inside
	afterClosing := closing<<1 | x.afterClosing
	faults = opening&^(stops<<1|x.afterStop|afterClosing) | afterClosing&^(stops|quotes)
	if x.separator == '\t' {
		// Such quotes may be text.
		faults |= separators & inside
	}
	x.quoted, x.doubled = x.quoted|quotes, x.doubled|opening&afterClosing
	x.inQuotes, x.afterClosing = -(inside >> 63), closing>>63
	return inside, faults
}
