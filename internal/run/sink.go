package run

import (
	"context"

	"github.com/riffle/riffle/internal/wire"
)

// resultsAhead is how many results may wait to be taken.
const resultsAhead = 4

// sink hands results on from a goroutine of its own, so that they are written while the publisher merges the next.
type sink struct {
	results chan wire.Result
	// buffers has the data of results that have been taken.
	buffers chan []byte
}

func newSink() *sink {
	return &sink{results: make(chan wire.Result, resultsAhead), buffers: make(chan []byte, resultsAhead+2)}
}

// push waits for room, and does not keep r.
func (s *sink) push(ctx context.Context, r *wire.Result) error {
	var buffer []byte
	select {
	case buffer = <-s.buffers:
	default:
	}
	buffer = append(buffer[:0], r.Data...)
	own := *r
	own.Data = buffer
	select {
	case s.results <- own:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// drain returns errDone once take has had the summary.
func (s *sink) drain(ctx context.Context, take func(*wire.Result) error) error {
	for {
		select {
		case r := <-s.results:
			if err := take(&r); err != nil {
				return err
			}
			if r.Kind == wire.ResultDone {
				return errDone
			}
			offer(s.buffers, r.Data)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
