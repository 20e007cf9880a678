package sink

import (
	"bytes"
	"context"
	"slices"

	"github.com/riffle/riffle/internal/changelog"
	"github.com/riffle/riffle/internal/wire"
)

// Subjects is those of one wire.SubjectTemplate, and the streams that take some of them.
type Subjects interface {
	Streams(ctx context.Context) ([]Stream, error)
	// Publish sends messages that no stream takes, and returns once the server has them.
	Publish(ctx context.Context, messages []Message) error
}

// Message is a row or a change on its user's subject.
type Message struct {
	Subject string
	Stamp   wire.Stamp
	// Change is zero for a row.
	Change wire.Change
	Batch  wire.BatchID
	Piece  wire.Fraction
	Data   []byte
}

// subjectOwner is one attempt at a sink with a subject.
type subjectOwner struct {
	*owner
	subjects Subjects
	template *wire.SubjectTemplate
	fields   *changelog.Fields
	messages []Message
	writers  []*streamWriter
}

// RunSubject publishes the results until there is an error. It returns nil when a sink that has ended is done.
func (t *Task) RunSubject(ctx context.Context, template *wire.SubjectTemplate, subjects Subjects) error {
	o, err := t.load(ctx)
	if o == nil {
		return err
	}
	s := &subjectOwner{owner: o, subjects: subjects, template: template, fields: changelog.NewFields(template.Fields)}
	if o.isNew {
		// All that the streams have so far is others'.
		streams, err := subjects.Streams(ctx)
		if err != nil {
			return err
		}
		for _, stream := range streams {
			o.next.Targets = append(o.next.Targets, stream.Info().SinkTarget)
		}
	}
	if err := o.commit(ctx); err != nil {
		return err
	}
	return o.follow(ctx, s)
}

func (s *subjectOwner) take(r *wire.Result) error {
	stamp := s.stamp(r.Sequence, 0)
	switch {
	case r.Kind == wire.ResultChange:
		s.add(&stamp, Message{Change: r.Change, Data: r.Data})
	case r.Kind == wire.ResultRows:
		for line := range bytes.Lines(r.Data) {
			s.add(&stamp, Message{Batch: r.Batch, Data: bytes.TrimSuffix(line, []byte("\n"))})
		}
	case r.Kind == wire.ResultSnapshot && r.StartsTable:
		update, rows, err := wire.DecodeSnapshotPart(r.Data)
		for i, row := range rows {
			s.add(&stamp, Message{Change: wire.Change{Key: row.Key, Update: update, Last: r.EndsSnapshot && i == len(rows)-1}, Data: row.Row})
		}
		return err
	}
	return nil
}

// add takes a message, in pieces if it is too large, and counts them in the stamp.
func (s *subjectOwner) add(stamp *wire.Stamp, m Message) {
	m.Subject, m.Change.Order = s.template.Fill(s.fields.Values(m.Data)), nil
	pieces := slices.Collect(slices.Chunk(m.Data, s.PieceBytes))
	for i, piece := range pieces {
		if len(pieces) > 1 {
			m.Piece = wire.Fraction{Number: i + 1, Of: len(pieces)}
		}
		m.Stamp, m.Data = *stamp, piece
		s.messages = append(s.messages, m)
		stamp.Number++
	}
}

func (s *subjectOwner) deliver(ctx context.Context) error {
	if len(s.messages) == 0 {
		return nil
	}
	if err := s.findStreams(ctx); err != nil {
		return err
	}
	var plain []Message
	stored := make([][]Message, len(s.writers))
	for _, m := range s.messages {
		if i := slices.IndexFunc(s.writers, func(w *streamWriter) bool { return w.stream.Takes(m.Subject) }); i >= 0 {
			stored[i] = append(stored[i], m)
		} else {
			plain = append(plain, m)
		}
	}
	s.messages, s.next.Targets = nil, nil
	for i, w := range s.writers {
		if err := w.store(ctx, stored[i]); err != nil {
			return err
		}
		s.next.Targets = append(s.next.Targets, w.target(s.next.Position))
	}
	if plain == nil {
		return nil
	}
	return s.subjects.Publish(ctx, plain)
}

// findStreams gives each stream that is there now a writer.
func (s *subjectOwner) findStreams(ctx context.Context) error {
	streams, err := s.subjects.Streams(ctx)
	if err != nil {
		return err
	}
	var writers []*streamWriter
	for _, stream := range streams {
		now := stream.Info()
		goesOn := func(was wire.SinkTarget) bool {
			return was.Stream == now.Stream && was.Created == now.Created && was.Last <= now.Last
		}
		// Any part of a stream that is new to the sink may have been stored by a publish that asked for no ack.
		w := &streamWriter{owner: s.owner, stored: map[wire.Stamp]wire.Sequence{}}
		if i := slices.IndexFunc(s.writers, func(w *streamWriter) bool { return goesOn(w.target(0)) }); i >= 0 {
			w = s.writers[i]
		} else if i := slices.IndexFunc(s.committed.Targets, goesOn); i >= 0 {
			w.scanned = s.committed.Targets[i].Last
			w.last = w.scanned
		}
		w.stream = stream
		writers = append(writers, w)
	}
	s.writers = writers
	return nil
}
