package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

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

var errMisfit = errors.New("the job does not fit")

func misfit(format string, args ...any) error {
	return fmt.Errorf("%w: %w", errMisfit, fmt.Errorf(format, args...))
}

func inBytes(n int64) string { return humanize.IBytes(uint64(n)) }

// fit gives the draft its replicas and sizes, or says which limit it would pass. It leaves nothing on the server.
func (d *draft) fit(ctx context.Context) error {
	if err := d.survey(ctx); err != nil {
		return err
	}
	if err := d.clearTrials(ctx); err != nil {
		return err
	}
	err := d.withReplicas(ctx, d.graph.Replicas, func(a *allowance) error {
		d.account, d.Replicas, d.FrameStreams = a, a.replicas, min(a.replicas, usualReplicas)
		if a.Limits.MaxBytesRequired || a.Limits.MaxStreams > 0 {
			// Streams are scarce, or one stream's room would be of no use to another.
			d.FrameStreams = 1
		}
		err := d.reserve(ctx)
		if errors.Is(err, errMisfit) || cannotReserve(err) {
			// A server looks at the room first, which may lack only for replicas that it does not have.
			if least := d.beginTrial(ctx, min(d.StreamBytes, 1)); lacksServers(least) {
				return least
			}
			return errors.Join(err, d.endTrial(ctx))
		}
		return err
	})
	if err == nil {
		err = cmp.Or(d.checkStreams(), d.checkConsumers(ctx))
	}
	if d.account == nil {
		return err
	}
	return errors.Join(d.explain(err), d.endTrial(ctx))
}

// survey finds which of the things that jobs share are not there yet, and how many nodes are.
func (d *draft) survey(ctx context.Context) error {
	for _, name := range []string{wire.JobsBucket, wire.NodesBucket} {
		if _, err := d.Extent(ctx, bucketStream(name)); isGone(err) {
			d.newBuckets++
		} else if err != nil {
			return err
		}
	}
	for _, in := range d.graph.Inputs {
		for _, subject := range in.Live.Subjects {
			holders, err := d.streamsOn(ctx, subject)
			if err != nil {
				return err
			}
			if in.Live.Stream == "" && holders == nil {
				d.newShared++
			}
			d.sourceLanes++
		}
		if in.Live.Stream != "" && in.Live.Subjects == nil {
			d.sourceLanes++
		}
	}
	const leastNodes, renewedWithin = 2, 3 * time.Second
	leases, err := d.Leases(ctx)
	recent := slices.DeleteFunc(slices.Clone(leases), func(m *Message) bool { return time.Duration(leases[len(leases)-1].Stored-m.Stored) > renewedWithin })
	d.nodes = max(len(recent), leastNodes)
	return err
}

// size sets the streams' limits, given the room that is left.
func (d *draft) size(room int64) {
	const unit = 1 << 20
	least := max(leastInputBytes, 2*int64(d.MaxPayload()))
	share := func(of, least, most int64) int64 { return d.account.capped(max(min(room/of/unit*unit, most), least)) }
	input := share(inputShare, least, wire.DefaultInputBytes)
	if d.account.Limits.MaxBytesRequired {
		d.StreamBytes = share(streamShare, 2*least, maxStreamBytes)
		input = min(input, max(d.StreamBytes/2, least))
	}
	if d.replaces == nil {
		d.InputBytes = input
	}
}

// sharedBytes returns the max_bytes of each stream that the draft creates on users' subjects, or 0.
func (d *draft) sharedBytes() int64 {
	return min(max(d.StreamBytes/int64(max(d.newShared, 1)), leastInputBytes), d.StreamBytes)
}

// neededBytes returns how much the draft sets aside on each server.
func (d *draft) neededBytes() int64 {
	streams := d.streams(0)
	if d.replaces != nil && d.replaces.Replicas >= d.Replicas {
		streams = d.ownStreams()
	}
	total := int64(d.newShared)*d.sharedBytes() + int64(d.newBuckets)*d.account.bucketBytes()
	for _, config := range streams {
		total += config.MaxBytes
	}
	return total
}

// reserve sizes the draft by the room that is left, and creates the trial stream. No user can read
// a server's own limit, so where the account has none, the room is what the trial can set aside.
func (d *draft) reserve(ctx context.Context) error {
	a := d.account
	if most := a.Limits.StoreMaxStreamBytes; most > 0 && most < leastInputBytes {
		return misfit("the account's disk_max_stream_bytes is %s, and the job needs %s", inBytes(most), inBytes(leastInputBytes))
	}
	var plenty int64
	if a.Limits.MaxBytesRequired {
		plenty = streamShare * maxStreamBytes
	} else if d.replaces == nil {
		plenty = inputShare * wire.DefaultInputBytes
	}
	for room, known := min(a.room(), plenty), a.limitsStorage(); ; room, known = room/2, false {
		d.size(room)
		asked := d.neededBytes()
		if a.limitsStorage() && asked*a.copies > max(a.Limits.MaxStore-int64(max(a.Store, a.ReservedStore)), 0) {
			return d.pastAccount(asked)
		}
		if !known {
			asked = max(asked, room)
		}
		if err := d.beginTrial(ctx, a.capped(asked)); !cannotReserve(err) || room <= d.neededBytes() {
			return err
		}
	}
}

func (d *draft) pastAccount(bytes int64) error {
	a := d.account
	need := inBytes(bytes * a.copies)
	if a.copies > 1 {
		need += fmt.Sprintf(", for %d replicas of %s", a.copies, inBytes(bytes))
	}
	return misfit("the account's max_file is %s, of which %s is left, and the job needs %s", inBytes(a.Limits.MaxStore), inBytes(a.room()*a.copies), need)
}

func (d *draft) neededStreams() int {
	if d.replaces != nil {
		return len(d.ownStreams()) + d.newShared
	}
	return len(d.streams(0)) + d.newShared + d.newBuckets
}

func (d *draft) checkStreams() error {
	if a := d.account; a.Limits.MaxStreams > 0 && a.Streams+d.neededStreams() > a.Limits.MaxStreams {
		return d.pastStreams()
	}
	return nil
}

func (d *draft) pastStreams() error {
	return misfit("the account's max_streams is %d, it has %d, and the job needs %d more", d.account.Limits.MaxStreams, d.account.Streams, d.neededStreams())
}

// checkConsumers holds the job's two busiest streams against the limit, which is for each stream.
func (d *draft) checkConsumers(ctx context.Context) error {
	// A lane that starts reads the log too, and lanes can take turns at that.
	reducers := d.Stages*d.Partitions + 1
	onLog, onInput := reducers+d.nodes+1, d.Lanes+d.sourceLanes
	most, limit := d.account.Limits.MaxConsumers, "the account's max_consumers"
	if most <= 0 {
		allowed, err := d.tryConsumers(ctx, max(onLog, onInput))
		if err != nil {
			return err
		}
		most, limit = allowed, "the server's default_max_consumers"
	}
	switch {
	case onLog > most:
		return misfit("%s is %d a stream, and the job needs %d on its commit log: one for each of %s and %d nodes, and one to spare; give it fewer `partitions`",
			limit, most, onLog, english.Plural(reducers, "reducing task", ""), d.nodes)
	case onInput > most:
		return misfit("%s is %d a stream, and the job needs %d on its input, one for each lane; give it fewer `lanes` or subjects", limit, most, onInput)
	}
	return nil
}

// checkSources is checkConsumers for the streams that the job shares with other readers.
func (d *draft) checkSources(ctx context.Context) error {
	lanes := map[string]int{}
	for _, source := range d.Sources {
		lanes[source.Stream]++
	}
	for name, needed := range lanes {
		info, err := d.streamInfo(ctx, name)
		if err != nil {
			return err
		}
		taken := info.State.Consumers
		if d.replaces != nil {
			for _, old := range d.replaces.Sources {
				if old.Stream == name {
					taken = max(taken-1, 0)
				}
			}
		}
		for _, most := range []int{info.Config.MaxConsumers, d.account.Limits.MaxConsumers} {
			if most > 0 && taken+needed > most {
				return misfit("max_consumers is %d for the stream %s, it has %d, and the job needs %d more", most, name, taken, needed)
			}
		}
	}
	return nil
}

// explain names the limit behind a server's refusal.
func (d *draft) explain(err error) error {
	if err == nil || d.account == nil {
		return err
	}
	files := int64(len(d.text))
	for _, asset := range d.graph.Assets {
		files += int64(len(asset))
	}
	bytes := max(d.neededBytes(), files)
	switch {
	case hasCode(err, codeTooManyStreams):
		return d.pastStreams()
	case hasCode(err, codeAccountFull) || cannotReserve(err) && d.account.room() < bytes:
		return d.pastAccount(bytes)
	case hasCode(err, codeServerFull) || cannotReserve(err):
		return misfit("it needs %s on %s, which is more than max_file_store leaves", inBytes(bytes), english.Plural(d.Replicas, "server", ""))
	case hasCode(err, codeStreamFull) && d.StreamBytes > 0:
		return misfit("its files are %s, and the account's limits leave their stream a max_bytes of %s", inBytes(files), inBytes(d.StreamBytes))
	}
	return err
}

// sizeNotes tell of what the job has less of than on a large cluster.
func (d *draft) sizeNotes() (notes []string) {
	if d.graph.Replicas == 0 && d.Replicas == 2 {
		notes = append(notes, "the job's streams have 2 replicas, as JetStream cannot give 3; it runs only while both servers do")
	}
	if d.replaces == nil && d.InputLimit() < wire.DefaultInputBytes {
		notes = append(notes, fmt.Sprintf("JetStream has little room, so senders wait once the job has %s of unread input", inBytes(d.InputLimit())))
	}
	if d.StreamBytes > 0 {
		notes = append(notes, fmt.Sprintf("the account demands a max_bytes for every stream, so the job sets aside %s; its frames, state and results may each take %s",
			inBytes(d.neededBytes()), inBytes(d.StreamBytes)))
	}
	return notes
}
