package broker

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/sink"
	"github.com/riffle/riffle/internal/wire"
)

// operationHeader is on the marker of a key that is deleted or purged.
const operationHeader = "KV-Operation"

// SinkBucket is a sink.Bucket. It belongs to one goroutine.
type SinkBucket struct {
	store Store
	name  string
	// extent is that of the last Open.
	extent Extent
}

// SinkBucket returns a user's bucket that the job writes to.
func (s Store) SinkBucket(name string) *SinkBucket { return &SinkBucket{store: s, name: name} }

// Find is Open for a bucket that is not to be created. Its error may have ErrNoBucket.
func (b *SinkBucket) Find(ctx context.Context) (err error) {
	if b.extent, err = b.store.bucketExtent(ctx, b.name); err != nil {
		return err
	}
	config, what := b.extent.Settings.config, "the bucket "+b.name
	if err := checkWritable(what, config); err != nil {
		return Unwritable(err)
	}
	if config.NoAck || config.SubjectTransform != nil || !matches(config.Subjects, bucketPrefix(b.name)+">") {
		return Unwritable(fmt.Errorf("the stream %s is not set up as a bucket's is", config.Name))
	}
	return nil
}

// Open is that of sink.Bucket.
func (b *SinkBucket) Open(ctx context.Context) (sink.BucketInfo, error) {
	err := b.Find(ctx)
	if errors.Is(err, ErrNoBucket) {
		if failure := b.create(ctx); failure != nil {
			return sink.BucketInfo{}, fmt.Errorf("%w, and cannot be created: %w", err, failure)
		}
		err = b.Find(ctx)
	}
	if err != nil {
		return sink.BucketInfo{}, err
	}
	config := b.extent.Settings.config
	info := sink.BucketInfo{SinkTarget: b.store.sinkTarget(&b.extent), First: b.extent.First,
		Drops: config.MaxAge > 0 || config.Discard == jetstream.DiscardOld && (config.MaxBytes > 0 || config.MaxMsgs > 0)}
	info.Messages = b.extent.Messages
	return info, nil
}

func (b *SinkBucket) create(ctx context.Context) error {
	s := b.store
	config := jetstream.KeyValueConfig{Bucket: b.name, Description: "Results of the Riffle job " + s.Name, Replicas: s.Replicas, MaxBytes: s.StreamBytes}
	return contended(ctx, func() error { return s.createUserBucket(ctx, config) })
}

// Settings returns those of the bucket's stream, after Open or Find.
func (b *SinkBucket) Settings() Settings { return b.extent.Settings }

// Write is that of sink.Bucket.
func (b *SinkBucket) Write(ctx context.Context, writes []sink.Write) []sink.Outcome {
	prefix := bucketPrefix(b.name)
	if b.store.api != jetstream.DefaultAPIPrefix {
		// As the library does, since a leaf node does not pass on the bucket's own subjects.
		prefix = b.store.api + prefix
	}
	messages := make([]*nats.Msg, len(writes))
	for i := range writes {
		w := &writes[i]
		header := nats.Header{wire.StampHeader: {w.Stamp.String()}, jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(uint64(w.Revision), 10)}}
		if w.Deleted {
			header.Set(operationHeader, "DEL")
		}
		messages[i] = &nats.Msg{Subject: prefix + w.Key, Header: header, Data: w.Value}
	}
	return b.store.storeAll(ctx, prefix+">", messages)
}

// Read is that of sink.Bucket.
func (b *SinkBucket) Read(ctx context.Context, writes []sink.Write) ([]sink.Stored, error) {
	subjects := make([]string, len(writes))
	for i := range writes {
		subjects[i] = bucketPrefix(b.name) + writes[i].Key
	}
	found, err := b.store.lastOnEach(ctx, &b.extent, subjects)
	stored := make([]sink.Stored, len(found))
	for i, m := range found {
		if m != nil {
			stored[i] = b.describe(m)
		}
	}
	return stored, err
}

// Scan is that of sink.Bucket.
func (b *SinkBucket) Scan(ctx context.Context, visit func(sink.Stored) error) error {
	if err := b.Find(ctx); err != nil {
		return err
	}
	return b.store.scanHeads(ctx, &b.extent, bucketPrefix(b.name)+">", 0, func(m *Message) error { return visit(b.describe(m)) })
}

func (b *SinkBucket) describe(m *Message) sink.Stored {
	return sink.Stored{Subject: strings.TrimPrefix(m.Subject, bucketPrefix(b.name)), Sequence: m.Sequence,
		Stamp: wire.ParseStamp(headerOf(m, wire.StampHeader)), Deleted: headerOf(m, operationHeader) != ""}
}

// ErrUnwritable is in the error for a bucket or a subject that cannot take a job's results.
var ErrUnwritable = errors.New("the job's output cannot be written")

// Unwritable returns an ErrUnwritable with its cause.
func Unwritable(cause error) error { return fmt.Errorf("%w: %w", ErrUnwritable, cause) }
