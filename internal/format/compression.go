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

// compression is how a source is compressed.
type compression string

const (
	uncompressed compression = ""
	gzipped      compression = "gzip"
	zstandard    compression = "zstd"
)

const (
	// maxZstdWindowBytes is what the zstd tool itself accepts unasked.
	maxZstdWindowBytes = 128 << 20
	// readAheadBytes spares the source the small reads of a decompressor or a transcoder.
	readAheadBytes = 64 << 10
)

func compressionByExtension(path string) compression {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".gz", ".gzip":
		return gzipped
	case ".zst", ".zstd":
		return zstandard
	}
	return uncompressed
}

// TrimCompression returns a file's name without the extension of gzip or zstd.
func TrimCompression(path string) string {
	if compressionByExtension(path) == uncompressed {
		return path
	}
	return strings.TrimSuffix(path, filepath.Ext(path))
}

// Compressor writes a compressed stream, which Close ends.
type Compressor interface {
	io.WriteCloser
	Flush() error
}

// NewCompressor returns the compressor that a file's name asks for, or nil. It starts no goroutine.
func NewCompressor(w io.Writer, path string) Compressor {
	switch compressionByExtension(path) {
	case gzipped:
		return gzip.NewWriter(w)
	case zstandard:
		z, _ := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true)) // the options are valid
		return z
	}
	return nil
}

// compressionOf trusts the first bytes, which standard input has too. Failing those it trusts the
// name, so that a file cut off before its first byte is not taken for an empty one.
func compressionOf(in *pushbackReader, byName compression) compression {
	switch {
	case in.startsWith("\x1f\x8b"):
		return gzipped
	case in.startsWith("\x28\xb5\x2f\xfd"):
		return zstandard
	}
	return byName
}

// decompressor reads a compressed stream, and says in its errors what is wrong with it.
type decompressor struct {
	io.ReadCloser
	compression compression
}

func newDecompressor(r io.Reader, p compression) (*decompressor, error) {
	u := &decompressor{compression: p}
	compressed := bufio.NewReaderSize(r, readAheadBytes)
	if _, err := compressed.Peek(len("\x28\xb5\x2f\xfd")); err != nil {
		return nil, u.explain(err)
	}
	if p == gzipped {
		z, err := gzip.NewReader(compressed)
		if err != nil {
			return nil, u.explain(err)
		}
		u.ReadCloser = z
		return u, nil
	}
	// A concurrency of 1 starts no goroutine.
	z, err := zstd.NewReader(compressed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindowBytes))
	if err != nil {
		return nil, u.explain(err)
	}
	u.ReadCloser = z.IOReadCloser()
	return u, nil
}

func (u *decompressor) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = u.explain(err)
	}
	return n, err
}

func (u *decompressor) explain(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the %s data is truncated: it stops before its end", u.compression)
	}
	if errors.Is(err, zstd.ErrWindowSizeExceeded) {
		err = errors.New("its window is larger than the limit of " + DescribeBytes(maxZstdWindowBytes))
	}
	return fmt.Errorf("cannot unpack the %s data: %w", u.compression, err)
}
