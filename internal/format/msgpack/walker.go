package msgpack

import (
	"errors"

	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/riffle/riffle/internal/format"
)

var (
	errTruncated = errors.New("the MessagePack data is truncated: it stops inside a value")
	errBadCode   = errors.New("invalid MessagePack: no value starts with the byte 0xc1")
)

// header is the start of a MessagePack value. Headers are read here because the library's
// decoder allocates whatever length it is told, and cannot go on across pieces.
type header struct {
	code byte
	// size is the header's own. It is 0 if the header is not all there.
	size int
	// payload counts the bytes after the header, and members the values after it.
	payload, members int64
}

func (h header) isMap() bool {
	return msgpcode.IsFixedMap(h.code) || h.code == msgpcode.Map16 || h.code == msgpcode.Map32
}

func (h header) isArray() bool {
	return msgpcode.IsFixedArray(h.code) || h.code == msgpcode.Array16 || h.code == msgpcode.Array32
}

func readHeader(s string) (header, error) {
	if s == "" {
		return header{}, nil
	}
	h := header{code: s[0], size: 1}
	var length int64
	switch c := h.code; {
	case c == 0xc1:
		return h, errBadCode
	case msgpcode.IsFixedMap(c) || msgpcode.IsFixedArray(c):
		length = int64(c & msgpcode.FixedMapMask)
	case msgpcode.IsFixedString(c):
		length = int64(c & msgpcode.FixedStrMask)
	case msgpcode.IsFixedExt(c):
		length = 1 << (c - msgpcode.FixExt1)
	case c == msgpcode.Float || c == msgpcode.Double:
		length = 4 << (c - msgpcode.Float)
	case msgpcode.Uint8 <= c && c <= msgpcode.Int64:
		length = 1 << ((c - msgpcode.Uint8) % 4)
	case c == msgpcode.Str8 || c == msgpcode.Bin8 || c == msgpcode.Ext8:
		h.size++
	case c == msgpcode.Str16 || c == msgpcode.Bin16 || c == msgpcode.Ext16 || c == msgpcode.Array16 || c == msgpcode.Map16:
		h.size += 2
	case c == msgpcode.Str32 || c == msgpcode.Bin32 || c == msgpcode.Ext32 || c == msgpcode.Array32 || c == msgpcode.Map32:
		h.size += 4
	}
	if h.size > len(s) {
		return header{}, nil
	}
	length += int64(bigEndian(s[1:h.size]))
	switch {
	case h.isMap():
		h.members = 2 * length
	case h.isArray():
		h.members = length
	case msgpcode.IsExt(h.code):
		// The extension's type comes first.
		h.payload = 1 + length
	default:
		h.payload = length
	}
	return h, nil
}

func bigEndian(s string) (n uint64) {
	for _, c := range []byte(s) {
		n = n<<8 | uint64(c)
	}
	return n
}

// walker finds values in a row. An array among them stands for its elements.
type walker struct {
	// pending counts the values that such arrays have announced, and that have not begun.
	pending int64
	// values and payload are what the current record still lacks.
	values, payload int64
	// begun says that the current record has been taken off pending.
	begun bool
}

func (w *walker) Seek(piece string) (int, bool, error) {
	for i := 0; ; {
		h, err := readHeader(piece[i:])
		if err != nil || h.size == 0 {
			return i, false, err
		}
		if !w.begun {
			w.pending = max(w.pending-1, 0)
		}
		if !h.isArray() {
			w.Rewind()
			return i, true, nil
		}
		i, w.pending = i+h.size, w.pending+h.members
	}
}

func (w *walker) Skip(piece string) (int, bool, error) {
	for i := 0; ; {
		n := min(w.payload, int64(len(piece)-i))
		i, w.payload = i+int(n), w.payload-n
		if w.payload > 0 {
			return i, false, nil
		}
		if w.values == 0 {
			w.begun = false
			return i, true, nil
		}
		h, err := readHeader(piece[i:])
		if err != nil || h.size == 0 {
			return i, false, err
		}
		i, w.values, w.payload = i+h.size, w.values-1+h.members, h.payload
	}
}

func (w *walker) Rewind() { w.values, w.payload, w.begun = 1, 0, true }

func (w *walker) CutOff() error { return errTruncated }

func (w *walker) End() error {
	if w.pending > 0 {
		return errTruncated
	}
	return nil
}

func (*walker) Save(d format.Dialect) format.Dialect { return d }

func (w *walker) Restore(*format.Dialect) { *w = walker{} }
