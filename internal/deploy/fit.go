package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/jobstore"
	"github.com/riffle/riffle/internal/wire"
)

// A job takes a share of the room that is left, so that there is always some for the next.
const (
	inputShare = 8
	// streamShare is for each of the large streams, where all need a max_bytes.
	streamShare    = 32
	maxStreamBytes = 4 << 30
	// leastInputBytes holds a few chunks for each lane.
	leastInputBytes = 4 << 20
)

func inBytes(n int64) string { return humanize.IBytes(uint64(n)) }

// fit gives the candidate its replicas and sizes, or says which limit it would pass. It leaves nothing on the server.
func (c *candidate) fit(ctx context.Context) error {
	if err := c.countShared(ctx); err != nil {
		return err
	}
	if err := c.ClearProbes(ctx); err != nil {
		return err
	}
	err := c.WithReplicas(ctx, c.job.Graph.Replicas, func(a *broker.AccountLimits) error {
		c.account, c.Replicas, c.FrameStreams = a, a.Replicas, min(a.Replicas, broker.UsualReplicas)
		if a.NeedsMaxBytes || a.MaxStreams > 0 {
			// Streams are scarce, or one stream's room would be of no use to another.
			c.FrameStreams = 1
		}
		err := c.reserve(ctx)
		if errors.Is(err, broker.ErrDoesNotFit) || broker.CannotReserve(err) {
			// A server looks at the room first, which may lack only for replicas that it does not have.
			if least := c.CreateProbe(ctx, min(c.StreamBytes, 1)); broker.LacksServers(least) {
				return least
			}
			return errors.Join(err, c.DeleteProbe(ctx))
		}
		return err
	})
	if err == nil {
		err = cmp.Or(c.checkStreams(), c.checkConsumers(ctx))
	}
	if c.account == nil {
		return err
	}
	return errors.Join(c.explain(err), c.DeleteProbe(ctx))
}

// countShared finds which of the things that jobs share are not there yet, and how many nodes are.
func (c *candidate) countShared(ctx context.Context) (err error) {
	if c.newBuckets, err = c.MissingBuckets(ctx); err != nil {
		return err
	}
	if bucket := c.job.Graph.Output.KV; bucket != "" {
		if err := c.SinkBucket(bucket).Find(ctx); errors.Is(err, broker.ErrNoBucket) {
			c.newOutputs = 1
		} else if err != nil {
			return err
		}
	}
	for _, in := range c.job.Graph.Inputs {
		for _, subject := range in.Live.Subjects {
			holders, err := c.StreamsOn(ctx, subject)
			if err != nil {
				return err
			}
			if in.Live.Stream == "" && holders == nil {
				c.newShared++
			}
			c.sourceLanes++
		}
		if in.Live.Stream != "" && in.Live.Subjects == nil {
			c.sourceLanes++
		}
	}
	const leastNodes, renewedWithin = 2, 3 * time.Second
	leases, err := c.Leases(ctx)
	recent := slices.DeleteFunc(slices.Clone(leases), func(m *broker.Message) bool {
		return time.Duration(leases[len(leases)-1].Stored-m.Stored) > renewedWithin
	})
	c.nodes = max(len(recent), leastNodes)
	return err
}

// size sets the streams' limits, given the room that is left.
func (c *candidate) size(room int64) {
	const unit = 1 << 20
	least := max(leastInputBytes, 2*int64(c.MaxPayload()))
	share := func(of, least, most int64) int64 { return c.account.Capped(max(min(room/of/unit*unit, most), least)) }
	input := share(inputShare, least, wire.DefaultInputBytes)
	if c.account.NeedsMaxBytes {
		c.StreamBytes = share(streamShare, 2*least, maxStreamBytes)
		input = min(input, max(c.StreamBytes/2, least))
	}
	if c.replaces == nil {
		c.InputBytes = input
	}
}

// sharedBytes returns the max_bytes of each stream that the candidate creates on users' subjects, or 0.
func (c *candidate) sharedBytes() int64 {
	return min(max(c.StreamBytes/int64(max(c.newShared, 1)), leastInputBytes), c.StreamBytes)
}

// neededBytes returns how much the candidate sets aside on each server.
func (c *candidate) neededBytes() int64 {
	demand := c.Demand()
	if c.replaces != nil && c.replaces.Replicas >= c.Replicas {
		demand = c.OwnDemand()
	}
	return demand.Bytes + int64(c.newShared)*c.sharedBytes() + int64(c.newOutputs)*c.StreamBytes + int64(c.newBuckets)*c.account.BucketBytes()
}

// reserve sizes the candidate by the room that is left, and creates the probe stream. No user can read
// a server's own limit, so where the account has none, the room is what the probe can set aside.
func (c *candidate) reserve(ctx context.Context) error {
	a := c.account
	if most := a.MaxStreamBytes; most > 0 && most < leastInputBytes {
		return broker.DoesNotFit("the account's disk_max_stream_bytes is %s, and the job needs %s", inBytes(most), inBytes(leastInputBytes))
	}
	var plenty int64
	if a.NeedsMaxBytes {
		plenty = streamShare * maxStreamBytes
	} else if c.replaces == nil {
		plenty = inputShare * wire.DefaultInputBytes
	}
	for room, known := min(a.Room(), plenty), a.LimitsStorage(); ; room, known = room/2, false {
		c.size(room)
		asked := c.neededBytes()
		if a.Refuses(asked) {
			return c.pastAccount(asked)
		}
		if !known {
			asked = max(asked, room)
		}
		if err := c.CreateProbe(ctx, a.Capped(asked)); !broker.CannotReserve(err) || room <= c.neededBytes() {
			return err
		}
	}
}

func (c *candidate) pastAccount(bytes int64) error {
	a := c.account
	need := inBytes(bytes * a.Copies)
	if a.Copies > 1 {
		need += fmt.Sprintf(", for %d replicas of %s", a.Copies, inBytes(bytes))
	}
	return broker.DoesNotFit("the account's max_file is %s, of which %s is left, and the job needs %s", inBytes(a.MaxBytes), inBytes(a.Room()*a.Copies), need)
}

func (c *candidate) neededStreams() int {
	if c.replaces != nil {
		return c.OwnDemand().Streams + c.newShared + c.newOutputs
	}
	return c.Demand().Streams + c.newShared + c.newOutputs + c.newBuckets
}

func (c *candidate) checkStreams() error {
	if a := c.account; a.MaxStreams > 0 && a.Streams+c.neededStreams() > a.MaxStreams {
		return c.pastStreams()
	}
	return nil
}

func (c *candidate) pastStreams() error {
	return broker.DoesNotFit("the account's max_streams is %d, it has %d, and the job needs %d more", c.account.MaxStreams, c.account.Streams, c.neededStreams())
}

// checkConsumers holds the job's two busiest streams against the limit, which is for each stream.
func (c *candidate) checkConsumers(ctx context.Context) error {
	// A lane that starts reads the log too, and lanes can take turns at that.
	reducers := c.Stages*c.Partitions + 1
	onLog, onInput := reducers+c.nodes+1, c.Lanes+c.sourceLanes
	most, limit := c.account.MaxConsumers, "the account's max_consumers"
	if most <= 0 {
		allowed, err := c.ProbeConsumers(ctx, max(onLog, onInput))
		if err != nil {
			return err
		}
		most, limit = allowed, "the server's default_max_consumers"
	}
	switch {
	case onLog > most:
		return broker.DoesNotFit("%s is %d a stream, and the job needs %d on its commit log: one for each of %s and %d nodes, and one to spare; give it fewer `partitions`",
			limit, most, onLog, english.Plural(reducers, "reducing task", ""), c.nodes)
	case onInput > most:
		return broker.DoesNotFit("%s is %d a stream, and the job needs %d on its input, one for each lane; give it fewer `lanes` or subjects", limit, most, onInput)
	}
	return nil
}

// checkSources is checkConsumers for the streams that the job shares with other readers.
func (c *candidate) checkSources(ctx context.Context) error {
	lanes := map[string]int{}
	for _, source := range c.Sources {
		lanes[source.Stream]++
	}
	for name, needed := range lanes {
		taken, streamsMost, err := c.Consumers(ctx, name)
		if err != nil {
			return err
		}
		if c.replaces != nil {
			for _, old := range c.replaces.Sources {
				if old.Stream == name {
					taken = max(taken-1, 0)
				}
			}
		}
		for _, most := range []int{streamsMost, c.account.MaxConsumers} {
			if most > 0 && taken+needed > most {
				return broker.DoesNotFit("max_consumers is %d for the stream %s, it has %d, and the job needs %d more", most, name, taken, needed)
			}
		}
	}
	return nil
}

// explain names the limit behind a server's refusal.
func (c *candidate) explain(err error) error {
	if err == nil || c.account == nil {
		return err
	}
	var files int64
	for _, file := range slices.Concat(jobstore.Blocks(c.job.Text, c.job.Graph)) {
		files += int64(len(file))
	}
	bytes := max(c.neededBytes(), files)
	switch limit := broker.LimitBehind(err); {
	case limit == broker.StreamCount:
		return c.pastStreams()
	case limit == broker.AccountStorage || broker.CannotReserve(err) && c.account.Room() < bytes:
		return c.pastAccount(bytes)
	case limit == broker.ServerStorage || broker.CannotReserve(err):
		return broker.DoesNotFit("it needs %s on %s, which is more than max_file_store leaves", inBytes(bytes), english.Plural(c.Replicas, "server", ""))
	case limit == broker.StreamStorage && c.StreamBytes > 0:
		return broker.DoesNotFit("its files are %s, and the account's limits leave their stream a max_bytes of %s", inBytes(files), inBytes(c.StreamBytes))
	}
	return err
}

// sizeNotes tell of what the job has less of than on a large cluster.
func (c *candidate) sizeNotes() (notes []string) {
	if c.job.Graph.Replicas == 0 && c.Replicas == 2 {
		notes = append(notes, "the job's streams have 2 replicas, as JetStream cannot give 3; it runs only while both servers do")
	}
	if c.replaces == nil && c.InputLimit() < wire.DefaultInputBytes {
		notes = append(notes, fmt.Sprintf("JetStream has little room, so senders wait once the job has %s of unread input", inBytes(c.InputLimit())))
	}
	if c.StreamBytes > 0 {
		notes = append(notes, fmt.Sprintf("the account demands a max_bytes for every stream, so the job sets aside %s; its frames, state and results may each take %s",
			inBytes(c.neededBytes()), inBytes(c.StreamBytes)))
	}
	return notes
}
