package broker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/riffle/riffle/internal/wire"
)

func (s Store) parseResult(m *Message) (r *wire.Result, err error) {
	header := nats.Header(m.Header)
	r = &wire.Result{Sequence: m.Sequence, Batch: wire.BatchID(header.Get(wire.BatchHeader)), Data: m.Data}
	switch tokens := strings.Split(strings.TrimPrefix(m.Subject, s.Public("")), "."); tokens[0] {
	case "rejects":
		r.Kind = wire.ResultReject
	case "done", "snapshot":
		var first uint64
		first, err = strconv.ParseUint(header.Get(wire.FirstHeader), 10, 64)
		r.Kind, r.First = wire.ResultDone, wire.Sequence(first)
		if tokens[0] == "snapshot" {
			r.Kind, r.EndsSnapshot = wire.ResultSnapshot, strings.HasSuffix(m.Subject, snapshotEndTokens)
			r.StartsTable = header.Get(wire.NewTableHeader) != ""
		}
	default:
		first, _ := strconv.ParseUint(header.Get(wire.FirstHeader), 10, 64) // only an aborted batch's rows have one
		r.First = wire.Sequence(first)
		var isChange bool
		if r.Change, isChange, err = wire.ParseChange(header); isChange {
			r.Kind = wire.ResultChange
		} else {
			r.Starts, r.Ends = header[wire.StartHeader] != nil, header[wire.LastHeader] != nil
		}
		if err == nil {
			r.Output, err = wire.Unescape(tokens[len(tokens)-1])
		}
	}
	if piece := header.Get(wire.PieceHeader); piece != "" && err == nil {
		r.Piece, err = wire.ParseFraction(piece, math.MaxInt32)
	}
	if err != nil {
		return nil, fmt.Errorf("message %d of %s: %w", m.Sequence, s.ResultsStream(), err)
	}
	return r, nil
}

// ResultReader reads results whole, however many pieces they came in.
type ResultReader struct {
	store  Store
	reader *Reader
	// Extent is what the stream held when reading began.
	Extent Extent
	// Pending is how many messages were left after the last.
	Pending uint64
	// Messages counts those read so far.
	Messages uint64
	// Before is the result before the last, or where reading began. For a reader of all subjects,
	// AfterGap says that results between those two were deleted, other than an aborted batch's.
	Before   wire.Sequence
	AfterGap bool

	// last is the last result, and counted was Messages then.
	last    wire.Sequence
	counted uint64
	// joined has the first pieces of a result, and pieces counts them.
	joined []byte
	pieces int
}

// ReadResults returns a reader of the messages after a sequence whose subjects end in the given tokens.
func (s Store) ReadResults(ctx context.Context, tokens string, after wire.Sequence) (*ResultReader, error) {
	extent, err := s.Extent(ctx, s.ResultsStream())
	if err != nil {
		return nil, err
	}
	// Results that the server has lost are stored again, the same at the same sequences.
	reader, err := startReader(ctx, &pump{conn: s.Conn, stream: s.ResultsStream(), filter: []string{s.Public(tokens)}, position: after})
	return &ResultReader{store: s, reader: reader, Extent: extent, last: after}, err
}

// checkJob keeps a reader from going on in the stream of a later job of the same name.
func (r *ResultReader) checkJob(ctx context.Context) error {
	for {
		_, err := r.store.Refresh(ctx)
		if err == nil || errors.Is(err, ErrNoJob) || r.store.endsReading(err) {
			return err
		}
		if err := Sleep(ctx, retryWait); err != nil {
			return err
		}
	}
}

// Drained reports whether there is nothing to read for now.
func (r *ResultReader) Drained(ctx context.Context) (bool, error) {
	_, drained, err := r.reader.Check(ctx)
	return drained, err
}

// Next is as Reader.Next. It skips a result whose first pieces have expired.
func (r *ResultReader) Next(ctx context.Context) (*wire.Result, error) {
	for {
		if result, err := r.next(ctx); result != nil || err != nil || r.pieces == 0 {
			return result, err
		}
	}
}

// next is Next, but does not wait for the rest of a result that has begun.
func (r *ResultReader) next(ctx context.Context) (*wire.Result, error) {
	result, err := r.join(ctx)
	if result != nil {
		r.AfterGap = result.Sequence != r.last+wire.Sequence(r.Messages-r.counted) && !result.ClearsAfter(r.last)
		r.Before, r.last, r.counted = r.last, result.Sequence, r.Messages
	}
	return result, err
}

func (r *ResultReader) join(ctx context.Context) (*wire.Result, error) {
	for {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		m, err := r.reader.Poll()
		if m == nil && err == nil {
			m, err = r.reader.Next(ctx)
		}
		if m == nil {
			return nil, err
		}
		if m.anew {
			if err := r.checkJob(ctx); err != nil {
				return nil, err
			}
		}
		r.Pending, r.Messages = m.Pending, r.Messages+1
		result, err := r.store.parseResult(m)
		switch {
		case err != nil || result.Piece.Of == 0:
			r.joined, r.pieces = nil, 0
			return result, err
		case result.Piece.Number == 1:
			r.joined, r.pieces = result.Data, 1
		case result.Piece.Number == r.pieces+1:
			r.joined, r.pieces = append(r.joined, result.Data...), r.pieces+1
		}
		if r.pieces == result.Piece.Of {
			result.Data, result.Piece = r.joined, wire.Fraction{}
			r.joined, r.pieces = nil, 0
			return result, nil
		}
	}
}

// Close stops the reader.
func (r *ResultReader) Close() { r.reader.Close() }

// Summary returns the last message of a batch's summary, or nil if the batch has not ended.
func (s Store) Summary(ctx context.Context, batch wire.BatchID) (*wire.Result, error) {
	m, err := s.askLeader(ctx, s.ResultsStream(), request{LastOn: s.Public("done." + string(batch))})
	if m == nil {
		return nil, err
	}
	return s.parseResult(m)
}

// VerifyResult makes sure that r is what the stream has at its sequence, unless that has expired.
func (s Store) VerifyResult(ctx context.Context, r *wire.Result) error {
	fetch, err := s.fetcher(ctx, s.ResultsStream())
	if err != nil {
		return err
	}
	m, err := fetch(request{Sequence: r.Sequence})
	if m != nil && (m.Subject != s.Public(resultTokens(r)) || !bytes.Equal(m.Data, r.Data)) {
		return diverged(s.LogStream(), "it no longer leads to message %d of the results", r.Sequence)
	}
	return err
}

// Stopped returns an error if the job has been removed or has stopped.
func (s Store) Stopped(ctx context.Context) error {
	now, err := s.Refresh(ctx)
	switch {
	case errors.Is(err, ErrNoJob):
		return err
	case err == nil && now.Failure != "":
		return fmt.Errorf("the job has stopped: %s", now.Failure)
	}
	return nil
}
