// Package replay reads what a job's streams and buckets hold now, as the messages of a batch.
//
// It stores nothing on the server, and leaves no consumer. Messages come in the order in which they
// were stored. If a stream drops any that were yet to be read, that is an error, never a short answer.
package replay

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/deploy"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// Options say what to read. With neither Last nor From, each input begins at its `start` if that is a time.
type Options struct {
	// Last is how far back to begin by the server's clock, and From when. A table is read whole.
	Last time.Duration
	From record.Instant
	// MemoryBytes is the run's budget.
	MemoryBytes int64
	// Note hears what a user should know of the reading.
	Note func(string)
}

// cursor gives the messages of one input in one stream. next returns nil at their end.
type cursor interface {
	next(ctx context.Context) (*task.Message, error)
	close()
}

// Reader merges the messages of all inputs.
type Reader struct {
	cursors []cursor
	// heads has the next message of each cursor, or nil if that has yet to be asked.
	heads []*task.Message
}

// Reads reports whether an input names anything on a server.
func Reads(in *dataflow.Input) bool { return in.Live.Subjects != nil || in.Live.Stream != "" }

// Open fixes how far each stream is read. The caller closes the reader, also after an error.
func Open(ctx context.Context, conn *broker.Conn, graph *dataflow.Graph, o Options) (*Reader, error) {
	r := new(Reader)
	tables, err := deploy.TableInputs(ctx, conn, graph)
	for i := 0; i < len(graph.Inputs) && err == nil; i++ {
		switch in := graph.Inputs[i]; {
		case in.Live.Bucket != "":
			err = r.add(readBucket(ctx, conn, in, o.MemoryBytes))
		case slices.Contains(tables, i):
			err = r.add(readTable(ctx, conn, in, o.MemoryBytes))
		default:
			err = r.addStreams(ctx, conn, in, &o)
		}
	}
	return r, err
}

func (r *Reader) add(c cursor, err error) error {
	if err == nil {
		r.cursors, r.heads = append(r.cursors, c), append(r.heads, nil)
	}
	return err
}

func (r *Reader) addStreams(ctx context.Context, conn *broker.Conn, in *dataflow.Input, o *Options) error {
	// What a stream has dropped before now is not asked for.
	whole := in.Live
	whole.StartNew, whole.StartAt, whole.SkipsGaps = false, 0, true
	sources, err := deploy.SubjectSources(ctx, conn, &whole, func(_ context.Context, subject string) (string, error) {
		return "", broker.Unfit("no stream holds %s, so there is nothing to read; `riffle deploy` and `riffle serve` create one, which keeps what is published from then on", subject)
	})
	for len(sources) > 0 && err == nil {
		stream := sources[0].Stream
		own := slices.DeleteFunc(slices.Clone(sources), func(s wire.Source) bool { return s.Stream != stream })
		sources = slices.DeleteFunc(sources, func(s wire.Source) bool { return s.Stream == stream })
		err = r.add(openStream(ctx, conn, in, own, o))
	}
	return err
}

// Next returns the next message, or io.EOF.
func (r *Reader) Next(ctx context.Context) (_ *task.Message, err error) {
	first := -1
	for i := 0; i < len(r.cursors); {
		if r.heads[i] == nil {
			if r.heads[i], err = r.cursors[i].next(ctx); err != nil {
				return nil, err
			}
		}
		if r.heads[i] == nil {
			r.cursors[i].close()
			r.cursors, r.heads = slices.Delete(r.cursors, i, i+1), slices.Delete(r.heads, i, i+1)
			continue
		}
		if first < 0 || r.heads[i].Original.Stored < r.heads[first].Original.Stored {
			first = i
		}
		i++
	}
	if first < 0 {
		return nil, io.EOF
	}
	m := r.heads[first]
	r.heads[first] = nil
	return m, nil
}

// Close deletes the reader's consumers.
func (r *Reader) Close() {
	for _, c := range r.cursors {
		c.close()
	}
	r.cursors = nil
}
