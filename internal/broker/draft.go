package broker

import (
	"context"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/wire"
)

const (
	// headerRoom is what a message needs besides its data: a subject's worth of headers.
	headerRoom = 2 << 10
	// usualPayload is the default max_payload. What keeps within it can pass to any server.
	usualPayload = 1 << 20
)

// draft is a deployment that does not run yet.
type draft struct {
	Store
	graph *dataflow.Graph
	text  []byte
	// replaces is the deployment whose lasting streams it takes over, or nil.
	replaces *wire.Deployment
	notes    []string

	// The rest is what fit has found.
	account                                   *allowance
	newBuckets, newShared, sourceLanes, nodes int
}

func (c *Conn) newDraft(graph *dataflow.Graph, text []byte) *draft {
	// The server answers in base64 for a single message, and an answer over max_payload closes a leaf node's link.
	messageBytes := min(c.MaxPayload(), usualPayload)/4*3 - headerRoom
	return &draft{graph: graph, text: text, Store: Store{c, &wire.Deployment{Name: graph.Name, ID: NewID(), Fingerprint: graph.Fingerprint,
		Lanes: graph.Lanes, Stages: len(graph.Stages), Edges: graph.Edges(), Partitions: graph.Partitions, MessageBytes: messageBytes, Guarded: true}}}
}

// layOut completes the deployment. All that it leaves on the server is streams on users' subjects.
func (d *draft) layOut(ctx context.Context) (err error) {
	if err := d.fit(ctx); err != nil {
		return err
	}
	if d.Sources, d.notes, err = d.findSources(ctx, d.graph, d); err != nil {
		return err
	}
	d.notes = append(d.notes, d.sizeNotes()...)
	return d.checkSources(ctx)
}

// addShared creates a stream on users' subjects, within the account's limits. When full it drops
// its oldest messages, which a lane sees. It has no acks by which to refuse new ones.
func (d *draft) addShared(ctx context.Context, config jetstream.StreamConfig) (stream jetstream.Stream, err error) {
	config.MaxBytes = d.sharedBytes()
	earlier := d.Shared
	d.Shared = append(d.Shared, config.Name)
	err = contended(ctx, func() error {
		stream, err = d.js.CreateStream(ctx, config)
		if hasCode(err, jetstream.JSErrCodeStreamNameInUse) {
			// Another deploy has created it, so it is not this one's to delete.
			d.Shared = earlier
			stream, err = d.js.Stream(ctx, config.Name)
		}
		return err
	})
	return stream, err
}

// furnish creates streams and stores the job's files, which makes the deployment ready to be stored.
func (d *draft) furnish(ctx context.Context, streams []jetstream.StreamConfig) (err error) {
	for _, config := range streams {
		if err := d.create(ctx, config); err != nil {
			return err
		}
	}
	d.Files, err = d.putBlob(ctx, "files", func(write func([]byte) error) error {
		err := write(d.text)
		for i := 0; i < len(d.graph.Assets) && err == nil; i++ {
			err = write(d.graph.Assets[i])
		}
		return err
	})
	if err != nil {
		return err
	}
	d.Ready = true
	_ = d.FillReserve(ctx) // nodes store what it lacks
	return nil
}

// deleteShared deletes the streams that the draft has created on users' subjects, unless a
// stored job reads them. Those of the deployment whose ID is givenUp do not count.
func (d *draft) deleteShared(ctx context.Context, givenUp string) error {
	if d.Shared == nil {
		return nil
	}
	jobs, err := d.values(ctx, wire.JobsBucket)
	if err != nil {
		return err
	}
	unread := slices.Clone(d.Shared)
	for _, m := range jobs {
		job, err := DecodeDeployment(m.Subject, m.Data)
		if err != nil {
			return nil //nolint:nilerr // that job may read any of them
		}
		for ; job != nil && job.ID != givenUp; job = job.Next {
			for _, source := range job.Sources {
				unread = slices.DeleteFunc(unread, func(name string) bool { return name == source.Stream })
			}
		}
	}
	for _, name := range unread {
		if err := d.deleteNamed(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// afterward returns the context for clearing up after a step. It outlasts ctx by a moment, so that Ctrl-C leaves nothing.
func afterward(ctx context.Context) (context.Context, context.CancelFunc) {
	const grace = 500 * time.Millisecond
	after, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return after, func() {
		stop()
		cancel()
	}
}
