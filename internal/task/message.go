package task

import (
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// Message is one message of a lane.
type Message struct {
	Sequence wire.Sequence
	// Stored is when the server stored it.
	Stored  record.Instant
	Subject string
	// Headers are all that it came with, and Header is what those say to the job.
	Headers map[string][]string
	Header  wire.Header
	// Invalid is what is wrong with its headers, if anything.
	Invalid error
	Marker  bool
	// Foreign is set for a message from a user's stream.
	Foreign bool
	Data    []byte
	// Chunk, if it is set, stands in for Data.
	Chunk *format.Chunk
	// Original is set for a message from a user's stream that a batch on this machine reads.
	Original *Original
}

// Original is what a message was in its stream.
type Original struct {
	Sequence wire.Sequence
	Stored   record.Instant
	Tokens   wire.TokenFields
}

// Relayed returns a message of a user's stream for one of the inputs of such a batch.
func Relayed(input, subject string, headers map[string][]string, data []byte, original *Original) *Message {
	m := &Message{Subject: subject, Headers: headers, Data: data, Original: original}
	m.Header, m.Invalid = wire.ParseForeignHeader(headers)
	// Such a batch is given a table's rows, and not its changes.
	m.Header.Input, m.Header.Table = input, nil
	return m
}

// sequenceInStream returns that by which a user finds the message.
func (m *Message) sequenceInStream() wire.Sequence {
	if m.Original != nil {
		return m.Original.Sequence
	}
	return m.Sequence
}

// storedAt knows no time for a message that was sent as part of a batch, whose results must not depend on when that was.
func (m *Message) storedAt(live bool) (_ record.Instant, isKnown bool) {
	switch {
	case m.Original != nil:
		return m.Original.Stored, true
	case live:
		return m.Stored, true
	}
	return 0, false
}

// tokensOf returns the fields that the subject of a message gives.
func (l *Lane) tokensOf(m *Message) wire.TokenFields {
	switch {
	case m.Original != nil:
		return m.Original.Tokens
	case m.Foreign:
		return l.sourceOf().Tokens
	}
	return nil
}

// resetWithTokens starts a decoder on a chunk, and adds the fields of a subject to its records.
func resetWithTokens(decoder *format.Decoder, chunk *format.Chunk, fields wire.TokenFields, subject string) {
	decoder.ResetGiven(*chunk, fields)
	for _, name := range fields {
		var token string
		token, subject, _ = strings.Cut(subject, ".")
		if name != "" {
			decoder.Give(name, token)
		}
	}
}
