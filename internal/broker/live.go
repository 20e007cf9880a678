package broker

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/wire"
)

const (
	// The pause between heartbeats grows from minHeartbeat to wire.Heartbeat, since others' windows wait
	// for the next. While nothing else reaches the job it grows to idleHeartbeat, so that the job can sleep.
	minHeartbeat  = time.Second
	idleHeartbeat = 30 * time.Second
	beatsInHold   = 4
	// goodbyeWait bounds the wait for a message whose loss costs only time.
	goodbyeWait = 3 * time.Second
)

// LiveSender sends live traffic one message at a time, so that a retry can never overtake, and
// numbers the messages, so that the lane can drop a retry's double. From its first message on the
// lane waits for it, so its owner must send a heartbeat when one is due, and say goodbye.
type LiveSender struct {
	// Name shows in the status. A sender that takes another's, before it sends, takes its place on the lane.
	Name string

	sender *Sender
	lane   int
	hold   time.Duration
	id     string
	next   uint64
	// acked names the last records that were stored, and first is the first message that had any.
	acked wire.Acked
	first wire.Sequence
	// sent is when the last message was stored, and pause how long after it a heartbeat is due.
	sent  time.Time
	pause time.Duration
}

var notInNames = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// Live returns a program's sender of live traffic on one lane, which waits for it for up to hold.
func (s *Sender) Live(program string, lane int, hold time.Duration) *LiveSender {
	host, _ := os.Hostname() // the name is unique without it
	id := NewID()
	name := fmt.Sprintf("%.20s-%.30s-%s", notInNames.ReplaceAllString(program, "-"), notInNames.ReplaceAllString(host, "-"), id)
	return &LiveSender{Name: name, sender: s, lane: lane, hold: hold, id: id}
}

func (l *LiveSender) header() *wire.Header {
	l.next++
	return &wire.Header{Producer: l.id, Seq: l.next - 1, Numbered: true}
}

func (l *LiveSender) send(ctx context.Context, h *wire.Header, body []byte) error {
	h.Sender, h.Hold, h.After = l.Name, l.hold, cmp.Or(h.After, l.acked)
	previous := l.sender.stored
	if err := l.sender.Send(ctx, l.lane, h, body); err != nil {
		return err
	}
	if err := l.sender.Flush(ctx); err != nil {
		return err
	}
	if h.Chunk {
		l.acked, l.first = wire.Acked{Producer: h.Producer, Next: h.Seq + max(h.Records, 1)}, cmp.Or(l.first, l.sender.stored)
	}
	alone := l.sender.stored == previous+1 && len(l.sender.store.Sources) == 0
	l.sent, l.pause = time.Now(), min(nextPause(h.Quiet, alone), l.hold/beatsInHold)
	return nil
}

// nextPause takes the pause before the last message, or 0 if that was no heartbeat.
func nextPause(last time.Duration, alone bool) time.Duration {
	limit := wire.Heartbeat
	if alone {
		limit = idleHeartbeat
	}
	return min(max(wire.NextHeartbeat(last), minHeartbeat), limit)
}

// Send returns once c is stored.
func (l *LiveSender) Send(ctx context.Context, input string, c *format.Chunk) error {
	h := l.header()
	h.Input, h.Chunk = input, true
	return l.send(ctx, h, l.sender.chunks.Encode(c))
}

// SendNext is Send for so many records as follow those that r counts. The lane drops any that it
// has had, from whatever sender and in whatever chunks.
func (l *LiveSender) SendNext(ctx context.Context, r *wire.Replay, input string, c *format.Chunk, records uint64) error {
	return l.send(ctx, &wire.Header{Producer: r.Producer, Seq: r.Records, Numbered: true, Records: records, Input: input, Chunk: true}, l.sender.chunks.Encode(c))
}

// Mark returns once a marker is stored.
func (l *LiveSender) Mark(ctx context.Context) error { return l.sender.Mark(ctx, l.header()) }

// HeartbeatDue returns when to send a heartbeat if there is nothing else to send. The first is due at once.
func (l *LiveSender) HeartbeatDue() time.Time { return l.sent.Add(l.pause) }

// Heartbeat tells the lane that there was nothing to send when it fell due. It claims no more, since
// the process may have been suspended while records came, and the message may be long on its way.
func (l *LiveSender) Heartbeat(ctx context.Context) error {
	h := l.header()
	h.Heartbeat, h.Quiet = true, l.pause
	return l.send(ctx, h, nil)
}

// Recall names records that an earlier sender had stored on the lane, which stops the job if they never came.
func (l *LiveSender) Recall(ctx context.Context, earlier wire.Acked) error {
	h := l.header()
	h.Heartbeat, h.After = true, earlier
	return l.send(ctx, h, nil)
}

// Begun reports whether a message has been stored.
func (l *LiveSender) Begun() bool { return !l.sent.IsZero() }

// Goodbye tells the lane not to wait for the sender, all of whose records must be stored.
func (l *LiveSender) Goodbye(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, goodbyeWait)
	defer cancel()
	h := l.header()
	h.Goodbye = true
	return l.send(ctx, h, nil)
}

// Uncounted reports, after Late, whether that may have missed late records, since the lane had too many senders.
func (l *LiveSender) Uncounted(ctx context.Context) (bool, error) {
	now, err := l.sender.store.Refresh(ctx)
	if err != nil {
		return false, err
	}
	last, err := now.lastOf(ctx, wire.Task{Index: l.lane % now.Lanes})
	if err != nil {
		return false, err
	}
	return last.Lane != nil && last.Lane.Clock.Unreported >= l.first, nil
}

// AnyKey stands for any content or any place in Replay.
const AnyKey = "*"

func (s *Sender) replaySubject(content, place string) string {
	return s.store.Original().Private("receipt.@file." + content + "." + place)
}

// Replay returns the last word on sending some content from some place, or nil.
func (s *Sender) Replay(ctx context.Context, content, place string) (*wire.Replay, error) {
	return readReceipt[wire.Replay](ctx, s, request{LastOn: s.replaySubject(content, place)})
}

// PutReplay stores how far some content has been sent from some place.
func (s *Sender) PutReplay(ctx context.Context, content, place string, r *wire.Replay) error {
	return s.put(ctx, s.replaySubject(content, place), wire.Encode(r))
}
