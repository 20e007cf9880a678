package machine

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/state"
)

type spilled struct {
	block  state.Block
	extent state.Extent
}

// spillNoise writes a block in which no two pages are alike.
func spillNoise(spill *Spill, seed [32]byte, size int) (spilled, error) {
	block := make([]byte, size)
	_, _ = rand.NewChaCha8(seed).Read(block) // it never fails
	extent, err := spill.Write(block)
	return spilled{block, extent}, err
}

func (s spilled) readAndFree(spill *Spill) error {
	defer spill.Free(s.extent)
	got, err := spill.Read(s.extent, nil)
	if err == nil && !bytes.Equal(got, s.block) {
		return fmt.Errorf("a block of %d bytes came back changed", len(s.block))
	}
	return err
}

func pagesOnDisk(t rapid.TB, spill *Spill) int {
	info, err := spill.file.Stat()
	if err != nil {
		t.Fatal(err)
	}
	return int(info.Size()+pageBytes-1) / pageBytes
}

func TestASpillKeepsItsBlocksAndNoMoreDiskThanTheyNeed(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	rapid.Check(t, func(t *rapid.T) {
		var spill Spill
		defer spill.Close()
		var held []spilled
		pages, mostPages, onDisk := 0, 0, 0
		for step := range rapid.IntRange(1, 60).Draw(t, "steps") {
			if len(held) == 0 || rapid.Bool().Draw(t, "writes") {
				s, err := spillNoise(&spill, [32]byte{byte(step)}, rapid.IntRange(1, 4*pageBytes).Draw(t, "bytes"))
				if err != nil {
					t.Fatal(err)
				}
				held, pages = append(held, s), pages+len(s.extent.Pages)
			} else {
				i := rapid.IntRange(0, len(held)-1).Draw(t, "freed")
				if err := held[i].readAndFree(&spill); err != nil {
					t.Fatal(err)
				}
				pages -= len(held[i].extent.Pages)
				held = slices.Delete(held, i, i+1)
			}
			end, before := 0, onDisk
			for _, h := range held {
				end = max(end, int(slices.Max(h.extent.Pages))+1)
			}
			mostPages, onDisk = max(mostPages, pages), pagesOnDisk(t, &spill)
			if limit := min(mostPages, end+end/3); onDisk > limit {
				t.Fatalf("the file has %d pages, want at most %d", onDisk, limit)
			}
			if onDisk < before && 4*onDisk > 3*before {
				t.Fatalf("the file was cut from %d pages to %d, which is not worth it", before, onDisk)
			}
		}
	})
}

func TestTasksShareASpill(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	var spill Spill
	defer spill.Close()
	var tasks errgroup.Group
	for task := range byte(4) {
		tasks.Go(func() error {
			for n := range byte(200) {
				first, err := spillNoise(&spill, [32]byte{task, n, 1}, 1+300*int(n))
				second, other := spillNoise(&spill, [32]byte{task, n, 2}, 3*pageBytes)
				if err = errors.Join(err, other, first.readAndFree(&spill), second.readAndFree(&spill)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := tasks.Wait(); err != nil {
		t.Fatal(err)
	}
	if pages := pagesOnDisk(t, &spill); pages != 0 {
		t.Errorf("the file keeps %d pages for no block", pages)
	}
}

func TestAFailedWriteTakesNoPages(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	var spill Spill
	if _, err := spill.Write(make([]byte, pageBytes)); err != nil {
		t.Fatal(err)
	}
	spill.Close()
	if _, err := spill.Write(make([]byte, 3*pageBytes)); err == nil || spill.used.Count() != 1 {
		t.Errorf("a write to a closed file gives %v, and leaves %d pages in use, want an error and 1", err, spill.used.Count())
	}
}
