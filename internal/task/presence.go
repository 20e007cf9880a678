package task

import (
	"cmp"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// A sender that names itself may have records on their way until it says otherwise. So its lane's
// watermark goes only as far as the sender's own records have come, or as event time had when a
// heartbeat last showed that it had none to send.

const (
	// staleHeartbeat is how long a heartbeat may be on its way, and still tell of the time at which it is stored.
	staleHeartbeat = 3 * time.Second
	// vouchesFor is how long the lane may take to act on one.
	vouchesFor = 2 * time.Second
	// A lane that has not seen the server's clock for outageAfter may have been cut off with its
	// senders, who then get so long to come back.
	outageAfter = 30 * time.Second
	// reportFor is how long a sender that has gone can read how many of its records were late.
	reportFor = 10 * time.Minute
)

// beginMessage comes before a live message's records. It returns the sender, if that is one to wait for.
func (c *eventClock) beginMessage(m *Message) *wire.LiveSender {
	c.reached, c.ceiling = record.Latest, record.Latest
	if len(c.Senders) == 0 && m.Header.Sender == "" {
		return nil
	}
	c.reconnect(m.Stored)
	c.expire(m.Stored)
	sender := c.enter(m)
	c.ceiling = c.allowed(sender)
	if sender != nil {
		c.reached = record.Earliest
	}
	return sender
}

func (c *eventClock) enter(m *Message) *wire.LiveSender {
	h := &m.Header
	if h.Sender == "" {
		return nil
	}
	i := slices.IndexFunc(c.Senders, func(s wire.LiveSender) bool { return s.Name == h.Sender })
	if i < 0 {
		if len(c.Senders) == wire.MaxLiveSenders {
			c.Senders = slices.DeleteFunc(c.Senders, func(s wire.LiveSender) bool { return s.Gone })
			if len(c.Senders) < wire.MaxLiveSenders {
				// Those that had gone were kept for their counts.
				c.Unreported = m.Sequence
			}
		}
		if i = len(c.Senders); i == wire.MaxLiveSenders {
			c.Crowded = m.Stored
			return nil
		}
		c.Senders = append(c.Senders, wire.LiveSender{Name: h.Sender, Heard: m.Stored, Watermark: c.watermark})
	}
	return &c.Senders[i]
}

// endMessage comes after a sender's records, of which some were late.
func (c *eventClock) endMessage(s *wire.LiveSender, m *Message, late int64) {
	h := &m.Header
	through := m.Stored
	if h.Heartbeat {
		through = min(m.Stored, after(s.Heard, h.Quiet))
	}
	switch {
	case h.Heartbeat && m.Stored > after(through, staleHeartbeat):
		s.Through = max(s.Through, through)
	case c.reached == record.Earliest && len(c.Leaps) == 0, h.Heartbeat:
		// With no time of its own to show, the sender keeps up with the others.
		s.Through, s.Watermark = m.Stored, max(s.Watermark, before(c.High, c.delay))
	default:
		s.Through, s.Watermark = m.Stored, max(s.Watermark, before(c.reached, c.delay))
	}
	s.Inlet, s.Hold = wire.InletOf(m.Subject), cmp.Or(h.Hold, wire.DefaultHold)
	s.Heard, s.Until = m.Stored, after(m.Stored, s.Hold)
	s.Due = after(m.Stored, min(max(wire.NextHeartbeat(h.Quiet), wire.Heartbeat)+staleHeartbeat, s.Hold/2))
	s.Overdue, s.Gone, s.Late = false, h.Goodbye, s.Late+late
	c.expire(m.Stored)
}

// reconnect gives the senders time to come back, if the lane was blind for long before a time.
func (c *eventClock) reconnect(at record.Instant) {
	if at <= after(c.seen, outageAfter) {
		return
	}
	for i := range c.Senders {
		if s := &c.Senders[i]; !s.Gone {
			s.Until = max(s.Until, after(at, min(s.Hold, outageAfter)))
		}
	}
}

// expire brings the senders up to the server's time, and reports whether that has changed any.
func (c *eventClock) expire(now record.Instant) (changed bool) {
	c.seen = max(c.seen, now)
	for i := range c.Senders {
		s := &c.Senders[i]
		if s.Gone {
			continue
		}
		overdue := now > s.Due
		changed = changed || now > s.Until || overdue && !s.Overdue
		s.Gone, s.Overdue = now > s.Until, s.Overdue || overdue
	}
	c.Senders = slices.DeleteFunc(c.Senders, func(s wire.LiveSender) bool {
		return s.Gone && (s.Late == 0 || now > after(s.Until, reportFor))
	})
	return changed
}

// allowed returns the highest watermark that all senders but one, which may be nil, allow.
func (c *eventClock) allowed(but *wire.LiveSender) record.Instant {
	low := record.Latest
	for i := range c.Senders {
		if s := &c.Senders[i]; !s.Gone && s != but {
			low = min(low, s.Watermark)
		}
	}
	return low
}

// sentUntil returns the latest time, up to now, at which no sender had anything left to send.
func (c *eventClock) sentUntil(now record.Instant) record.Instant {
	for _, s := range c.Senders {
		if !s.Gone {
			now = min(now, s.Through)
		}
	}
	return now
}

func (c *eventClock) waits() bool {
	return slices.ContainsFunc(c.Senders, func(s wire.LiveSender) bool { return s.Overdue && !s.Gone })
}

// follows returns how far towards other lanes' watermark the senders let an idle lane go. One whose
// heartbeat has just come, since the last advanceIdle, has nothing to send that is as old as that.
func (c *eventClock) follows(target record.Instant) record.Instant {
	for _, s := range c.Senders {
		if vouches := s.Through > c.lastIdle && c.seen <= after(s.Through, vouchesFor); !s.Gone && !vouches {
			target = min(target, s.Watermark)
		}
	}
	return target
}
