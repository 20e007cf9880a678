// Package wire has everything that Riffle stores in NATS or names there: frames, commits,
// checkpoints, deployed jobs, subjects and headers.
//
// Every stored format starts with its version, and a newer one is refused. Decoding never panics,
// and allocates in proportion to its input, or 1 MiB for a packed chunk. Nothing here does I/O.
package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// Version is that of all stored formats. It covers the encoding of keys and partials, and the partition hash.
const Version = 1

// partialVersion is that of a commit with a Partial, and of no other. A program that did not know
// the field would take up the message from its start, and count its first rows twice.
const partialVersion = 2

// The ways in which stored bytes can be unreadable.
var (
	ErrDamaged = errors.New("it is damaged")
	ErrNewer   = errors.New("a newer Riffle wrote it")
)

// maxDepth is well above that of any format here.
const maxDepth = 16

// Stored is the types that are stored as a MessagePack version followed by a map.
type Stored interface {
	Commit | Tally | Checkpoint | Deployment | Lease | Receipt | Replay | chunkHead
}

// Encode returns the stored form of v.
func Encode[T Stored](v *T) []byte {
	var buf bytes.Buffer
	version := byte(Version)
	if c, ok := any(v).(*Commit); ok && c.Partial != nil {
		version = partialVersion
	}
	buf.WriteByte(version)
	encoder := msgpack.GetEncoder()
	defer msgpack.PutEncoder(encoder)
	encoder.Reset(&buf)
	encoder.UseCompactInts(true)
	encoder.SetOmitEmpty(true)
	if err := encoder.Encode(v); err != nil {
		panic(err)
	}
	return buf.Bytes()
}

// Decode is the inverse of Encode.
func Decode[T Stored](data []byte) (*T, error) {
	v, rest, err := decodePrefix[T](data)
	if err == nil && len(rest) > 0 {
		return nil, ErrDamaged
	}
	return v, err
}

func decodePrefix[T Stored](data []byte) (v *T, rest []byte, err error) {
	newest := byte(Version)
	if _, ok := any(v).(*Commit); ok {
		newest = partialVersion
	}
	if data, err = cutVersion(data, newest); err != nil {
		return nil, nil, err
	}
	r := bytes.NewReader(data)
	decoder := msgpack.GetDecoder()
	defer msgpack.PutDecoder(decoder)
	decoder.Reset(r)
	if !wellFormed(decoder, r, maxDepth) {
		return nil, nil, ErrDamaged
	}
	rest, v = data[len(data)-r.Len():], new(T)
	r.Reset(data)
	if err := decoder.Decode(v); err != nil {
		return nil, nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return v, rest, nil
}

func cutVersion(data []byte, newest byte) ([]byte, error) {
	switch {
	case len(data) == 0 || data[0] == 0 || data[0] > msgpcode.PosFixedNumHigh:
		return nil, ErrDamaged
	case data[0] > newest:
		return nil, fmt.Errorf("%w, in format %d, and this one reads up to %d; upgrade it", ErrNewer, data[0], newest)
	}
	return data[1:], nil
}

// wellFormed passes over one value and checks its lengths and depth, which the library trusts.
func wellFormed(d *msgpack.Decoder, r *bytes.Reader, depth int) bool {
	code, err := d.PeekCode()
	var children int
	switch {
	case err != nil || depth == 0 || msgpcode.IsExt(code):
		return false
	case msgpcode.IsString(code) || msgpcode.IsBin(code):
		size, err := d.DecodeBytesLen()
		if err != nil || size > r.Len() {
			return false
		}
		_, err = r.Seek(int64(size), io.SeekCurrent)
		return err == nil
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		children, err = d.DecodeArrayLen()
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		children, err = d.DecodeMapLen()
		children *= 2
	default:
		err = d.Skip()
	}
	for ; children > 0 && err == nil; children-- {
		if !wellFormed(d, r, depth-1) {
			return false
		}
	}
	return err == nil
}
