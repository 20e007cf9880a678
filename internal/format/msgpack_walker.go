package format

import (
	"errors"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

var (
	errMsgpackTruncated = errors.New("the MessagePack data is truncated: it stops inside a value")
	errMsgpackCode      = errors.New("invalid MessagePack: no value starts with the byte 0xc1")
)

// msgpackHead is the start of a MessagePack value. Heads are read here because the library's
// decoder allocates whatever length it is told, and cannot go on across pieces.
type msgpackHead struct {
	code byte
	// size is the head's own. It is 0 if the head is not all there.
	size int
	// payload counts the bytes after the head, and members the values after it.
	payload, members int64
}

func (h msgpackHead) isMap() bool {
	return msgpcode.IsFixedMap(h.code) || h.code == msgpcode.Map16 || h.code == msgpcode.Map32
}

func (h msgpackHead) isArray() bool {
	return msgpcode.IsFixedArray(h.code) || h.code == msgpcode.Array16 || h.code == msgpcode.Array32
}

func readMsgpackHead(s string) (msgpackHead, error) {
	if s == "" {
		return msgpackHead{}, nil
	}
	h := msgpackHead{code: s[0], size: 1}
	var length int64
	switch c := h.code; {
	case c == 0xc1:
		return h, errMsgpackCode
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
		return msgpackHead{}, nil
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

// msgpackWalker finds values in a row. An array among them stands for its elements.
type msgpackWalker struct {
	// owed counts the values that such arrays have announced, and that have not begun.
	owed int64
	// values and payload are what the current record still lacks.
	values, payload int64
	// begun says that the current record has been taken off owed.
	begun bool
}

func (w *msgpackWalker) seek(piece string) (int, bool, error) {
	for i := 0; ; {
		h, err := readMsgpackHead(piece[i:])
		if err != nil || h.size == 0 {
			return i, false, err
		}
		if !w.begun {
			w.owed = max(w.owed-1, 0)
		}
		if !h.isArray() {
			w.rewind()
			return i, true, nil
		}
		i, w.owed = i+h.size, w.owed+h.members
	}
}

func (w *msgpackWalker) skip(piece string) (int, bool, error) {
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
		h, err := readMsgpackHead(piece[i:])
		if err != nil || h.size == 0 {
			return i, false, err
		}
		i, w.values, w.payload = i+h.size, w.values-1+h.members, h.payload
	}
}

func (w *msgpackWalker) rewind() { w.values, w.payload, w.begun = 1, 0, true }

func (w *msgpackWalker) cutOff() error { return errMsgpackTruncated }

func (w *msgpackWalker) end() error {
	if w.owed > 0 {
		return errMsgpackTruncated
	}
	return nil
}
