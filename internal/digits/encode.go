package digits

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/s2"
)

// Encoder keeps the buffers of one goroutine. Its zero value is ready to use.
type Encoder struct {
	separated
	packed []byte
}

// Append appends the block that holds text.
func (e *Encoder) Append(dst, text []byte) []byte { return e.append(dst, text, hasAVX2) }

func (e *Encoder) append(dst, text []byte, vectors bool) []byte {
	e.separate(text, commonPrefix(text), vectors)
	e.packed = s2.Encode(e.packed[:cap(e.packed)], e.template)
	if len(e.numbers)%2 == 1 {
		e.numbers = append(e.numbers, 0)
	}
	dst = slices.Grow(dst, 1+binary.MaxVarintLen64+len(e.packed)+len(e.numbers)/2+slack)
	dst = append(binary.AppendUvarint(append(dst, e.placeholder), uint64(len(e.packed))), e.packed...)
	return appendHalves(dst, e.numbers)
}

// appendHalves needs slack after codes, and after what it appends.
func appendHalves(dst, codes []byte) []byte {
	n := len(codes) / 2
	out, low, high := dst[len(dst):][:n+8], codes[:n+8], codes[n:][:n+8]
	for i := 0; i < n; i += 8 {
		binary.LittleEndian.PutUint64(out[i:i+8], binary.LittleEndian.Uint64(low[i:i+8])|binary.LittleEndian.Uint64(high[i:i+8])<<4)
	}
	return dst[:len(dst)+n]
}
