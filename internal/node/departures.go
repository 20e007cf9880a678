package node

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// A node that is stopped leaves a note in place of its lease, and the lapsed lease of any other stands for one.
// The server forgets both after a minute, so the nodes that are left store them again.
const (
	// rememberedFor and mostRemembered bound how long, and for how many nodes, they do.
	rememberedFor  = 15 * time.Minute
	mostRemembered = 8
)

// Roll is the nodes that run, and those that have lately gone.
type Roll struct {
	// Leases are those that have not lapsed, by node.
	Leases map[string]*wire.Lease
	// Gone has the latest first.
	Gone []Gone
}

// Gone is a node that has gone.
type Gone struct {
	Node string
	wire.Departure
	// Reading is as in its last lease.
	Reading map[string][]wire.Reading
}

// ReadRoll returns the roll as of now. One of the job's streams tells the server's time.
func ReadRoll(ctx context.Context, store broker.Store) (Roll, error) {
	extent, err := store.Extent(ctx, store.LogStream())
	if err != nil {
		return Roll{}, err
	}
	stored, err := store.Nodes(ctx)
	// A lease that is renewed meanwhile comes twice.
	last := map[string]*broker.Message{}
	for _, m := range stored {
		last[m.Subject] = m
	}
	roll := Roll{Leases: map[string]*wire.Lease{}}
	for node, m := range last {
		switch lease, unreadable := wire.Decode[wire.Lease](m.Data); {
		case unreadable != nil:
		case isInForce(lease, m, extent.Now):
			roll.Leases[node] = lease
		default:
			roll.Gone = append(roll.Gone, goneOf(node, heardLease{lease, m}))
		}
	}
	slices.SortFunc(roll.Gone, latestFirst)
	return roll, err
}

func isInForce(lease *wire.Lease, m *broker.Message, now record.Instant) bool {
	return lease.Gone == nil && time.Duration(now-m.Stored) <= LeaseFor
}

// goneOf takes a lease that is not in force.
func goneOf(node string, last heardLease) Gone {
	gone := Gone{Node: node, Departure: *cmp.Or(last.Gone, &wire.Departure{Jobs: last.Jobs}), Reading: last.Reading}
	gone.At = cmp.Or(gone.At, last.message.Stored)
	return gone
}

func latestFirst(a, b Gone) int { return cmp.Or(cmp.Compare(b.At, a.At), cmp.Compare(a.Node, b.Node)) }

// remembered is a node that has gone, with its last message.
type remembered struct {
	Gone
	message *broker.Message
}

// noteGone takes a lease that is not in force, or the deletion of one.
func (m *member) noteGone(node string, last heardLease) {
	if last.Lease == nil {
		return
	}
	gone := goneOf(node, last)
	if slices.ContainsFunc(slices.Collect(maps.Values(gone.Jobs)), func(tasks []wire.Task) bool { return len(tasks) > 0 }) {
		m.gone[node] = remembered{gone, last.message}
	}
	if len(m.gone) > mostRemembered {
		delete(m.gone, slices.MaxFunc(slices.Collect(maps.Values(m.gone)), func(a, b remembered) int { return latestFirst(a.Gone, b.Gone) }).Node)
	}
}

// rememberGone stores one note again that the server is going to forget. Whichever node does so first, all then hear of it.
func (m *member) rememberGone(ctx context.Context) {
	for node, gone := range m.gone {
		if time.Duration(m.now-gone.message.Stored) < broker.LeaseAge/2 {
			continue
		}
		delete(m.gone, node)
		if time.Duration(m.now-gone.At) < rememberedFor {
			ctx, cancel := context.WithTimeout(ctx, renewEvery)
			// The fence keeps the lease of a node that has come back. After any other failure the note is forgotten early.
			_ = m.nodes.Replace(ctx, gone.message, wire.Encode(&wire.Lease{Reading: gone.Reading, Gone: &gone.Departure}))
			cancel()
			return
		}
	}
}
