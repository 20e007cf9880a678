package format

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// packing is how a source is compressed.
type packing string

const (
	unpacked  packing = ""
	gzipped   packing = "gzip"
	zstandard packing = "zstd"
)

const (
	// maxZstdWindowBytes is what the zstd tool itself accepts unasked.
	maxZstdWindowBytes = 128 << 20
	// readAheadBytes spares the source the small reads of a decompressor or a transcoder.
	readAheadBytes = 64 << 10
)

func packingByExtension(path string) packing {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".gz", ".gzip":
		return gzipped
	case ".zst", ".zstd":
		return zstandard
	}
	return unpacked
}

// packingOf trusts the first bytes, which standard input has too. Failing those it trusts the
// name, so that a file cut off before its first byte is not taken for an empty one.
func packingOf(in *input, byName packing) packing {
	switch {
	case in.startsWith("\x1f\x8b"):
		return gzipped
	case in.startsWith("\x28\xb5\x2f\xfd"):
		return zstandard
	}
	return byName
}

// unpacker reads a compressed stream, and says in its errors what is wrong with it.
type unpacker struct {
	io.ReadCloser
	packing packing
}

func newUnpacker(r io.Reader, p packing) (*unpacker, error) {
	u := &unpacker{packing: p}
	packed := bufio.NewReaderSize(r, readAheadBytes)
	if _, err := packed.Peek(len("\x28\xb5\x2f\xfd")); err != nil {
		return nil, u.explain(err)
	}
	if p == gzipped {
		z, err := gzip.NewReader(packed)
		if err != nil {
			return nil, u.explain(err)
		}
		u.ReadCloser = z
		return u, nil
	}
	// A concurrency of 1 starts no goroutine.
	z, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindowBytes))
	if err != nil {
		return nil, u.explain(err)
	}
	u.ReadCloser = z.IOReadCloser()
	return u, nil
}

func (u *unpacker) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = u.explain(err)
	}
	return n, err
}

func (u *unpacker) explain(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the %s data is truncated: it stops before its end", u.packing)
	}
	if errors.Is(err, zstd.ErrWindowSizeExceeded) {
		err = errors.New("its window is larger than the limit of " + describeBytes(maxZstdWindowBytes))
	}
	return fmt.Errorf("cannot unpack the %s data: %w", u.packing, err)
}
