package format

import (
	"errors"
	"io"
	"slices"
)

// pushbackReader takes bytes back, and hides the sizes of its reads.
type pushbackReader struct {
	r io.Reader
	// ahead[at:] was taken back, and comes before what r has left.
	ahead []byte
	at    int
	// err is what r ended with.
	err error
}

const (
	// minGrowthBytes keeps a small message from costing a buffer of a sample's size.
	minGrowthBytes = 4 << 10
	maxEmptyReads  = 100
)

func (in *pushbackReader) Read(p []byte) (int, error) {
	if in.at < len(in.ahead) {
		n := copy(p, in.ahead[in.at:])
		in.at += n
		return n, nil
	}
	for empty := 0; in.err == nil; empty++ {
		var n int
		if n, in.err = in.r.Read(p); n > 0 || len(p) == 0 {
			return n, nil
		}
		if in.err == nil && empty == maxEmptyReads {
			in.err = io.ErrNoProgress
		}
	}
	return 0, in.err
}

// fill reads until buf holds size bytes, or if eager until it has grown at all.
// It reports the end of the input only if that kept it from doing so.
func (in *pushbackReader) fill(buf []byte, size int, eager bool) (_ []byte, ended bool, _ error) {
	for len(buf) < size {
		if len(buf) == cap(buf) {
			buf = slices.Grow(buf, min(size-len(buf), max(7*len(buf), minGrowthBytes)))
		}
		n, err := in.Read(buf[len(buf):min(size, cap(buf))])
		buf = buf[:len(buf)+n]
		if errors.Is(err, io.EOF) {
			return buf, true, nil
		}
		if err != nil || eager {
			return buf, false, err
		}
	}
	return buf, false, nil
}

// unread copies b to the front of what is still to be read.
func (in *pushbackReader) unread(b []byte) {
	switch {
	case len(b) <= in.at:
		in.at -= len(b)
		copy(in.ahead[in.at:], b)
	case in.at == len(in.ahead):
		in.ahead, in.at = append(in.ahead[:0], b...), 0
	default:
		in.ahead, in.at = slices.Concat(b, in.ahead[in.at:]), 0
	}
}

// startsWith looks ahead, and waits for no byte after the first that differs.
// An error gives false, and comes again at the next read.
func (in *pushbackReader) startsWith(prefix string) bool {
	var seen []byte
	for len(seen) < len(prefix) && string(seen) == prefix[:len(seen)] {
		before := len(seen)
		if seen, _, _ = in.fill(seen, before+1, false); len(seen) == before {
			break
		}
	}
	in.unread(seen)
	return string(seen) == prefix
}

// skip drops prefix, and reports whether it was there.
func (in *pushbackReader) skip(prefix string) bool {
	found := in.startsWith(prefix)
	if found {
		in.at += len(prefix)
	}
	return found
}
