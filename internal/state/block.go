package state

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// Block is some consecutive entries of a run, and can be read without the others. An entry is
// three MessagePack values: how many bytes its key shares with the key before it, the rest of the
// key, and the value. They are written by hand here, because every partial and row passes through.
type Block []byte

// ErrCorrupt is the error for a block that no Writer wrote.
var ErrCorrupt = errors.New("a block of stored entries is damaged")

// Writer builds a run from entries that come in key order.
type Writer struct {
	_          Padding
	blockBytes int
	full       func(Block)
	block      Block
	last       []byte
	_          Padding
}

// NewWriter returns a Writer that hands each block to full. A block is larger than blockBytes
// only if its one entry is.
func NewWriter(blockBytes int, full func(Block)) *Writer {
	return &Writer{blockBytes: blockBytes, full: full, last: Scratch()}
}

// Add appends an entry.
func (w *Writer) Add(key, value []byte) {
	const maxHeaderBytes = 15
	if size := len(key) + len(value) + maxHeaderBytes; len(w.block)+size > min(cap(w.block), w.blockBytes) {
		w.makeRoom(size)
	}
	shared := sharedPrefix(w.last, key)
	suffix := key[shared:]
	if w.addShort(shared, suffix, value) {
		return
	}
	w.last = append(w.last[:shared], suffix...)
	if shared <= int(msgpcode.PosFixedNumHigh) && len(suffix)|len(value) <= math.MaxUint8 {
		block := append(append(w.block, byte(shared), msgpcode.Bin8, byte(len(suffix))), suffix...)
		w.block = append(append(block, msgpcode.Bin8, byte(len(value))), value...)
		return
	}
	w.block = binary.BigEndian.AppendUint32(append(w.block, msgpcode.Uint32), uint32(shared))
	w.block = appendBin(appendBin(w.block, suffix), value)
}

// makeRoom lets the first block grow in few steps, as most runs are short. Later ones have their full size at once.
func (w *Writer) makeRoom(size int) {
	const growth = 8
	switch {
	case int64(size) > math.MaxUint32:
		panic("an entry is larger than the 4 GiB that a block can hold")
	case len(w.block) > 0 && len(w.block)+size > w.blockBytes:
		w.full(w.block)
		w.block, w.last = make(Block, 0, max(w.blockBytes, size)), w.last[:0]
	default:
		w.block = append(make(Block, 0, max(min(growth*(len(w.block)+size), w.blockBytes), size)), w.block...)
	}
}

// addShort writes an entry whose parts each fit two words, if all buffers have room to copy them as such. Most partials do.
func (w *Writer) addShort(shared int, suffix, value []byte) bool {
	const size = shortKeyBytes
	type words = [size]byte
	start := len(w.block)
	if len(suffix) > size || len(value) > size || min(cap(suffix), cap(value), cap(w.last)-shared) < size ||
		shared > int(msgpcode.PosFixedNumHigh) || cap(w.block)-start < 3*size {
		return false
	}
	entry, valueAt := (*[3 * size]byte)(w.block[start:start+3*size]), 3+len(suffix)+2
	entry[0], entry[1], entry[2] = byte(shared), msgpcode.Bin8, byte(len(suffix))
	*(*words)(entry[3:]) = words(suffix[:size])
	entry[valueAt-2], entry[valueAt-1] = msgpcode.Bin8, byte(len(value))
	*(*words)(entry[valueAt:]) = words(value[:size])
	*(*words)(w.last[shared : shared+size]) = words(suffix[:size])
	w.block, w.last = w.block[:start+valueAt+len(value)], w.last[:shared+len(suffix)]
	return true
}

// Last returns the last key of the current block.
func (w *Writer) Last() []byte { return w.last }

// Flush ends the current block, and leaves it little room that it does not use. Call it after the last entry.
func (w *Writer) Flush() {
	if cap(w.block)-len(w.block) > len(w.block)/8 {
		w.block = slices.Clone(w.block)
	}
	if len(w.block) > 0 {
		w.full(w.block)
	}
	w.block, w.last = nil, w.last[:0]
}

func sharedPrefix(a, b []byte) int {
	n, i := min(len(a), len(b)), 0
	for ; i+8 <= n; i += 8 {
		if x := binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]); x != 0 {
			return i + bits.TrailingZeros64(x)/8
		}
	}
	for i < n && a[i] == b[i] {
		i++
	}
	return i
}

func appendBin(dst, b []byte) []byte {
	if len(b) < 256 {
		return append(append(dst, msgpcode.Bin8, byte(len(b))), b...)
	}
	return append(binary.BigEndian.AppendUint32(append(dst, msgpcode.Bin32), uint32(len(b))), b...)
}

// entry is one of a block, as it is stored.
type entry struct {
	shared        int
	suffix, value []byte
}

// cut reads the entry that b starts with, which follows a key of some length.
func (b Block) cut(previousBytes int) (e entry, rest Block, ok bool) {
	shared := uint64(b[0])
	switch {
	case b[0] <= msgpcode.PosFixedNumHigh:
		b = b[1:]
	case b[0] == msgpcode.Uint32 && len(b) >= 5:
		shared, b = uint64(binary.BigEndian.Uint32(b[1:])), b[5:]
	default:
		return e, nil, false
	}
	if e.suffix, b, ok = b.cutBin(); !ok || shared > uint64(previousBytes) {
		return e, nil, false
	}
	e.shared = int(shared)
	e.value, b, ok = b.cutBin()
	return e, b, ok
}

// Each calls visit with each entry, and reports whether the block is sound. The key stays as it is after the last.
func (b Block) Each(visit func(key, value []byte)) bool {
	var key []byte
	for len(b) > 0 {
		e, rest, ok := b.cut(len(key))
		if !ok {
			return false
		}
		key, b = append(key[:e.shared], e.suffix...), rest
		visit(key, e.value)
	}
	return true
}

func (b Block) cutBin() (bin []byte, rest Block, ok bool) {
	var size uint64
	switch {
	case len(b) >= 2 && b[0] == msgpcode.Bin8:
		size, b = uint64(b[1]), b[2:]
	case len(b) >= 5 && b[0] == msgpcode.Bin32:
		size, b = uint64(binary.BigEndian.Uint32(b[1:])), b[5:]
	default:
		return nil, nil, false
	}
	if size > uint64(len(b)) {
		return nil, nil, false
	}
	return b[:size], b[size:], true
}

// bounds returns the first and the last key of blocks that form a run.
func bounds(blocks []Block) (first, last []byte, err error) {
	if len(blocks[0]) == 0 {
		return nil, nil, ErrCorrupt
	}
	e, _, ok := blocks[0].cut(0)
	if !ok || !blocks[len(blocks)-1].Each(func(key, _ []byte) { last = key }) {
		return nil, nil, ErrCorrupt
	}
	return e.suffix, last, nil
}

// Stamped returns a copy of the block whose keys start with stamp in place of their own first bytes, which must be the same in all.
func (b Block) Stamped(stamp []byte) (Block, error) {
	if len(b) == 0 {
		return nil, ErrCorrupt
	}
	stamped := slices.Clone(b)
	first, _, ok := stamped.cut(0)
	if !ok || copy(first.suffix, stamp) < len(stamp) {
		return nil, ErrCorrupt
	}
	return stamped, nil
}
