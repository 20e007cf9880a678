package broker

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/tidwall/btree"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// ledgerMessageBytes is about what a ledger takes for each message, besides its key.
const ledgerMessageBytes = 160

// bucketLedger has the messages that a bucket's stream should hold, markers and history included. It
// drops them by the stream's own rules, so a count that differs from the stream's shows any other loss.
type bucketLedger struct {
	to KeyValues
	// history is how many messages the stream keeps of each key, if it is above 0.
	history int64
	// byKey has each key's messages, oldest first.
	byKey    map[string][]wire.Sequence
	messages btree.Map[wire.Sequence, ledgerMessage]
	// expiring has the messages that have a time to live of their own.
	expiring btree.Map[record.Instant, wire.Sequence]
	bytes    int64
}

type ledgerMessage struct {
	key string
	// expires is its place in expiring, or 0.
	expires record.Instant
}

func (l *bucketLedger) apply(m *Message) error {
	// A mirror's subjects have the name of its origin.
	_, key, _ := strings.Cut(strings.TrimPrefix(m.Subject, "$KV."), ".")
	key = strings.Clone(key)
	header, keep := nats.Header(m.Header), l.history
	if header.Get(jetstream.MsgRollup) != "" {
		keep = 1
	}
	l.add(m.Sequence, ledgerMessage{key: key, expires: l.expiry(m)})
	for keep > 0 && int64(len(l.byKey[key])) > keep {
		l.drop(l.byKey[key][0])
	}
	if operation := header.Get("KV-Operation"); operation == "DEL" || operation == "PURGE" || header.Get(jetstream.MarkerReasonHeader) != "" {
		l.to.Delete(key)
	} else {
		l.to.Put(key, m)
	}
	return l.to.Fits(l.bytes)
}

// expiry returns a time that no other message has, or 0 for a message with no time to live.
func (l *bucketLedger) expiry(m *Message) record.Instant {
	text := nats.Header(m.Header).Get(jetstream.MsgTTLHeader)
	if text == "" {
		return 0
	}
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	ttl, _ := time.ParseDuration(text) // "never" is none
	expires := m.Stored + record.Instant(ttl)
	if expires <= m.Stored {
		return 0
	}
	for _, taken := l.expiring.Get(expires); taken; _, taken = l.expiring.Get(expires) {
		expires++
	}
	return expires
}

func (l *bucketLedger) add(sequence wire.Sequence, m ledgerMessage) {
	l.messages.Load(sequence, m)
	l.byKey[m.key] = append(l.byKey[m.key], sequence)
	if m.expires != 0 {
		l.expiring.Set(m.expires, sequence)
	}
	l.bytes += int64(ledgerMessageBytes + len(m.key))
}

// drop forgets a message. If that was its key's newest, the key goes from the copy.
func (l *bucketLedger) drop(sequence wire.Sequence) {
	m, _ := l.messages.Delete(sequence)
	l.expiring.Delete(m.expires)
	l.bytes -= int64(ledgerMessageBytes + len(m.key))
	own := l.byKey[m.key]
	if own[len(own)-1] == sequence {
		l.to.Delete(m.key)
	}
	if len(own) == 1 {
		delete(l.byKey, m.key)
	} else {
		l.byKey[m.key] = slices.DeleteFunc(own, func(s wire.Sequence) bool { return s == sequence })
	}
}

// dropVanished takes an extent that ends at the last message applied, and drops what has gone with no marker.
func (l *bucketLedger) dropVanished(extent *Extent) error {
	for oldest, _, has := l.messages.Min(); has && (oldest < extent.First || extent.Messages == 0); oldest, _, has = l.messages.Min() {
		l.drop(oldest)
	}
	for expires, sequence, has := l.expiring.Min(); has && expires <= extent.Now; expires, sequence, has = l.expiring.Min() {
		l.drop(sequence)
	}
	if uint64(l.messages.Len()) > extent.Messages {
		return ErrWatchAnew
	}
	return nil
}
