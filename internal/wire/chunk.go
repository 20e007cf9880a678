package wire

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/s2"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
)

// chunkHead is all of a chunk but its data, which follows it.
type chunkHead struct {
	Source  string         `msgpack:"source"`
	Line    int64          `msgpack:"line"`
	Dialect format.Dialect `msgpack:"dialect"`
	Refusal string         `msgpack:"refusal"`
	// Packed says that the data is one block of S2.
	Packed bool `msgpack:"packed"`
}

// Data of these sizes is packed, since a server's disk is slower than that.
const (
	leastPackedBytes = 16 << 10
	mostPackedBytes  = 1 << 20
)

// EncodeChunk returns the body of a message that holds c.
func EncodeChunk(c *format.Chunk) []byte {
	head := &chunkHead{Source: c.Source, Line: c.Line, Dialect: c.Dialect, Refusal: c.Refusal}
	if len(c.Data) < leastPackedBytes || len(c.Data) > mostPackedBytes {
		return append(Encode(head), c.Data...)
	}
	head.Packed = true
	room := packingRooms.Get().(*[]byte)
	defer packingRooms.Put(room)
	*room = s2.Encode((*room)[:cap(*room)], c.Data)
	return append(Encode(head), *room...)
}

var packingRooms = sync.Pool{New: func() any { return new([]byte) }}

func unpack(packed []byte, room *[]byte) ([]byte, error) {
	if size, err := s2.DecodedLen(packed); err == nil && size <= mostPackedBytes {
		if *room, err = s2.Decode(slices.Grow((*room)[:0], size), packed); err == nil {
			return *room, nil
		}
	}
	return nil, ErrDamaged
}

// DecodeChunk is the inverse of EncodeChunk. Any client may have written body, so it refuses what
// is not fit for a format.Decoder. The chunk borrows from body, or from room, which is used again.
func DecodeChunk(body []byte, room *[]byte) (c format.Chunk, err error) {
	head, data, err := decodePrefix[chunkHead](body)
	if err == nil && head.Packed {
		data, err = unpack(data, room)
	}
	if err == nil {
		c = format.Chunk{Source: head.Source, Line: head.Line, Dialect: head.Dialect, Refusal: head.Refusal, Data: data}
		err = formats.Check(&c)
	}
	if err != nil {
		return format.Chunk{}, fmt.Errorf("the message is marked %s and cannot be read: %w", ChunkHeader, err)
	}
	return c, nil
}

// Digest sums up the message with header h that holds c. The source's name is left out, so that
// a file may be sent again from another path.
func Digest(h *Header, c *format.Chunk) uint64 {
	var d xxhash.Digest
	d.Reset()
	head := Encode(&chunkHead{Source: h.Input, Dialect: c.Dialect})
	_, _ = d.Write(binary.BigEndian.AppendUint64(head, h.Seq)) // a hash takes all
	_, _ = d.Write(c.Data)
	return d.Sum64()
}
