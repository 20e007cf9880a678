package wire

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/riffle/riffle/internal/digits"
	"github.com/riffle/riffle/internal/format"
)

// chunkOf returns a chunk of lines that is large enough to be packed.
func chunkOf(line func(*rand.Rand) string) *format.Chunk {
	c := &format.Chunk{Line: 1, Dialect: format.Dialect{Format: format.Text}}
	for random := rand.New(rand.NewPCG(1, 2)); len(c.Data) < leastPackedBytes; {
		c.Data = append(c.Data, line(random)...)
	}
	return c
}

func TestChunksArePackedInTheWayThatSuitsThemAndTheirJob(t *testing.T) {
	if !digits.Fast() {
		t.Skip("this processor packs with S2 alone")
	}
	varied := chunkOf(func(r *rand.Rand) string { return fmt.Sprintf("took %d ms for %d rows\n", r.Int32(), r.Int32()) })
	repeated := chunkOf(func(*rand.Rand) string { return "took 123456789 ms\n" })
	noise := chunkOf(func(r *rand.Rand) string { return string([]byte{byte(r.Int()), byte('0' + r.IntN(10)), byte(r.Int())}) })
	var room []byte
	expect := func(e *ChunkEncoder, c *format.Chunk, times int, version Format) {
		t.Helper()
		for i := range times {
			body := e.Encode(c)
			if got, err := DecodeChunk(body, &room); err != nil || !bytes.Equal(got.Data, c.Data) || Format(body[0]) != version {
				t.Fatalf("chunk %d has version %d, want %d, and gives %.20q, %v", i, body[0], version, got.Data, err)
			}
		}
	}
	expect(&ChunkEncoder{Format: 1}, varied, 2, sharedVersion)
	e := &ChunkEncoder{Format: Version}
	expect(e, varied, 2, digitsVersion)
	expect(e, noise, 1, sharedVersion)
	expect(e, repeated, trialEvery-3, digitsVersion)
	expect(e, repeated, trialEvery, sharedVersion)
	expect(e, varied, 1, digitsVersion)
}

func TestDamagedDigitsAreRefused(t *testing.T) {
	whole := encodeByDigits(chunkOf(func(*rand.Rand) string { return "n=12\n" }))
	tooLarge := encodeByDigits(&format.Chunk{Line: 1, Dialect: format.Dialect{Format: format.Text}, Data: bytes.Repeat([]byte{'1'}, mostPackedBytes+1)})
	for _, body := range [][]byte{whole[:len(whole)/2], tooLarge} {
		if _, err := DecodeChunk(body, new([]byte)); !errors.Is(err, ErrDamaged) {
			t.Errorf("%d bytes gave %v", len(body), err)
		}
	}
}
