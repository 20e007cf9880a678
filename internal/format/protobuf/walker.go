package protobuf

import (
	"encoding/binary"
	"errors"

	"github.com/riffle/riffle/internal/format"
)

const delimitedAdvice = "; in a file, each message comes after its length as a varint"

var (
	errCutOff    = errors.New("the protobuf data stops inside a message" + delimitedAdvice)
	errBadLength = errors.New("a protobuf message cannot be as long as this one says" + delimitedAdvice)
)

// cutLength reads the length that starts a record of a file. size is 0 if that is not all there.
func cutLength(s string) (length int64, size int, err error) {
	const maxMessageBytes = 1<<31 - 1
	n, size := binary.Uvarint([]byte(s[:min(len(s), binary.MaxVarintLen64+1)]))
	if size < 0 || n > maxMessageBytes {
		return 0, 0, errBadLength
	}
	return int64(n), size, nil
}

// walker finds the messages of a file. A record includes its length.
type walker struct {
	// left is what the current record still lacks, once begun says that its length has been read.
	left  int64
	begun bool
}

func (w *walker) Seek(piece string) (int, bool, error) {
	w.Rewind()
	return 0, piece != "", nil
}

func (w *walker) Skip(piece string) (n int, done bool, err error) {
	if !w.begun {
		if w.left, n, err = cutLength(piece); n == 0 {
			return 0, false, err
		}
		w.begun = true
	}
	passed := min(w.left, int64(len(piece)-n))
	w.left -= passed
	return n + int(passed), w.left == 0, nil
}

func (w *walker) Rewind()                            { *w = walker{} }
func (*walker) CutOff() error                        { return errCutOff }
func (*walker) End() error                           { return nil }
func (*walker) Save(d format.Dialect) format.Dialect { return d }
func (w *walker) Restore(*format.Dialect)            { w.Rewind() }
