package memlog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// Append stores a message of records, or a marker, and gives it its sequence and time.
func (l *Log) Append(name string, m *Message) error {
	return l.with(name, func(s *stream) error {
		s.add(m)
		return nil
	})
}

// Delete deletes one message.
func (l *Log) Delete(name string, sequence wire.Sequence) error {
	return l.with(name, func(s *stream) error {
		s.delete(sequence)
		return nil
	})
}

// Messages returns all that a stream holds.
func (l *Log) Messages(name string) (all []*Message, err error) {
	err = l.with(name, func(s *stream) error {
		all = slices.DeleteFunc(slices.Clone(s.slots), func(m *Message) bool { return m == nil })
		return nil
	})
	return all, err
}

// Extent is that of driver.Streams.
func (l *Log) Extent(_ context.Context, name string) (extent driver.Extent, err error) {
	err = l.with(name, func(s *stream) error {
		extent = s.extent()
		return nil
	})
	return extent, err
}

// RecentExtent is Extent.
func (l *Log) RecentExtent(ctx context.Context, name string, _ time.Duration) (driver.Extent, error) {
	return l.Extent(ctx, name)
}

// Verify is that of driver.Streams.
func (l *Log) Verify(_ context.Context, name string, mark wire.Mark) error {
	return l.with(name, func(s *stream) error { return s.verify(mark) })
}

// Rejoin is that of driver.Streams.
func (l *Log) Rejoin(ctx context.Context, name string, position wire.Sequence, mark wire.Mark, readUntil record.Instant) (wire.Sequence, bool, error) {
	if err := l.Verify(ctx, name, notBefore(mark, position)); !errors.Is(err, errDiverged) {
		return position, false, err
	}
	err := l.with(name, func(s *stream) error {
		position = min(position, s.last)
		if i := slices.IndexFunc(s.slots, func(m *Message) bool { return m != nil && m.Stored > cmp.Or(mark.Stored, readUntil) }); i >= 0 {
			position = min(position, s.slots[i].Sequence-1)
		}
		return nil
	})
	return position, true, err
}

// FollowInput is that of driver.Streams.
func (l *Log) FollowInput(_ context.Context, from driver.Input) (driver.Cursor[driver.Message], error) {
	delivered := new(driver.Message)
	return follow(l, from, func(_ *scan, m *Message) *driver.Message {
		*delivered = driver.Message{Missing: m.missing,
			Message:   task.Message{Sequence: m.Sequence, Stored: m.Stored, Subject: m.Subject, Header: m.Header, Data: m.Data},
			BeforeCut: slices.ContainsFunc(from.Cuts, func(c wire.Cut) bool { return m.Sequence <= c.Through && matches(c.Subject, m.Subject) })}
		if from.Foreign {
			delivered.Header = wire.Header{Format: m.Header.Format}
		}
		return delivered
	})
}

// Trim is that of driver.Streams.
func (l *Log) Trim(_ context.Context, name string, below wire.Sequence) error {
	return l.with(name, func(s *stream) error {
		s.purge(">", below)
		return nil
	})
}

// keepsAll is the retention of a stream that takes any subject, and has no limits.
type keepsAll struct{}

func (keepsAll) Only(filter ...string) bool         { return slices.Contains(filter, ">") }
func (keepsAll) Serves(*wire.Source, bool) bool     { return true }
func (keepsAll) IsMirror() bool                     { return false }
func (keepsAll) Sparse() bool                       { return false }
func (keepsAll) MaxAge() time.Duration              { return 0 }
func (keepsAll) DropsWithin() string                { return "" }
func (keepsAll) DropsOldest() bool                  { return false }
func (keepsAll) DropsSoon() bool                    { return false }
func (keepsAll) MayHaveDropped(record.Instant) bool { return false }
