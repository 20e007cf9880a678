package task_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

var (
	errLost   = errors.New("the server has lost it")
	errFenced = errors.New("the fence refused it")
)

// message is one of any stream.
type message struct {
	sequence wire.Sequence
	stored   record.Instant
	subject  string
	header   wire.Header
	data     []byte
	// commit is data decoded, in the log.
	commit *wire.Commit
	// events are the live records in data.
	events []*event
}

// stream is an ordered log. Like JetStream's, it lets a reader pass over what was purged with no error.
type stream struct {
	messages []*message
	last     wire.Sequence
	// cut is the sequence below which all was purged.
	cut wire.Sequence
}

func (s *stream) add(w *world, m *message) wire.Sequence {
	s.last++
	m.sequence, m.stored = s.last, w.now
	s.messages, w.stirred = append(s.messages, m), true
	return s.last
}

func (s *stream) from(sequence wire.Sequence) []*message {
	i, _ := slices.BinarySearchFunc(s.messages, sequence, func(m *message, n wire.Sequence) int { return int(m.sequence) - int(n) })
	return s.messages[i:]
}

func (s *stream) get(sequence wire.Sequence) *message {
	if rest := s.from(sequence); len(rest) > 0 && rest[0].sequence == sequence {
		return rest[0]
	}
	return nil
}

func (s *stream) purge(below wire.Sequence) {
	s.messages, s.cut = s.from(below), max(s.cut, min(below, s.last+1))
}

// cursor follows some of a stream's messages.
type cursor struct {
	*stream
	world    *world
	wants    func(*message) bool
	position wire.Sequence
	// scanned is a sequence up to which nothing is left to deliver.
	scanned wire.Sequence
	// stalled is a time before which nothing is delivered.
	stalled record.Instant
}

func (s *stream) follow(w *world, after wire.Sequence, wants func(*message) bool) *cursor {
	return &cursor{stream: s, world: w, wants: wants, position: after, scanned: after}
}

func (c *cursor) backlog() *message {
	if c.scanned < c.last {
		for _, m := range c.from(c.scanned + 1) {
			if c.wants(m) {
				return m
			}
			c.scanned = m.sequence
		}
	}
	return nil
}

func (c *cursor) ready() bool { return c != nil && c.world.now >= c.stalled && c.backlog() != nil }

func (c *cursor) take() *message {
	m := c.backlog()
	c.position, c.scanned = m.sequence, m.sequence
	if c.world.fault("a stalled fetch") {
		c.stalled = c.world.after(c.world.upTo(8 * time.Second))
	}
	return m
}

// check is broker.Reader's Check: it returns the server's time, and whether nothing was left then.
func (c *cursor) check(a *actor) (now record.Instant, drained bool, err error) {
	err = a.ask(func() error {
		now, drained = a.now, c.backlog() == nil
		if drained {
			c.position = max(c.position, c.last)
		}
		return nil
	})
	return now, drained, err
}

// join returns the blocks in the given frames.
func (s *stream) join(frames []wire.Sequence) (blocks []state.Block, err error) {
	var joiner wire.Joiner
	for _, sequence := range frames {
		m := s.get(sequence)
		if m == nil {
			return nil, fmt.Errorf("frame %d is needed: %w", sequence, errLost)
		}
		if block, whole, err := joiner.Add(bytes.Clone(m.data)); err != nil {
			return nil, err
		} else if whole {
			blocks = append(blocks, block)
		}
	}
	return blocks, nil
}

// on returns the sequences of a subject's messages.
func (s *stream) on(subject string) (sequences []wire.Sequence) {
	for _, m := range s.messages {
		if m.subject == subject {
			sequences = append(sequences, m.sequence)
		}
	}
	return sequences
}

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
	return append(buf[:0], d.blocks[e.Pages[0]]...), nil
}

func (d *disk) Free(e state.Extent) {
	for _, page := range e.Pages {
		delete(d.blocks, page)
	}
}
