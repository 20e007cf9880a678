package state

import (
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/riffle/riffle/internal/simd"
)

// Run is entries in key order, held within a Memory. It is read from the front, and frees its
// blocks as it goes.
type Run struct {
	_      Padding
	memory *Memory
	blocks []held
	// borrowed is set on a view, which leaves the blocks to the run that it views.
	borrowed bool

	// The first entry, if valid, and what follows it in blocks[0].
	key, value []byte
	valid      bool
	rest       Block
	loaded     bool
	buffer     []byte
	// shared is how many bytes the key has in common with the one before.
	shared int
	// stamp overwrites the start of each key.
	stamp []byte
	_     Padding
}

// NewRun returns an empty run.
func NewRun(memory *Memory) *Run { return &Run{memory: memory} }

// Append adds a block whose keys are at or above all others of the run, and keeps it.
func (r *Run) Append(b Block) error {
	if len(b) == 0 {
		return ErrCorrupt
	}
	h, err := r.memory.hold(b)
	if err == nil {
		r.blocks = append(r.blocks, h)
	}
	return err
}

// Write appends the entries that fill gives to its Writer.
func (r *Run) Write(blockBytes int, fill func(*Writer)) (err error) {
	w := NewWriter(blockBytes, func(b Block) {
		if err == nil {
			err = r.Append(b)
		}
	})
	fill(w)
	w.Flush()
	return err
}

// View returns a run that reads what is left of r, and leaves r as it is. Its keys start with
// stamp in place of their own first bytes, which must be the same in all. It is valid until r changes.
func (r *Run) View(stamp []byte) *Run {
	view := *r
	view.borrowed, view.stamp, view.buffer = true, stamp, nil
	view.key = append([]byte(nil), r.key...)
	copy(view.key, stamp)
	return &view
}

// Bytes returns the size of the blocks that are left, spilled or not.
func (r *Run) Bytes() (total int64) {
	for _, h := range r.blocks {
		total += int64(len(h.data) + h.extent.Bytes)
	}
	return total
}

// Close frees what is left.
func (r *Run) Close() {
	for len(r.blocks) > 0 {
		r.dropBlock()
	}
	r.valid, r.rest, r.buffer = false, nil, nil
}

func (r *Run) dropBlock() {
	if !r.borrowed {
		r.memory.free(r.blocks[0])
		r.blocks[0] = held{}
	}
	r.blocks, r.loaded = r.blocks[1:], false
}

// advance moves to the next entry. At the end, valid is false.
func (r *Run) advance() error {
	// Nearly all entries have lengths of one byte.
	const headerBytes, aheadBytes = 5, 384
	if b := r.rest; len(b) >= headerBytes && b[0] <= msgpcode.PosFixedNumHigh && b[1] == msgpcode.Bin8 {
		shared, keyEnd := int(b[0]), 3+int(b[2])
		if keyEnd+2 <= len(b) && b[keyEnd] == msgpcode.Bin8 && shared <= len(r.key) && shared >= len(r.stamp) {
			if end := keyEnd + 2 + int(b[keyEnd+1]); end <= len(b) {
				r.key, r.value, r.rest, r.shared = append(r.key[:shared], b[3:keyEnd]...), b[keyEnd+2:end], b[end:], shared
				if len(b) > end+aheadBytes {
					// The processor does not follow as many runs as a merge reads.
					simd.Prefetch(&b[aheadBytes], end)
				}
				return nil
			}
		}
	}
	return r.advanceAnyhow()
}

func (r *Run) advanceAnyhow() error {
	r.valid = false
	startsBlock := len(r.rest) == 0
	if startsBlock {
		if err := r.loadBlock(); err != nil || len(r.rest) == 0 {
			return err
		}
	}
	e, rest, ok := r.rest.cut(len(r.key))
	if !ok {
		r.rest = nil
		return ErrCorrupt
	}
	if r.key == nil {
		r.key = Scratch()
	}
	r.shared = e.shared
	if stamped := len(r.stamp); startsBlock && min(len(r.key), len(e.suffix)) >= stamped {
		r.shared = stamped + sharedPrefix(r.key[stamped:], e.suffix[stamped:])
	}
	r.key, r.value, r.rest, r.valid = append(r.key[:e.shared], e.suffix...), e.value, rest, true
	copy(r.key, r.stamp)
	return nil
}

// loadBlock leaves rest empty if there is no other.
func (r *Run) loadBlock() (err error) {
	if r.loaded {
		r.dropBlock()
	}
	if len(r.blocks) == 0 {
		r.value, r.rest, r.buffer = nil, nil, nil
		return nil
	}
	if err := r.memory.interrupt(); err != nil {
		return err
	}
	block := r.blocks[0].data
	if block == nil {
		if r.buffer, err = r.memory.spill.Read(r.blocks[0].extent, r.buffer); err != nil {
			return err
		}
		block = r.buffer
	}
	r.rest, r.loaded = block, true
	return nil
}
