package sink_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/riffle/riffle/internal/sink"
	"github.com/riffle/riffle/internal/wire"
)

// stream takes the subjects of the groups 0 and 1.
type stream struct {
	*world
	messages []sink.Message
	// breaks is as in a StreamInfo. Only a stream without it knows a message's ID, and then for good.
	breaks bool
	// plain has what was published on the other subject.
	plain map[wire.Stamp]bool
}

func (s *stream) end() wire.Sequence { return wire.Sequence(len(s.messages)) }

func (s *stream) lastOn(subject string) wire.Sequence {
	for i, m := range slices.Backward(s.messages) {
		if m.Subject == subject {
			return wire.Sequence(i + 1)
		}
	}
	return 0
}

func (s *stream) store(w sink.Wave, i int) sink.Outcome {
	m := w.Messages[i]
	switch {
	case w.LastOn != nil && w.LastOn[i] != s.lastOn(m.Subject),
		w.LastOn == nil && w.After+wire.Sequence(i) != s.end(),
		w.LastOn == nil && s.breaks && i > 0 && s.messages[s.end()-1].Stamp != w.Messages[i-1].Stamp:
		return sink.Outcome{Err: sink.ErrFenced}
	case !s.breaks && slices.ContainsFunc(s.messages, func(other sink.Message) bool { return other.Stamp == m.Stamp }):
		return sink.Outcome{}
	}
	s.messages = append(s.messages, m)
	return sink.Outcome{Sequence: s.end()}
}

// streamOf is a stream as one owner has found it.
type streamOf struct {
	s     *stream
	p     *process
	found wire.Sequence
}

func (o streamOf) Streams(context.Context) ([]sink.Stream, error) {
	err := o.p.request()
	return []sink.Stream{streamOf{o.s, o.p, o.s.end()}}, err
}

func (o streamOf) Publish(_ context.Context, messages []sink.Message) error {
	if err := o.p.request(); err != nil {
		return err
	}
	for _, m := range messages {
		o.s.plain[m.Stamp] = true
	}
	return nil
}

func (o streamOf) Info() sink.StreamInfo {
	return sink.StreamInfo{SinkTarget: wire.SinkTarget{Stream: "s", Last: o.found}, Breaks: o.s.breaks}
}

func (streamOf) Takes(subject string) bool { return subject != "to.2" }

func (o streamOf) LastOn(_ context.Context, subjects []string) (last []wire.Sequence, _ error) {
	for _, subject := range subjects {
		if err := o.p.request(); err != nil {
			return nil, err
		}
		last = append(last, o.s.lastOn(subject))
	}
	return last, nil
}

func (o streamOf) Scan(_ context.Context, after wire.Sequence, visit func(sink.Stored)) (wire.Sequence, error) {
	if err := o.p.request(); err != nil {
		return 0, err
	}
	for i, m := range o.s.messages[after:] {
		visit(sink.Stored{Subject: m.Subject, Sequence: after + wire.Sequence(i) + 1, Stamp: m.Stamp})
	}
	return o.s.end(), nil
}

func (o streamOf) Store(_ context.Context, w sink.Wave) []sink.Outcome {
	return o.p.send(len(w.Messages), func(i int) sink.Outcome { return o.s.store(w, i) })
}

func TestAStreamStoresEachChangeOnceAndAKeysInOrder(t *testing.T) {
	template, err := wire.ParseSubjectTemplate("to.{group}")
	if err != nil {
		t.Fatal(err)
	}
	eachSeed(t, func(w *world) {
		s := &stream{world: w, breaks: !w.oneIn(3), plain: map[wire.Stamp]bool{}}
		othersEvery := []int{2, 30, 1000}[w.random.IntN(3)]
		w.run(wire.Sink{Subject: "to.{group}", PieceBytes: 1000}, func(t *sink.Task, p *process) error {
			return t.RunSubject(w.Context(), template, streamOf{s: s, p: p})
		}, func() {
			if w.oneIn(othersEvery) {
				s.messages = append(s.messages, sink.Message{Subject: fmt.Sprint("to.", w.random.IntN(4))})
			} else if len(w.queued) < 20 && w.oneIn(2) {
				w.update()
			}
		})
		stored, newest := map[wire.Sequence]int{}, map[string]uint64{}
		for _, m := range s.messages {
			stored[m.Stamp.Sequence]++
			if m.Change.Key != "" && m.Change.Update <= newest[m.Change.Key] {
				w.Fatalf("the key %s has update %d after %d", m.Change.Key, m.Change.Update, newest[m.Change.Key])
			}
			newest[m.Change.Key] = m.Change.Update
		}
		for stamp := range s.plain {
			stored[stamp.Sequence]++
		}
		for _, r := range w.results {
			if r.Kind == wire.ResultChange && stored[r.Sequence] != 1 {
				w.Fatalf("result %d is stored %d times", r.Sequence, stored[r.Sequence])
			}
		}
	})
}
