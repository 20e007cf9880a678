package task_test

import (
	"bytes"

	"github.com/riffle/riffle/internal/state"
)

// disk is a spill that may fail.
type disk struct {
	*world
	blocks map[uint32]state.Block
	pages  uint32
	// worn is the chance that a read or a write fails, while there are faults.
	worn float64
}

func (d *disk) fails(kind string) bool {
	strikes := d.faultRate > 0 && d.chance(d.worn)
	if strikes {
		d.happened[kind]++
	}
	return strikes
}

func (d *disk) Write(b state.Block) (state.Extent, error) {
	if d.fails("a full disk") {
		return state.Extent{}, errFault
	}
	d.happened["a spill"]++
	d.pages++
	d.blocks[d.pages] = bytes.Clone(b)
	return state.Extent{Pages: []uint32{d.pages}, Bytes: len(b)}, nil
}

func (d *disk) Read(e state.Extent, buf []byte) (state.Block, error) {
	if d.fails("an unreadable disk") {
		return nil, errFault
	}
	return append(buf[:0], d.blocks[e.Pages[0]][e.From:][:e.Bytes]...), nil
}

func (d *disk) Free(e state.Extent) {
	for _, page := range e.Pages {
		delete(d.blocks, page)
	}
}
