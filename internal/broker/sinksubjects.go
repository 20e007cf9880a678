package broker

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/sink"
	"github.com/riffle/riffle/internal/wire"
)

// unackedWait is how long a stream with no acks may take to store what it has been sent.
const unackedWait = time.Second

// SinkSubjects is a sink.Subjects.
type SinkSubjects struct {
	conn   *Conn
	filter string
}

// SinkSubjects returns the subjects that a template gives.
func (c *Conn) SinkSubjects(template *wire.SubjectTemplate) SinkSubjects {
	return SinkSubjects{c, template.Filter()}
}

// Streams is that of sink.Subjects.
func (s SinkSubjects) Streams(ctx context.Context) (streams []sink.Stream, err error) {
	names, err := s.conn.StreamsOn(ctx, s.filter)
	if err != nil {
		return nil, fmt.Errorf("cannot find the streams on %s: %w", s.filter, Explain(err))
	}
	slices.Sort(names)
	for _, name := range names {
		extent, err := s.conn.Extent(ctx, name)
		if err != nil {
			return nil, err
		}
		if err := checkWritable(fmt.Sprintf("the stream %s, which takes %s,", name, s.filter), extent.Settings.config); err != nil {
			return nil, Unwritable(err)
		}
		streams = append(streams, &sinkStream{SinkSubjects: s, extent: extent})
	}
	return streams, nil
}

// Publish is that of sink.Subjects.
func (s SinkSubjects) Publish(ctx context.Context, messages []sink.Message) error {
	return s.conn.publishAll(ctx, s.filter, sinkMessages(messages))
}

func sinkMessages(messages []sink.Message) []*nats.Msg {
	all := make([]*nats.Msg, len(messages))
	for i := range messages {
		m, header := &messages[i], nats.Header{}
		set := func(name, value string) {
			if value != "" {
				header.Set(name, value)
			}
		}
		set(jetstream.MsgIDHeader, m.Stamp.String())
		set(wire.BatchHeader, string(m.Batch))
		if m.Change.Key != "" {
			m.Change.EachHeader(set)
		}
		if m.Piece.Of > 0 {
			set(wire.PieceHeader, m.Piece.String())
		}
		all[i] = &nats.Msg{Subject: m.Subject, Header: header, Data: m.Data}
	}
	return all
}

// sinkStream is a sink.Stream.
type sinkStream struct {
	SinkSubjects
	extent Extent
}

func (s *sinkStream) Info() sink.StreamInfo {
	config := s.extent.Settings.config
	// Each replica checks the last message's ID for itself, and one that has restarted may not know it.
	return sink.StreamInfo{SinkTarget: s.conn.sinkTarget(&s.extent), Renames: config.SubjectTransform != nil, Breaks: config.Replicas <= 1}
}

func (s *sinkStream) Takes(subject string) bool {
	return matches(s.extent.Settings.config.Subjects, subject)
}

func (s *sinkStream) LastOn(ctx context.Context, subjects []string) ([]wire.Sequence, error) {
	found, err := s.conn.lastOnEach(ctx, &s.extent, subjects)
	last := make([]wire.Sequence, len(found))
	for i, m := range found {
		if m != nil {
			last[i] = m.Sequence
		}
	}
	return last, err
}

func (s *sinkStream) Scan(ctx context.Context, after wire.Sequence, visit func(sink.Stored)) (wire.Sequence, error) {
	now, err := s.conn.Extent(ctx, s.extent.stream)
	if err != nil {
		return 0, err
	}
	if now.Last < after {
		return 0, diverged(now.stream, "it ends at message %d, and had %d", now.Last, after)
	}
	filter := s.filter
	if s.Info().Renames {
		filter = ">"
	}
	return now.Last, s.conn.scanHeads(ctx, &now, filter, after, func(m *Message) error {
		visit(sink.Stored{Subject: m.Subject, Sequence: m.Sequence, Stamp: wire.ParseStamp(headerOf(m, jetstream.MsgIDHeader))})
		return nil
	})
}

func (s *sinkStream) Store(ctx context.Context, w sink.Wave) []sink.Outcome {
	messages, breaks := sinkMessages(w.Messages), s.Info().Breaks
	for i, m := range messages {
		if w.LastOn != nil {
			m.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(uint64(w.LastOn[i]), 10))
			continue
		}
		m.Header.Set(jetstream.ExpectedLastSeqHeader, strconv.FormatUint(uint64(w.After)+uint64(i), 10))
		if breaks && i > 0 {
			m.Header.Set(jetstream.ExpectedLastMsgIDHeader, w.Messages[i-1].Stamp.String())
		}
	}
	if s.extent.Settings.config.NoAck {
		return s.storeUnacked(ctx, &w, messages)
	}
	return s.conn.storeAll(ctx, s.filter, messages)
}

// storeUnacked is for a stream with no acks, such as one that another job's deploy has made. It reads back what that has stored.
func (s *sinkStream) storeUnacked(ctx context.Context, w *sink.Wave, messages []*nats.Msg) []sink.Outcome {
	outcomes, awaited := make([]sink.Outcome, len(messages)), map[wire.Stamp]int{}
	var sent []*nats.Msg
	for i, m := range messages {
		outcomes[i].Err = sink.ErrFenced
		switch {
		case m.Size()-len(m.Subject) > s.Info().MessageBytes:
			outcomes[i].Err = sink.ErrTooLarge
		case len(sent) == i:
			sent, awaited[w.Messages[i].Stamp] = append(sent, m), i
		}
	}
	err := s.conn.publishAll(ctx, s.filter, sent)
	after, began := w.After, time.Now()
	for pause := time.Duration(0); err == nil && len(awaited) > 0 && time.Since(began) < unackedWait; pause = 2*pause + time.Millisecond {
		if err = Sleep(ctx, pause); err != nil {
			break
		}
		after, err = s.Scan(ctx, after, func(m sink.Stored) {
			if i, found := awaited[m.Stamp]; found {
				outcomes[i] = sink.Outcome{Sequence: m.Sequence}
				delete(awaited, m.Stamp)
			}
		})
	}
	for _, i := range awaited {
		if err != nil {
			outcomes[i].Err = err
		}
	}
	return outcomes
}
