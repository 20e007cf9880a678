package state

// Run is entries in key order, held within a Memory. It is read from the front, and frees its
// blocks as it goes.
type Run struct {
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
	// stamp overwrites the start of each key.
	stamp []byte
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
func (r *Run) advance() (err error) {
	r.valid = false
	for len(r.rest) == 0 {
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
		if r.rest = r.blocks[0].data; r.rest == nil {
			if r.buffer, err = r.memory.spill.Read(r.blocks[0].extent, r.buffer); err != nil {
				return err
			}
			r.rest = r.buffer
		}
		r.loaded = true
	}
	if r.key, r.value, r.rest, r.valid = r.rest.next(r.key); !r.valid {
		return ErrCorrupt
	}
	if r.stamp != nil {
		copy(r.key, r.stamp)
	}
	return nil
}
