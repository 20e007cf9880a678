package wire

import (
	"encoding/binary"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
)

// chunkHead is all of a chunk but its data, which follows it.
type chunkHead struct {
	Source  string         `msgpack:"source"`
	Line    int64          `msgpack:"line"`
	Dialect format.Dialect `msgpack:"dialect"`
	Refusal string         `msgpack:"refusal"`
	// Packed says that the data is one block of S2, and Digits that it is one of package digits.
	Packed bool `msgpack:"packed"`
	Digits bool `msgpack:"digits"`
}

func headOf(c *format.Chunk) *chunkHead {
	return &chunkHead{Source: c.Source, Line: c.Line, Dialect: c.Dialect, Refusal: c.Refusal}
}

// EncodeChunk returns the body of a message that holds c, which every release reads.
func EncodeChunk(c *format.Chunk) []byte {
	if isPackable(c) {
		return encodeByS2(c)
	}
	return append(Encode(headOf(c)), c.Data...)
}

// DecodeChunk is the inverse of EncodeChunk and ChunkEncoder. Any client may have written body, so it refuses
// what is not fit for a format.Decoder. The chunk borrows from body, or from room, which is used again.
func DecodeChunk(body []byte, room *[]byte) (c format.Chunk, err error) {
	head, data, err := decodePrefix[chunkHead](body)
	if err == nil {
		data, err = unpack(head, data, room)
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
