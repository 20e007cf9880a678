package state

import "sync/atomic"

// Extent is where a Spill put a block. To read a part of that, set From and Bytes to the part's.
type Extent struct {
	Pages       []uint32
	From, Bytes int
}

// Spill keeps blocks outside memory. It is safe for concurrent use.
type Spill interface {
	Write(b Block) (Extent, error)
	// Read returns the block, in buf if that is large enough.
	Read(e Extent, buf []byte) (Block, error)
	Free(e Extent)
}

// Memory is the budget for the runs of all tasks in a process. Blocks past it are spilled.
type Memory struct {
	limitBytes int64
	usedBytes  *atomic.Int64
	// reservedBytes is the part of usedBytes that Reservations have.
	reservedBytes *atomic.Int64
	spill         Spill
	interrupt     func() error
}

// NewMemory returns a budget of limitBytes.
func NewMemory(limitBytes int64, spill Spill) *Memory {
	return &Memory{limitBytes: limitBytes, usedBytes: new(atomic.Int64), reservedBytes: new(atomic.Int64),
		spill: spill, interrupt: func() error { return nil }}
}

// Until returns the same budget for one task. A merge of its runs asks interrupt at its start and
// at each block, and ends with the error that this returns.
func (m *Memory) Until(interrupt func() error) *Memory {
	own := *m
	own.interrupt = interrupt
	return &own
}

// Used returns the bytes of the blocks that are in memory, and of Reservations.
func (m *Memory) Used() int64 { return m.usedBytes.Load() }

// held is a block in memory or, if data is nil, in the spill.
type held struct {
	data   Block
	extent Extent
}

func (m *Memory) hold(b Block) (held, error) {
	if m.usedBytes.Add(int64(cap(b))) <= m.limitBytes {
		return held{data: b}, nil
	}
	m.usedBytes.Add(-int64(cap(b)))
	extent, err := m.spill.Write(b)
	return held{extent: extent}, err
}

func (m *Memory) free(h held) {
	if h.data == nil {
		m.spill.Free(h.extent)
		return
	}
	m.usedBytes.Add(-int64(cap(h.data)))
}
