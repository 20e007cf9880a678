package machine

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"

	"github.com/bits-and-blooms/bitset"

	"github.com/riffle/riffle/internal/scratch"
	"github.com/riffle/riffle/internal/state"
)

const pageBytes = 16 << 10

var errSpillTooLarge = errors.New("the spilled state is larger than the limit of 64 TiB")

// Spill is a state.Spill. It keeps the blocks of all tasks in one scratch file, which it makes when the first comes.
// They take the lowest pages that are free, so that the file can shrink as they go.
type Spill struct {
	mu   sync.Mutex
	file *scratch.File
	used bitset.BitSet
	// No page below lowestFree is free, and none from usedPages on is used. The file has at most filePages.
	lowestFree, usedPages, filePages uint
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
	pages := make([]uint32, (bytes+pageBytes-1)/pageBytes)
	if uint64(s.usedPages)+uint64(len(pages)) > math.MaxUint32 {
		return nil, nil, errSpillTooLarge
	}
	for i := range pages {
		page, found := s.used.NextClear(s.lowestFree)
		if !found {
			page = s.usedPages
		}
		s.used.Set(page)
		pages[i], s.lowestFree, s.usedPages = uint32(page), page+1, max(s.usedPages, page+1)
	}
	s.filePages = max(s.filePages, s.usedPages)
	return s.file, pages, nil
}

// eachSpan calls transfer once for each run of pages that follow each other.
func eachSpan(e state.Extent, data []byte, transfer func([]byte, int64) (int, error)) error {
	for pages, from := e.Pages[e.From/pageBytes:], e.From%pageBytes; len(data) > 0; from = 0 {
		n := 1
		for n < len(pages) && pages[n] == pages[n-1]+1 {
			n++
		}
		size := min(n*pageBytes-from, len(data))
		if _, err := transfer(data[:size], int64(pages[0])*pageBytes+int64(from)); err != nil {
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
	if err := eachSpan(extent, b, file.WriteAt); err != nil {
		s.Free(extent)
		return state.Extent{}, err
	}
	return extent, nil
}

// Read returns a block, in buf if that is large enough.
func (s *Spill) Read(e state.Extent, buf []byte) (state.Block, error) {
	buf = slices.Grow(buf[:0], e.Bytes)[:e.Bytes]
	return buf, eachSpan(e, buf, s.file.ReadAt)
}

// Free gives the end of the file back once a quarter of it is free there, which leaves that much of the disk
// and the page cache to the job's output. A job whose last blocks lie at the end keeps the whole file.
func (s *Spill) Free(e state.Extent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, page := range e.Pages {
		s.used.Clear(uint(page))
		s.lowestFree = min(s.lowestFree, uint(page))
	}
	for s.usedPages > 0 && !s.used.Test(s.usedPages-1) {
		s.usedPages--
	}
	if s.usedPages < s.filePages-s.filePages/4 && s.file.Truncate(int64(s.usedPages)*pageBytes) == nil {
		s.filePages = s.usedPages
	}
}

// Close removes the file.
func (s *Spill) Close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is needed any more
	}
}
