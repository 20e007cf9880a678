package wire

import (
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/riffle/riffle/internal/digits"
	"github.com/riffle/riffle/internal/format"
)

// Data of these sizes is packed, since a server's disk is slower than that.
const (
	leastPackedBytes = 16 << 10
	mostPackedBytes  = 1 << 20
)

const (
	// digitsVersion is the first Format whose nodes read chunks that package digits has packed.
	digitsVersion Format = 2
	// trialEvery is how often a chunk is packed both ways. Those in between are packed the way that won.
	trialEvery = 128
)

// These pools let all lanes and senders of a process work in the same few buffers, which stay in the processor's caches.
var (
	packingRooms  = sync.Pool{New: func() any { return new([]byte) }}
	digitEncoders = sync.Pool{New: func() any { return new(digits.Encoder) }}
	digitDecoders = sync.Pool{New: func() any { return new(digits.Decoder) }}
)

func isPackable(c *format.Chunk) bool {
	return len(c.Data) >= leastPackedBytes && len(c.Data) <= mostPackedBytes
}

// ChunkEncoder encodes one sender's chunks for a job, packed in the way that suits them.
type ChunkEncoder struct {
	// Format is the job's. With 0, every release reads the chunks.
	Format Format
	// untilTrial counts down the chunks for which byDigits holds.
	untilTrial int
	byDigits   bool
}

// Encode returns the body of a message that holds c.
func (e *ChunkEncoder) Encode(c *format.Chunk) []byte {
	if e.Format < digitsVersion || !digits.Fast() || !isPackable(c) {
		return EncodeChunk(c)
	}
	if e.untilTrial == 0 {
		return e.try(c)
	}
	e.untilTrial--
	if e.byDigits {
		// A body that has grown might not fit a message.
		if body := encodeByDigits(c); len(body) < len(c.Data) {
			return body
		}
	}
	return EncodeChunk(c)
}

// try packs c both ways. Digits win even if they are an eighth larger, since that costs a server less time than they save.
func (e *ChunkEncoder) try(c *format.Chunk) []byte {
	plain, byDigits := EncodeChunk(c), encodeByDigits(c)
	e.untilTrial, e.byDigits = trialEvery-1, len(byDigits) < min(len(plain)+len(plain)/8, len(c.Data))
	if e.byDigits {
		return byDigits
	}
	return plain
}

func encodeByS2(c *format.Chunk) []byte {
	head := headOf(c)
	head.Packed = true
	room := packingRooms.Get().(*[]byte)
	defer packingRooms.Put(room)
	*room = s2.Encode((*room)[:cap(*room)], c.Data)
	return append(Encode(head), *room...)
}

func encodeByDigits(c *format.Chunk) []byte {
	head := headOf(c)
	head.Digits = true
	encoder := digitEncoders.Get().(*digits.Encoder)
	defer digitEncoders.Put(encoder)
	return encoder.Append(Marshal(digitsVersion, head), c.Data)
}

// unpack returns the data that follows a head as it was before packing, in room if it was packed.
func unpack(head *chunkHead, data []byte, room *[]byte) ([]byte, error) {
	var ok bool
	switch {
	case head.Digits:
		decoder := digitDecoders.Get().(*digits.Decoder)
		defer digitDecoders.Put(decoder)
		*room, ok = decoder.Decode(*room, data, mostPackedBytes)
	case head.Packed:
		if size, err := s2.DecodedLen(data); err == nil && size <= mostPackedBytes {
			*room, err = s2.Decode(slices.Grow((*room)[:0], size), data)
			ok = err == nil
		}
	default:
		return data, nil
	}
	if !ok {
		return nil, ErrDamaged
	}
	return *room, nil
}
