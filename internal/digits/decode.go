package digits

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/simd"
)

// Decoder keeps the buffers of one goroutine. Its zero value is ready to use.
type Decoder struct {
	template, numbers         []byte
	placeholders, terminators []uint32
}

// Decode returns the text of a block, in room if that is large enough. It fails if the block is
// damaged, or its text is longer than limit.
func (d *Decoder) Decode(room, block []byte, limit int) (text []byte, ok bool) {
	return d.decode(room, block, limit, hasAVX2)
}

func (d *Decoder) decode(room, block []byte, limit int, vectors bool) (text []byte, ok bool) {
	if len(block) == 0 || block[0] == 0 {
		return nil, false
	}
	placeholder, block := block[0], block[1:]
	packedBytes, n := binary.Uvarint(block)
	if n <= 0 || packedBytes > uint64(len(block)-n) {
		return nil, false
	}
	packed, halves := block[n:][:packedBytes], block[n:][packedBytes:]
	templateBytes, err := s2.DecodedLen(packed)
	if err != nil || templateBytes > limit || len(halves) > limit {
		return nil, false
	}
	d.template, d.numbers = sized(d.template, templateBytes), sized(d.numbers, 2*len(halves))
	if _, err := s2.Decode(d.template, packed); err != nil {
		return nil, false
	}
	spreadHalves(d.numbers, halves)
	d.terminators = findAll(d.terminators, d.numbers[:2*len(halves)], terminator, templateBytes)
	d.placeholders = findAll(d.placeholders, d.template[:templateBytes], placeholder, len(d.terminators))
	count, size := len(d.terminators), templateBytes
	if count > 0 {
		size += int(d.terminators[count-1]) + 1 - 2*count
	}
	if len(d.placeholders) != count || size > limit {
		return nil, false
	}
	text = sized(room, size)[:size]
	d.merge(text, templateBytes, vectors)
	return text, true
}

// spreadHalves writes the characters whose codes are in halves.
func spreadHalves(characters, halves []byte) {
	const lowHalves, first = 15 * ones, firstCharacter * ones
	n := len(halves)
	low, high := characters[:n], characters[n:][:n]
	i := 0
	for ; i+8 <= n; i += 8 {
		word := binary.LittleEndian.Uint64(halves[i : i+8])
		binary.LittleEndian.PutUint64(low[i:i+8], word&lowHalves+first)
		binary.LittleEndian.PutUint64(high[i:i+8], word>>4&lowHalves+first)
	}
	for ; i < n; i++ {
		low[i], high[i] = halves[i]&15+firstCharacter, halves[i]>>4+firstCharacter
	}
}

// findAll returns the positions of a byte other than 0, in room. It may stop once it has more than most.
func findAll(room []uint32, text []byte, sought byte, most int) []uint32 {
	const blocks, pieceBytes = 64, 64 * simd.BlockBytes
	var classes [blocks]simd.Classes
	var sets [blocks]uint64
	positions := room[:0]
	for at := 0; at < len(text) && len(positions) <= most; at += pieceBytes {
		piece := text[at:min(at+pieceBytes, len(text))]
		found := simd.Classify(classes[:], record.Borrow(piece), [4]byte{sought})
		for i := range found {
			sets[i] = found[i][0]
		}
		positions = simd.AppendPositions(slices.Grow(positions, pieceBytes), sets[:len(found)], uint32(at))
	}
	return positions
}

// merge writes the template with a number in the place of each placeholder.
func (d *Decoder) merge(text []byte, templateBytes int, vectors bool) {
	if vectors {
		mergeAVX2(text, d.template, d.numbers, d.placeholders, d.terminators)
	} else {
		mergePortable(text, d.template, d.numbers, d.placeholders, d.terminators)
	}
	rest := d.template[:templateBytes]
	if n := len(d.placeholders); n > 0 {
		rest = rest[d.placeholders[n-1]+1:]
	}
	copy(text[len(text)-len(rest):], rest)
}

// mergePortable writes the text up to the end of its last number.
func mergePortable(text, template, numbers []byte, placeholders, terminators []uint32) {
	var inTemplate, inNumbers uint32
	for i, end := range placeholders {
		text = text[copy(text, template[inTemplate:end]):]
		text = text[copy(text, numbers[inNumbers:terminators[i]]):]
		inTemplate, inNumbers = end+1, terminators[i]+1
	}
}
