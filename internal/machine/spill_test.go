package machine

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/state"
)

type spilled struct {
	block  state.Block
	extent state.Extent
}

func TestASpillKeepsItsBlocksAndNoMoreDiskThanTheyNeed(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	rapid.Check(t, func(t *rapid.T) {
		var spill Spill
		defer spill.Close()
		var held []spilled
		pages, mostPages := 0, 0
		for step := range rapid.IntRange(1, 60).Draw(t, "steps") {
			if len(held) == 0 || rapid.Bool().Draw(t, "writes") {
				block := bytes.Repeat([]byte{byte(step)}, rapid.IntRange(1, 4*pageBytes).Draw(t, "bytes"))
				extent, err := spill.Write(block)
				if err != nil {
					t.Fatal(err)
				}
				held, pages = append(held, spilled{block, extent}), pages+len(extent.Pages)
			} else {
				i := rapid.IntRange(0, len(held)-1).Draw(t, "freed")
				if got, err := spill.Read(held[i].extent, nil); err != nil || !bytes.Equal(got, held[i].block) {
					t.Fatalf("a block of %d bytes came back changed: %v", len(held[i].block), err)
				}
				spill.Free(held[i].extent)
				pages -= len(held[i].extent.Pages)
				held = slices.Delete(held, i, i+1)
			}
			mostPages = max(mostPages, pages)
			end := 0
			for _, h := range held {
				end = max(end, int(slices.Max(h.extent.Pages))+1)
			}
			info, err := spill.file.Stat()
			if err != nil {
				t.Fatal(err)
			}
			if limit := min(mostPages, end+end/3) * pageBytes; info.Size() > int64(limit) {
				t.Fatalf("the file has %d bytes, want at most %d", info.Size(), limit)
			}
		}
	})
}
