package broker

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

// resultsConfig keeps the writer off the public subjects, where plain subscribers would also see
// the publishes that the fence refuses.
//
// The transform is the same for all deployments of a job. A replica that catches up applies the one
// that it has by then, also to the results from before a replace.
func (s Store) resultsConfig(keep time.Duration) jetstream.StreamConfig {
	if s.TrimsResults() {
		keep = 0
	}
	everyDeployment := wire.Deployment{ID: "*"}
	return jetstream.StreamConfig{Name: s.ResultsStream(), Subjects: []string{s.Private("out.>")}, MaxAge: keep,
		SubjectTransform: &jetstream.SubjectTransformConfig{Source: everyDeployment.Private("out.>"), Destination: s.Public(">")},
		RePublish:        &jetstream.RePublish{Source: s.Public(">"), Destination: s.Public(">")}}
}

// Bounds on a group of results that share one ack, and on how many groups are in flight.
const (
	groupMessages  = 256
	groupBytes     = 512 << 10
	groupsInFlight = 16
)

// ResultWriter stores message n of a job's results at sequence n, and so each of them once.
// The ack of a message thus covers all before it, and most ask for none. Each of a batch's does,
// since an AbortingWriter may store another in its place.
type ResultWriter struct {
	store Store
	out   pipeline
	// last is the stream's last message, or the last that is on its way there.
	last wire.Sequence
	// held is the last message written, which Send publishes with a request for an ack.
	held *nats.Msg
	// spare is a message that has been sent, and that the next may use again.
	spare *nats.Msg
	// subject is that of the last message's destination.
	destination destination
	subject     string
	// unacked and unackedBytes are of the messages since the last that asked for an ack.
	unacked, unackedBytes int
}

// OpenResults returns a writer that skips what the stream has already.
func (s Store) OpenResults(ctx context.Context) (*ResultWriter, error) {
	extent, err := s.Extent(ctx, s.ResultsStream())
	// A refusal within a group shows only as a broken fence. The next writer starts with that message, and hears the cause.
	return &ResultWriter{store: s, out: pipeline{conn: s.Conn}, last: extent.Last, unacked: groupMessages}, err
}

// Last returns the number of the last message that the stream has or is being sent.
func (w *ResultWriter) Last() wire.Sequence { return w.last }

// Write publishes r, at the latest when Send or Flush is called. It does not keep r.
func (w *ResultWriter) Write(ctx context.Context, r *wire.Result) error {
	if r.Sequence <= w.last {
		return nil
	}
	m := w.message(r)
	w.setHeaders(m.Header, r)
	err := w.sendHeld(ctx, false)
	w.last, w.held = r.Sequence, m
	return w.storingError(err)
}

// message returns one with r's subject and data. Live rows and changes take turns in two of them.
func (w *ResultWriter) message(r *wire.Result) *nats.Msg {
	m := w.spare
	if m == nil {
		m = &nats.Msg{Header: nats.Header{}}
	}
	if to := (destination{r.Kind, r.Batch, r.Output, endsSnapshot(r)}); to != w.destination || w.subject == "" {
		w.destination, w.subject = to, w.store.Private("out."+resultTokens(r))
	}
	w.spare, m.Subject, m.Data = nil, w.subject, append(m.Data[:0], r.Data...)
	return m
}

// setHeaders takes those of an earlier message, and keeps their room where it can.
func (w *ResultWriter) setHeaders(header nats.Header, r *wire.Result) {
	set := func(name, value string) {
		switch values := header[name]; {
		case value == "":
			delete(header, name)
		case values != nil:
			values[0] = value
		default:
			header[name] = []string{value}
		}
	}
	flag := func(name string, on bool) {
		if on {
			set(name, "true")
		} else {
			delete(header, name)
		}
	}
	var piece, first, committed string
	if r.Piece.Of > 0 {
		piece = r.Piece.String()
	}
	if r.First > 0 {
		first = strconv.FormatUint(uint64(r.First), 10)
	}
	if r.Committed != 0 {
		committed = strconv.FormatInt(int64(r.Committed), 10)
	}

	if r.Kind == wire.ResultChange {
		r.Change.EachHeader(set)
	} else if header[wire.OpHeader] != nil {
		clear(header)
	}
	set(jetstream.ExpectedLastSeqHeader, strconv.FormatUint(uint64(r.Sequence-1), 10))
	set(wire.BatchHeader, string(r.Batch))
	set(wire.PieceHeader, piece)
	set(wire.FirstHeader, first)
	set(wire.CommitHeader, committed)
	flag(wire.NewTableHeader, r.StartsTable)
	flag(wire.StartHeader, r.Starts)
	flag(wire.LastHeader, r.Ends || r.Change.Last)
}

// destination is what a result's subject is made of.
type destination struct {
	kind         wire.ResultKind
	batch        wire.BatchID
	output       string
	endsSnapshot bool
}

func (w *ResultWriter) sendHeld(ctx context.Context, endsGroup bool) error {
	m := w.held
	if m == nil {
		return nil
	}
	w.held, w.unacked, w.unackedBytes = nil, w.unacked+1, w.unackedBytes+len(m.Data)
	ofBatch := m.Header.Get(wire.BatchHeader) != ""
	if !endsGroup && !ofBatch && w.unacked < groupMessages && w.unackedBytes < groupBytes {
		w.spare = m
		return w.store.nc.PublishMsg(m)
	}
	w.unacked, w.unackedBytes = 0, 0
	for !ofBatch && len(w.out.pending) >= groupsInFlight {
		if err := w.out.settleFirst(ctx); err != nil {
			return err
		}
	}
	return w.out.publish(ctx, m, nil)
}

// Send publishes all that was written, and does not wait until it is stored.
func (w *ResultWriter) Send(ctx context.Context) error { return w.storingError(w.sendHeld(ctx, true)) }

// Flush waits until all that was written is stored.
func (w *ResultWriter) Flush(ctx context.Context) error {
	if err := w.Send(ctx); err != nil {
		return err
	}
	return w.storingError(w.out.flush(ctx))
}

func (w *ResultWriter) storingError(err error) error {
	if IsStreamFull(err) && w.store.TrimsResults() {
		return fmt.Errorf("the results have filled their stream; give it more with `nats stream edit %s --max-bytes SIZE`, "+
			"and the job a shorter `output: {keep: ...}`: %w", w.store.ResultsStream(), err)
	}
	if IsStreamFull(err) {
		return fmt.Errorf("the results have filled their stream; give it more with `nats stream edit %[1]s --max-bytes SIZE`, "+
			"or delete those that have been read with `nats stream purge %[1]s --seq FIRST_TO_KEEP`: %[2]w", w.store.ResultsStream(), err)
	}
	if err != nil {
		return fmt.Errorf("cannot store a result: %w", err)
	}
	return nil
}

// The last message of a snapshot has a subject of its own, so that one request finds it.
const (
	snapshotPartTokens = "snapshot.part"
	snapshotEndTokens  = "snapshot.end"
)

func endsSnapshot(r *wire.Result) bool { return r.EndsSnapshot && r.Piece.Number == r.Piece.Of }

func resultTokens(r *wire.Result) string {
	switch {
	case r.Kind == wire.ResultSnapshot && endsSnapshot(r):
		return snapshotEndTokens
	case r.Kind == wire.ResultSnapshot:
		return snapshotPartTokens
	case r.Kind == wire.ResultReject:
		return "rejects"
	case r.Kind == wire.ResultDone:
		return "done." + string(r.Batch)
	case r.Batch != "":
		return "batch." + string(r.Batch) + "." + wire.Escape(r.Output)
	}
	return "results." + wire.Escape(r.Output)
}
