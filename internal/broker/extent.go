package broker

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// Extent is what a stream held at one moment.
type Extent struct {
	First, Last     wire.Sequence
	Messages, Bytes uint64
	// Holes counts the messages between the first and the last that are missing.
	Holes uint64
	// FirstStored and LastStored are 0 where the server does not know them.
	FirstStored, LastStored record.Instant
	Created                 time.Time
	// Now is that moment, by the server's clock.
	Now      record.Instant
	Settings Settings

	stream string
	// near is set if no leaf node or gateway lies between the connection and the stream.
	near bool
}

// Extent returns what a stream holds, as its leader knows it.
func (c *Conn) Extent(ctx context.Context, stream string) (Extent, error) {
	answer, err := c.call(ctx, "STREAM.INFO", stream, request{})
	if err != nil {
		return Extent{}, err
	}
	s, cluster := &answer.State, answer.Cluster
	return Extent{
		First: wire.Sequence(s.FirstSeq), Last: wire.Sequence(s.LastSeq), Messages: s.Msgs, Bytes: s.Bytes, Holes: uint64(s.NumDeleted),
		FirstStored: instantOf(s.FirstTime), LastStored: instantOf(s.LastTime), Created: answer.Created, Now: instantOf(answer.Now),
		Settings: Settings{&answer.Config}, stream: stream,
		near: cluster != nil && (cluster.Leader == c.nc.ConnectedServerName() || cluster.Name != "" && cluster.Name == c.nc.ConnectedClusterName()),
	}, nil
}

func instantOf(t time.Time) record.Instant {
	if t.Unix() <= 0 {
		return 0
	}
	return record.Instant(t.UnixNano())
}

// Mark returns that of the stream's last message.
func (e *Extent) Mark() wire.Mark {
	return wire.Mark{Sequence: e.Last, Stored: e.LastStored, Created: instantOf(e.Created)}
}

// endsAt reports whether the stream shows no sign of anything since a mark.
func (e *Extent) endsAt(mark wire.Mark) bool { return e.Mark() == mark }

// Extents shares the answers about some streams among the tasks that poll them. The zero Extents is ready.
type Extents struct {
	mu     sync.Mutex
	recent []recentExtent
}

type recentExtent struct {
	Extent
	asked time.Time
}

// Recent returns an extent that was asked for at most maxAge ago.
func (e *Extents) Recent(ctx context.Context, c *Conn, stream string, maxAge time.Duration) (Extent, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	isIt := func(r recentExtent) bool { return r.stream == stream }
	if i := slices.IndexFunc(e.recent, isIt); i >= 0 && time.Since(e.recent[i].asked) <= maxAge {
		return e.recent[i].Extent, nil
	}
	asked := time.Now()
	extent, err := c.Extent(ctx, stream)
	if err == nil {
		e.recent = append(slices.DeleteFunc(e.recent, isIt), recentExtent{extent, asked})
	}
	return extent, err
}

// leaderless reports whether a stream's info came from a replica, whose state may be old.
func leaderless(cluster *jetstream.ClusterInfo) bool { return cluster != nil && cluster.Leader == "" }
