// Package wire has everything that Riffle stores in NATS or names there: frames, commits,
// checkpoints, deployed jobs, subjects and headers.
//
// Every stored format starts with its version, and a newer one is refused. Decoding never panics,
// and allocates in proportion to its input, or to 1 MiB for a packed chunk. Nothing here does I/O.
package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// Format is the version of what a job stores. It covers the job's compiled plan, the encoding of its
// keys and partials, and the partition hash. It belongs to the job, and not to the program that writes.
type Format uint8

// Version is the newest Format: that of a job which is deployed now, and the only one that nodes run.
const Version Format = 2

// sharedVersion is that of what belongs to no one job's tasks, and so passes between releases: leases, receipts, and chunks but for those of digitsVersion.
const sharedVersion Format = 1

// The ways in which stored bytes can be unreadable.
var (
	ErrDamaged = errors.New("it is damaged")
	ErrNewer   = errors.New("a newer Riffle wrote it")
)

// maxDepth is well above that of any format here.
const maxDepth = 32

// Shared is the types whose version no job decides.
type Shared interface {
	Lease | Receipt | Replay | chunkHead
}

// OfJob is the types that are written in their job's Format.
type OfJob interface {
	Commit | Tally | Checkpoint
}

// Stored is the types that are stored as a MessagePack version followed by a map. So is a Deployment.
type Stored interface{ Shared | OfJob }

// Encode returns the stored form of v.
func Encode[T Shared](v *T) []byte { return Marshal(sharedVersion, v) }

// EncodeIn returns the stored form of v in a job's format.
func EncodeIn[T OfJob](format Format, v *T) []byte { return Marshal(format, v) }

// Marshal is EncodeIn for a type of another package.
func Marshal[T any](format Format, v *T) []byte {
	var buf bytes.Buffer
	buf.WriteByte(format.stamp())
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

// Decode is the inverse of Encode and EncodeIn.
func Decode[T Stored](data []byte) (*T, error) { return Unmarshal[T](data) }

// Unmarshal is the inverse of Marshal.
func Unmarshal[T any](data []byte) (*T, error) {
	v, rest, err := decodePrefix[T](data)
	if err == nil && len(rest) > 0 {
		return nil, ErrDamaged
	}
	return v, err
}

func decodePrefix[T any](data []byte) (v *T, rest []byte, err error) {
	if data, err = cutVersion(data); err != nil {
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

func (f Format) stamp() byte {
	if f == 0 || f > Version {
		panic(fmt.Sprint("nothing can be written in format ", f))
	}
	return byte(f)
}

func cutVersion(data []byte) ([]byte, error) {
	switch {
	case len(data) == 0 || data[0] == 0 || data[0] > msgpcode.PosFixedNumHigh:
		return nil, ErrDamaged
	case Format(data[0]) > Version:
		return nil, fmt.Errorf("%w, in format %d, and this one reads up to %d; upgrade it", ErrNewer, data[0], Version)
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
