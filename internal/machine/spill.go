package machine

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"

	"github.com/riffle/riffle/internal/scratch"
	"github.com/riffle/riffle/internal/state"
)

const pageBytes = 16 << 10

var errSpillTooLarge = errors.New("the spilled state is larger than the limit of 64 TiB")

// Spill is a state.Spill. It keeps the blocks of all tasks in one scratch file, which it makes when the first comes.
type Spill struct {
	mu    sync.Mutex
	file  *scratch.File
	pages uint32
	free  []uint32
}

func (s *Spill) allocate(bytes int) (*scratch.File, []uint32, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		file, err := scratch.Create()
		if err != nil {
			return nil, nil, err
		}
		s.file = file
	}
	count := (bytes + pageBytes - 1) / pageBytes
	reused := max(len(s.free)-count, 0)
	if int64(s.pages)+int64(count) > math.MaxUint32 {
		return nil, nil, errSpillTooLarge
	}
	pages := append(make([]uint32, 0, count), s.free[reused:]...)
	s.free = s.free[:reused]
	for ; len(pages) < count; s.pages++ {
		pages = append(pages, s.pages)
	}
	return s.file, pages, nil
}

// eachSpan calls transfer once for each run of pages that follow each other.
func eachSpan(pages []uint32, data []byte, transfer func([]byte, int64) (int, error)) error {
	for len(pages) > 0 {
		n := 1
		for n < len(pages) && pages[n] == pages[n-1]+1 {
			n++
		}
		size := min(n*pageBytes, len(data))
		if _, err := transfer(data[:size], int64(pages[0])*pageBytes); err != nil {
			return fmt.Errorf("cannot spill to %s: %w; make room there, set TMPDIR to another folder, or raise --memory", os.TempDir(), err)
		}
		pages, data = pages[n:], data[size:]
	}
	return nil
}

// Write stores a block.
func (s *Spill) Write(b state.Block) (state.Extent, error) {
	file, pages, err := s.allocate(len(b))
	if err != nil {
		return state.Extent{}, err
	}
	extent := state.Extent{Pages: pages, Bytes: len(b)}
	if err := eachSpan(pages, b, file.WriteAt); err != nil {
		s.Free(extent)
		return state.Extent{}, err
	}
	return extent, nil
}

// Read returns a block, in buf if that is large enough.
func (s *Spill) Read(e state.Extent, buf []byte) (state.Block, error) {
	buf = slices.Grow(buf[:0], e.Bytes)[:e.Bytes]
	return buf, eachSpan(e.Pages, buf, s.file.ReadAt)
}

// Free gives the disk back once nothing is spilled.
func (s *Spill) Free(e state.Extent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free = append(s.free, e.Pages...)
	if s.pages > 0 && len(s.free) == int(s.pages) && s.file.Truncate(0) == nil {
		s.free, s.pages = nil, 0
	}
}

// Close removes the file.
func (s *Spill) Close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is needed any more
	}
}
