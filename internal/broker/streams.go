package broker

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

// bounded gives a stream a max_bytes, unless that is 0. When full it refuses writes, and drops nothing.
func bounded(config jetstream.StreamConfig, maxBytes int64) jetstream.StreamConfig {
	if maxBytes > 0 {
		config.MaxBytes, config.Discard = maxBytes, jetstream.DiscardNew
	}
	return config
}

// workingStreams returns the streams that carry the commit protocol.
func (s Store) workingStreams() []jetstream.StreamConfig {
	streams := []jetstream.StreamConfig{{Name: s.LogStream(), Subjects: []string{s.Private("commit.>")}}}
	for n := range s.FrameStreams {
		streams = append(streams, jetstream.StreamConfig{Name: s.FrameStream(n), Subjects: []string{s.Private(fmt.Sprintf("frames.%d.>", n))}, AllowDirect: true})
	}
	return streams
}

// ownStreams returns the streams that end with the deployment.
func (s Store) ownStreams() []jetstream.StreamConfig {
	streams := append(s.workingStreams(), jetstream.StreamConfig{Name: s.BlobStream(), Subjects: []string{s.Private("blob.>")}, AllowDirect: true})
	for i, config := range streams {
		streams[i] = bounded(config, s.StreamBytes)
	}
	return streams
}

// streams returns all streams of a deployed job. The input is last, so that nothing is
// acknowledged before the job can work on it.
func (s Store) streams(keep time.Duration) []jetstream.StreamConfig {
	return append(s.ownStreams(), s.lastingStreams(keep)...)
}

// lastingStreams returns the streams that a deployment hands to the one that replaces it.
func (s Store) lastingStreams(keep time.Duration) []jetstream.StreamConfig {
	receipts := jetstream.StreamConfig{Name: s.ReceiptStream(), Subjects: []string{s.Original().Private("receipt.>")}, MaxAge: keep}
	if s.ReservesSubjects {
		receipts.Subjects, receipts.FirstSeq = append(receipts.Subjects, s.outputSubjects()...), guardSequence
	}
	var sinks []jetstream.StreamConfig
	if len(s.Outputs.Sinks) > 0 {
		sinks = append(sinks, s.sinksConfig())
	}
	return append(sinks,
		bounded(receipts, s.StreamBytes/8),
		bounded(s.resultsConfig(keep), s.StreamBytes),
		bounded(s.takeAborts(jetstream.StreamConfig{Name: s.InputStream(), Subjects: s.inputSubjects(), AllowDirect: true}), s.InputLimit()))
}

func (s Store) sinksConfig() jetstream.StreamConfig {
	const maxBytes = 256 << 10
	return bounded(jetstream.StreamConfig{Name: s.SinkStream(), Subjects: []string{s.SinkSubject("*")}, MaxMsgsPerSubject: 1}, min(s.StreamBytes, maxBytes))
}

func (s Store) inputSubjects() []string {
	subjects := []string{s.Public("in"), s.EndSubject()}
	for lane := range max(s.Lanes, s.MostLanes) {
		subjects = append(subjects, s.LaneSubject(lane))
	}
	return subjects
}

// CreateStreams creates all of the job's streams that do not exist.
func (s Store) CreateStreams(ctx context.Context, keep time.Duration) error {
	return s.createAll(ctx, s.streams(keep))
}

// CreateOwnStreams creates those that the deployment shares with no other.
func (s Store) CreateOwnStreams(ctx context.Context) error { return s.createAll(ctx, s.ownStreams()) }

func (s Store) createAll(ctx context.Context, streams []jetstream.StreamConfig) error {
	for _, config := range streams {
		if err := s.create(ctx, config); err != nil {
			return err
		}
	}
	return nil
}

// Demand is what some streams take of an account's limits.
type Demand struct {
	Streams int
	// Bytes is what they set aside on each server.
	Bytes int64
}

// Demand returns that of the streams of CreateStreams.
func (s Store) Demand() Demand { return demandOf(s.streams(0)) }

// OwnDemand returns that of the streams of CreateOwnStreams.
func (s Store) OwnDemand() Demand { return demandOf(s.ownStreams()) }

func demandOf(streams []jetstream.StreamConfig) Demand {
	demand := Demand{Streams: len(streams)}
	for _, config := range streams {
		demand.Bytes += config.MaxBytes
	}
	return demand
}

func (s Store) description() string { return "Belongs to the Riffle job " + s.Name }

// create does nothing if the stream exists as it should.
func (s Store) create(ctx context.Context, config jetstream.StreamConfig) error {
	config.Replicas, config.Description = s.Replicas, s.description()
	if err := contended(ctx, func() error { return s.createStream(ctx, config) }); err != nil {
		return err
	}
	return s.storeSettings(ctx, config.Name)
}

// storeSettings follows the creation of a stream. A lone server that has died in an earlier try may have left
// its settings with no checksum, and would drop the stream at its next start. An update stores both.
func (c *Conn) storeSettings(ctx context.Context, name string) error {
	info, err := c.streamInfo(ctx, name)
	if err != nil || info.Config.Replicas > 1 {
		return err
	}
	return c.updateStream(ctx, info.Config)
}

func (c *Conn) createStream(ctx context.Context, config jetstream.StreamConfig) error {
	if _, err := attempt(ctx, c, func(ctx context.Context) (jetstream.Stream, error) { return c.js.CreateStream(ctx, config) }); err != nil {
		return fmt.Errorf("cannot create the stream %s: %w", config.Name, err)
	}
	return nil
}

func (c *Conn) updateStream(ctx context.Context, config jetstream.StreamConfig) error {
	if _, err := attempt(ctx, c, func(ctx context.Context) (jetstream.Stream, error) { return c.js.UpdateStream(ctx, config) }); err != nil {
		return fmt.Errorf("cannot update the stream %s: %w", config.Name, err)
	}
	return nil
}

func (c *Conn) streamInfo(ctx context.Context, name string) (*jetstream.StreamInfo, error) {
	stream, err := attempt(ctx, c, func(ctx context.Context) (jetstream.Stream, error) { return c.js.Stream(ctx, name) })
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", name, err)
	}
	return stream.CachedInfo(), nil
}

func (c *Conn) streamNames(ctx context.Context, options ...jetstream.StreamListOpt) ([]string, error) {
	return attempt(ctx, c, func(ctx context.Context) (names []string, err error) {
		list := c.js.StreamNames(ctx, options...)
		for name := range list.Name() {
			names = append(names, name)
		}
		return names, list.Err()
	})
}

// Consumers returns how many consumers a stream has, and how many it may have if that is above 0.
func (c *Conn) Consumers(ctx context.Context, stream string) (count, most int, err error) {
	info, err := c.streamInfo(ctx, stream)
	if err != nil {
		return 0, 0, err
	}
	return info.State.Consumers, info.Config.MaxConsumers, nil
}

// editStream updates a stream, if edit changes anything.
func (c *Conn) editStream(ctx context.Context, name string, edit func(*jetstream.StreamConfig)) error {
	info, err := c.streamInfo(ctx, name)
	if err != nil {
		return err
	}
	config := info.Config
	edit(&config)
	if reflect.DeepEqual(config, info.Config) {
		return nil
	}
	if config.Replicas > info.Config.Replicas {
		// New replicas are placed as a new stream's are.
		return contended(ctx, func() error { return c.updateStream(ctx, config) })
	}
	return c.updateStream(ctx, config)
}

// DeleteStreams deletes the job's streams, the input first, and those that a replace has left.
func (s Store) DeleteStreams(ctx context.Context) error {
	if err := s.delete(ctx, slices.Concat([]jetstream.StreamConfig{s.sinksConfig()}, s.streamsOf(s.Retired), s.streamsOf(s.Next), s.streams(0))); err != nil {
		return err
	}
	return s.ClearProbes(ctx)
}

// DeleteOwnStreams deletes the streams that end with one of the job's deployments, which may be nil.
func (s Store) DeleteOwnStreams(ctx context.Context, of *wire.Deployment) error {
	return s.delete(ctx, s.streamsOf(of))
}

// DeleteStreamsNamedFor deletes the streams of a job whose record cannot be read. It knows them by their description.
func (c *Conn) DeleteStreamsNamedFor(ctx context.Context, job string) error {
	s := Store{c, &wire.Deployment{Name: job}}
	var streams []jetstream.StreamConfig
	names, err := c.streamNames(ctx)
	if err != nil {
		return fmt.Errorf("cannot list the streams: %w", err)
	}
	for _, stream := range names {
		if strings.HasPrefix(stream, "riffle_"+job+"_") {
			streams = append(streams, jetstream.StreamConfig{Name: stream, Subjects: []string{s.Private(">")}})
		}
	}
	return s.delete(ctx, streams)
}

// streamsOf returns the own streams of a deployment, which may be nil.
func (c *Conn) streamsOf(d *wire.Deployment) []jetstream.StreamConfig {
	if d == nil {
		return nil
	}
	return Store{c, d}.ownStreams()
}

// delete spares a stream that only has the name of one of the job's.
func (s Store) delete(ctx context.Context, streams []jetstream.StreamConfig) error {
	return s.deleteIf(ctx, streams, func(found, want *jetstream.StreamConfig) bool {
		return found.Description == s.description() || slices.Equal(found.Subjects, want.Subjects)
	})
}

// DeleteCreatedStreams undoes CreateStreams. It spares another deployment's stream of the same name.
func (s Store) DeleteCreatedStreams(ctx context.Context) error {
	return s.deleteIf(ctx, s.streams(0), func(found, want *jetstream.StreamConfig) bool { return slices.Equal(found.Subjects, want.Subjects) })
}

func (c *Conn) deleteIf(ctx context.Context, streams []jetstream.StreamConfig, matches func(found, want *jetstream.StreamConfig) bool) error {
	for _, want := range slices.Backward(streams) {
		info, err := c.streamInfo(ctx, want.Name)
		if err == nil && matches(&info.Config, &want) {
			err = c.DeleteStream(ctx, want.Name)
		}
		if err != nil && !isGone(err) {
			return err
		}
	}
	return nil
}

// DeleteStream deletes a stream, if it exists.
func (c *Conn) DeleteStream(ctx context.Context, name string) error {
	_, err := attempt(ctx, c, func(ctx context.Context) (struct{}, error) { return struct{}{}, c.js.DeleteStream(ctx, name) })
	if err != nil && !isGone(err) {
		return fmt.Errorf("cannot delete the stream %s: %w", name, err)
	}
	return nil
}

// WorkingBytes returns how much the job stores besides its results and its reserve.
func (s Store) WorkingBytes(ctx context.Context) (total uint64, err error) {
	for _, config := range s.streams(0) {
		if config.Name != s.ResultsStream() && config.Name != s.SinkStream() {
			extent, err := s.Extent(ctx, config.Name)
			if err != nil {
				return 0, err
			}
			total += extent.Bytes
		}
	}
	reserved, err := s.ReservedBytes(ctx)
	return total - min(reserved, total), err
}

// Recreate creates one of the job's streams that has been deleted.
func (s Store) Recreate(ctx context.Context, name string, keep time.Duration) error {
	for _, config := range s.streams(keep) {
		if config.Name == name {
			return s.create(ctx, config)
		}
	}
	return nil
}

// TakeOver fits the lasting streams to the deployment. What else an operator has set on them stays.
func (s Store) TakeOver(ctx context.Context, keep time.Duration) error {
	for _, want := range s.lastingStreams(keep) {
		err := s.editStream(ctx, want.Name, func(config *jetstream.StreamConfig) {
			if config.MaxAge != want.MaxAge {
				// The server refuses a window that is longer than MaxAge, and picks one that fits.
				config.Duplicates = 0
			}
			config.Subjects, config.SubjectTransform, config.MaxAge, config.Replicas = want.Subjects, want.SubjectTransform, want.MaxAge, s.Replicas
		})
		if err != nil {
			return err
		}
	}
	return nil
}
