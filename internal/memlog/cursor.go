package memlog

import (
	"context"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/wire"
)

// scan is a cursor's place in its stream. All of its methods need the Log's lock.
type scan struct {
	stream *stream
	filter []string
	audits bool
	ready  chan struct{}
	// passed is a sequence up to which nothing is left to deliver.
	passed wire.Sequence
}

func (s *scan) wants(m *Message) bool {
	return slices.ContainsFunc(s.filter, func(filter string) bool { return matches(filter, m.Subject) })
}

// offer takes a message that has just been stored.
func (s *scan) offer(m *Message) {
	if !s.wants(m) {
		return
	}
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

// peek returns the next message or gap to deliver, or nil.
func (s *scan) peek() *Message {
	for s.passed < s.stream.last {
		next := max(s.passed+1, s.stream.first())
		for next <= s.stream.last && s.stream.get(next) == nil {
			next++
		}
		if s.audits && next > s.passed+1 {
			return &Message{Sequence: next - 1, missing: uint64(next - 1 - s.passed)}
		}
		if m := s.stream.get(next); m != nil && s.wants(m) {
			return m
		}
		s.passed = min(next, s.stream.last)
	}
	return nil
}

// cursor is a driver.Cursor.
type cursor[M any] struct {
	log      *Log
	scan     *scan
	deliver  func(*scan, *Message) *M
	position wire.Sequence
	mark     wire.Mark
}

func follow[M any](l *Log, from driver.Input, deliver func(*scan, *Message) *M) (driver.Cursor[M], error) {
	c := &cursor[M]{log: l, deliver: deliver, position: from.After, mark: notBefore(from.Mark, from.After)}
	err := l.with(from.Stream, func(s *stream) error {
		if err := s.verify(c.mark); err != nil {
			return err
		}
		c.mark.Created = s.created
		c.scan = &scan{stream: s, filter: from.Filter, audits: from.Audit, ready: make(chan struct{}, 1), passed: from.After}
		s.scans = append(s.scans, c.scan)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// notBefore stands in for a mark that is unknown.
func notBefore(mark wire.Mark, position wire.Sequence) wire.Mark {
	if mark.Sequence < position {
		return wire.Mark{Sequence: position}
	}
	return mark
}

func (c *cursor[M]) Poll() (*M, error) {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	m := c.scan.peek()
	if m == nil {
		return nil, nil
	}
	c.position, c.scan.passed = m.Sequence, m.Sequence
	if m.Sequence >= c.mark.Sequence {
		c.mark.Sequence, c.mark.Stored = m.Sequence, m.Stored
	}
	return c.deliver(c.scan, m), nil
}

func (c *cursor[M]) Next(context.Context) (*M, error) { return c.Poll() }

func (c *cursor[M]) Buffered() bool {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	return c.scan.peek() != nil
}

func (c *cursor[M]) Check(context.Context) (driver.Extent, bool, error) {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	extent := c.scan.stream.extent()
	if c.scan.peek() != nil {
		return extent, false, nil
	}
	c.position, c.mark = extent.Last, extent.Mark
	return extent, true, nil
}

func (c *cursor[M]) Ready() driver.Signal    { return c.scan.ready }
func (c *cursor[M]) Position() wire.Sequence { return c.position }
func (c *cursor[M]) Mark() wire.Mark         { return c.mark }

func (c *cursor[M]) Close() {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	s := c.scan.stream
	s.scans = slices.DeleteFunc(s.scans, func(other *scan) bool { return other == c.scan })
}

// matches reports whether a subject matches a filter, with the wildcards of NATS.
func matches(filter, subject string) bool {
	for {
		wildcard := strings.IndexByte(filter, '*')
		if wildcard < 0 {
			start, open := strings.CutSuffix(filter, ">")
			return filter == subject || open && strings.HasPrefix(subject, start)
		}
		rest, found := strings.CutPrefix(subject, filter[:wildcard])
		if !found {
			return false
		}
		token, _, _ := strings.Cut(rest, ".")
		filter, subject = filter[wildcard+1:], rest[len(token):]
	}
}
