package output

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/scratch"
)

const (
	// maxQueuedBytes is what a queueSet holds before it moves all of it to its file.
	maxQueuedBytes = 16 << 20
	// A block starts with the offset of its output's next block, then the size of its rows.
	blockHeaderBytes = 16
	noBlock          = -1
)

// A queueSet takes the rows of many outputs in any interleaving, and gives them back by output.
// It needs one open file. Each output's blocks are chained within that file, so memory does not
// grow with their number.
type queueSet struct {
	queues    map[string]*queue
	heldBytes int
	file      *scratch.File
	fileBytes int64
	block     []byte
}

// A queue is one output's rows: a chain of blocks, then those in memory.
type queue struct {
	first, last int64
	rows        []byte
}

// queue returns an output's queue, and makes the output known.
func (s *queueSet) queue(output string) *queue {
	q := s.queues[output]
	if q == nil {
		q = &queue{first: noBlock, last: noBlock}
		s.queues[strings.Clone(output)] = q
	}
	return q
}

func (s *queueSet) outputs() []string { return slices.Sorted(maps.Keys(s.queues)) }

// add queues whole rows.
func (s *queueSet) add(q *queue, rows []byte) error {
	s.heldBytes -= cap(q.rows)
	q.rows = append(q.rows, rows...)
	s.heldBytes += cap(q.rows)
	if s.heldBytes < maxQueuedBytes {
		return nil
	}
	return s.spill()
}

func (s *queueSet) spill() (err error) {
	if s.file == nil {
		if s.file, err = scratch.Create(); err != nil {
			return err
		}
	}
	for _, q := range s.queues {
		if len(q.rows) == 0 {
			continue
		}
		if err := s.writeBlock(q); err != nil {
			return scratch.Explain(err)
		}
	}
	s.heldBytes = 0
	return nil
}

func (s *queueSet) writeBlock(q *queue) error {
	offset := s.fileBytes
	s.block = binary.LittleEndian.AppendUint64(s.block[:0], 0)
	s.block = binary.LittleEndian.AppendUint64(s.block, uint64(len(q.rows)))
	s.block = append(s.block, q.rows...)
	if _, err := s.file.WriteAt(s.block, offset); err != nil {
		return err
	}
	s.fileBytes += int64(len(s.block))
	if q.first == noBlock {
		q.first = offset
	} else if _, err := s.file.WriteAt(binary.LittleEndian.AppendUint64(s.block[:0], uint64(offset)), q.last); err != nil {
		return err
	}
	q.last, q.rows = offset, nil
	return nil
}

// replay calls do with the rows of an output, in the order in which they came.
func (s *queueSet) replay(output string, do func(rows []byte) error) error {
	q := s.queues[output]
	for offset := q.first; offset != noBlock; {
		next, err := s.readBlock(offset)
		if err != nil {
			return scratch.Explain(err)
		}
		if err := do(s.block); err != nil {
			return err
		}
		if offset == q.last {
			break
		}
		offset = next
	}
	return do(q.rows)
}

// readBlock leaves a block's rows in s.block.
func (s *queueSet) readBlock(offset int64) (next int64, err error) {
	var header [blockHeaderBytes]byte
	if _, err := s.file.ReadAt(header[:], offset); err != nil {
		return 0, err
	}
	size := int(binary.LittleEndian.Uint64(header[8:]))
	s.block = slices.Grow(s.block[:0], size)[:size]
	_, err = s.file.ReadAt(s.block, offset+blockHeaderBytes)
	return int64(binary.LittleEndian.Uint64(header[:])), err
}

func (s *queueSet) release() {
	if s.file != nil {
		s.file.Close()
	}
	*s = queueSet{}
}
