package record

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// CellName is the encoded name of a field, as AppendPlainCells looks for it.
type CellName struct {
	Encoded      string
	words, masks [2]uint64
}

// NewCellName takes a name as it is.
func NewCellName(name string) CellName {
	n := CellName{Encoded: string(AppendName(nil, name))}
	for i := range min(len(n.Encoded), 16) {
		n.words[i/8] |= uint64(n.Encoded[i]) << (i % 8 * 8)
		n.masks[i/8] |= 0xFF << (i % 8 * 8)
	}
	return n
}

// AppendPlainCells writes the values of encoded fields as AppendText does, each before a separator, for as long as they have
// the given names and are plain. It returns the fields that are left, and how many it has written. Plain are the numbers
// that putNumber takes, and text that starts with no wary byte and has no separator, no quote and no byte below a space.
func AppendPlainCells(dst []byte, fields string, names []CellName, separator byte, wary *[256]bool) (_ []byte, rest string, count int) {
	// With places of one byte in buffers that are longer, no access needs a check. No number's text is twice as long as its field.
	var in [math.MaxUint8 + 1 + 16]byte
	var out [2*(math.MaxUint8+1) + 32]byte
	size, stops := copy(in[:math.MaxUint8], fields), lowBits*uint64(separator)
	read, written := 0, 0
fields:
	for ; count < len(names); count++ {
		name, at, end := &names[count], read&math.MaxUint8, written
		first, second := binary.LittleEndian.Uint64(in[at:]), binary.LittleEndian.Uint64(in[at+8:])
		at += len(name.Encoded)
		if first&name.masks[0] != name.words[0] || second&name.masks[1] != name.words[1] || len(name.Encoded) > 16 || at >= size {
			break
		}
		switch value := (*[16]byte)(in[at&math.MaxUint8:]); {
		case value[0] == tagPositive:
			textBytes, encodedBytes := putNumber((*[numberTextBytes]byte)(out[end&511:]), value[1], binary.LittleEndian.Uint64(value[2:]))
			if textBytes == 0 {
				break fields
			}
			at, end = at+encodedBytes, end+textBytes
		case value[0] == tagText && !wary[value[1]]:
			plain := 8
			for at++; plain == 8; at, end = at+plain, end+plain {
				w := binary.LittleEndian.Uint64(in[at&math.MaxUint8:])
				binary.LittleEndian.PutUint64(out[end&511:], w)
				// A borrow spoils only bytes after the first that is found.
				quotes, stopped := w^lowBits*'"', w^stops
				plain = bits.TrailingZeros64(((w-lowBits*' ')&^w|(quotes-lowBits)&^quotes|(stopped-lowBits)&^stopped)&highBits) / 8
			}
			if in[at&math.MaxUint8] != End {
				break fields
			}
			at++
		default:
			break fields
		}
		if at > size {
			break
		}
		out[end&511], read, written = separator, at, end+1
	}
	return append(dst, out[:written]...), fields[read:], count
}
