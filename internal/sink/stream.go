package sink

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/riffle/riffle/internal/wire"
)

const (
	// waveMessages is how many messages are sent together.
	waveMessages = 256
	// leastAlone and mostAlone bound how many messages in a row a writer stores, once it has met another, before it takes itself to be alone again.
	leastAlone, mostAlone = 16, 1 << 20
	// scanEvery is how many messages a writer that is not alone stores between two scans, which keeps short the scan of the next owner.
	scanEvery = 8192
)

// Stream is a user's stream on some of a sink's subjects.
type Stream interface {
	// Info is as of when the stream was found.
	Info() StreamInfo
	Takes(subject string) bool
	// LastOn returns the last sequence of each subject, or 0, as the leader has it.
	LastOn(ctx context.Context, subjects []string) ([]wire.Sequence, error)
	// Scan visits at least the messages on the sink's subjects after a sequence, up to the stream's last, which it returns.
	Scan(ctx context.Context, after wire.Sequence, visit func(Stored)) (wire.Sequence, error)
	// Store sends some messages together.
	Store(ctx context.Context, w Wave) []Outcome
}

// StreamInfo is a stream at some moment.
type StreamInfo struct {
	wire.SinkTarget
	// Renames is set if it stores messages under other subjects, which leaves only fences of the whole stream.
	Renames bool
	// Breaks is set if it can refuse all of a chain that follows a refused message. Otherwise one that comes too late takes a later place.
	Breaks bool
}

// Wave is messages with their fences.
type Wave struct {
	Messages []Message
	// After is the stream's last message, as far as is known.
	After wire.Sequence
	// LastOn has what must be the last sequence of each message's subject. If it is nil the messages
	// are a chain: the first must follow After, and each other the one before it.
	LastOn []wire.Sequence
}

// streamWriter stores each message once in a stream that others may write too.
//
// A fence is good if the writer knows all of the sink's messages that it covers. While the writer is alone, it sends
// chains. Among others no chain would get through, so it fences by subject, and has one message of each on its way.
type streamWriter struct {
	*owner
	stream Stream
	// The writer knows all of the sink's messages through scanned. stored has those past the sink's position, with their sequences.
	scanned wire.Sequence
	stored  map[wire.Stamp]wire.Sequence
	// last is the last sequence that it has heard of, and lastOn has good fences of some subjects.
	last   wire.Sequence
	lastOn map[string]wire.Sequence
	// alone counts the messages that it has stored with no other between them, and needs is how many make it send chains.
	alone, needs int
	unscanned    int
}

// target returns what the sink commits with a position.
func (w *streamWriter) target(position wire.Sequence) wire.SinkTarget {
	maps.DeleteFunc(w.stored, func(s wire.Stamp, _ wire.Sequence) bool { return s.Sequence <= position })
	target := w.stream.Info().SinkTarget
	target.Last = w.scanned
	for _, sequence := range w.stored {
		target.Last = min(target.Last, sequence-1)
	}
	return target
}

func (w *streamWriter) store(ctx context.Context, left []Message) error {
	w.lastOn = map[string]wire.Sequence{}
	w.hear(w.stream.Info().Last)
	for stalled := 0; len(left) > 0; {
		chain := w.alone >= w.needs || w.stream.Info().Renames
		taken := w.waveSize(left, chain)
		wave, err := w.fence(ctx, left[:taken], chain)
		if err != nil {
			return err
		}
		refused, err := w.send(ctx, wave)
		if err != nil {
			return err
		}
		left = left[taken-len(refused):]
		copy(left, refused)
		stalled++
		if len(refused) < taken {
			stalled = 0
		} else if stalled == maxRounds {
			return fmt.Errorf("the stream %s keeps refusing a row on %s, as when others write there with no pause", w.stream.Info().Stream, left[0].Subject)
		}
	}
	return nil
}

// hear takes a sequence that the stream has reached with no message of this writer's.
func (w *streamWriter) hear(last wire.Sequence) {
	if last > w.last {
		w.last, w.alone, w.needs = last, 0, max(w.needs, leastAlone)
	}
}

// waveSize returns how many messages can go together. Whichever of them are refused, a key's changes stay in order.
func (w *streamWriter) waveSize(messages []Message, chain bool) int {
	messages = messages[:min(len(messages), waveMessages)]
	if chain && w.stream.Info().Breaks {
		return len(messages)
	}
	keys, subjects := map[string]bool{}, map[string]bool{}
	for i := range messages {
		m := &messages[i]
		if keys[m.Change.Key] || subjects[m.Subject] || i > 0 && m.Piece.Number > 1 {
			return i
		}
		keys[m.Change.Key], subjects[m.Subject] = m.Change.Key != "", !chain
	}
	return len(messages)
}

// fence returns a wave of those messages that the stream lacks.
func (w *streamWriter) fence(ctx context.Context, messages []Message, chain bool) (wave Wave, err error) {
	mustScan := chain && w.scanned < w.last || w.unscanned >= scanEvery
	var unknown []string
	for i := range messages {
		if _, known := w.lastOn[messages[i].Subject]; !known && !chain {
			unknown = append(unknown, messages[i].Subject)
		}
	}
	if unknown != nil {
		found, err := w.stream.LastOn(ctx, unknown)
		if err != nil {
			return wave, err
		}
		for i, last := range found {
			w.lastOn[unknown[i]], mustScan = last, mustScan || last > w.scanned
		}
	}
	if mustScan {
		if err := w.scan(ctx); err != nil {
			return wave, err
		}
	}
	wave.After = w.last
	for _, m := range messages {
		if w.stored[m.Stamp] != 0 {
			continue
		}
		wave.Messages = append(wave.Messages, m)
		if !chain {
			wave.LastOn = append(wave.LastOn, w.lastOn[m.Subject])
		}
	}
	return wave, nil
}

func (w *streamWriter) scan(ctx context.Context) error {
	first := w.stamp(w.committed.Position+1, 0)
	last, err := w.stream.Scan(ctx, w.scanned, func(m Stored) {
		if covers(m.Stamp, first) {
			w.stored[m.Stamp] = m.Sequence
		}
	})
	if err != nil {
		return err
	}
	w.hear(last)
	w.scanned, w.last, w.unscanned = last, last, 0
	// Another owner may have come, and what it has stored may be gone again.
	return w.confirm(ctx)
}

// send returns the messages that are to be sent again.
func (w *streamWriter) send(ctx context.Context, wave Wave) (refused []Message, err error) {
	if len(wave.Messages) == 0 {
		return nil, nil
	}
	var leftOut, unsure bool
	for i, outcome := range w.stream.Store(ctx, wave) {
		m := &wave.Messages[i]
		switch {
		case errors.Is(outcome.Err, ErrFenced):
			refused = append(refused, *m)
		case errors.Is(outcome.Err, ErrTooLarge):
			info := w.stream.Info()
			w.leaveOut(1, "a row on %s has %d bytes, and the stream %s takes %d with the headers", m.Subject, len(m.Data), info.Stream, info.MessageBytes)
			leftOut = true
		case outcome.Err != nil:
			return nil, fmt.Errorf("cannot store a row on %s: %w", m.Subject, outcome.Err)
		case outcome.Sequence == 0:
			unsure = true
		default:
			w.noteStored(m.Subject, outcome.Sequence)
		}
	}
	if refused == nil && !unsure {
		return nil, nil
	}
	if wave.LastOn == nil && !leftOut {
		w.alone, w.needs = 0, min(max(4*w.needs, leastAlone), mostAlone)
	}
	clear(w.lastOn)
	return refused, w.scan(ctx)
}

func (w *streamWriter) noteStored(subject string, sequence wire.Sequence) {
	w.hear(sequence - 1)
	if sequence == w.scanned+1 {
		w.scanned++
	} else {
		w.unscanned++
	}
	w.last, w.lastOn[subject], w.alone = max(w.last, sequence), sequence, w.alone+1
}
