package broker

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

// inputSamples is how many messages of a job's input tell which batches it holds.
const inputSamples = 32

// Usage is how much of its storage an account uses, with every replica counted.
type Usage struct {
	Bytes int64
	// Limited is set if the account has no room for one more large message.
	Limited bool
	// Excess is how far it is over its limit. A cluster's servers hear late of what the others store.
	Excess int64
}

// Usage returns the account's, in the tier of the job's streams if it has tiers.
func (s Store) Usage(ctx context.Context) (Usage, error) {
	info, err := attempt(ctx, s.Conn, s.js.AccountInfo)
	if err != nil {
		return Usage{}, err
	}
	used, limit := int64(info.Store), info.Limits.MaxStore
	if tier, found := info.Tiers[fmt.Sprint("R", s.Replicas)]; found {
		used, limit = int64(tier.Store), tier.Limits.MaxStore*int64(s.Replicas)
	}
	if limit <= 0 {
		return Usage{Bytes: used}, nil
	}
	return Usage{Bytes: used, Limited: limit-used < int64(s.MessageBytes*s.Replicas), Excess: max(used-limit, 0)}, nil
}

// Footprint is what a named batch holds of a job's storage. Its sizes are estimates, for one replica.
type Footprint struct {
	FrameBytes, InputBytes int64
	// InputFrom is the input's first message, if the batch has any there.
	InputFrom wire.Sequence
}

// Footprints returns those of the batches that have frames or input.
func (s Store) Footprints(ctx context.Context) (map[wire.BatchID]Footprint, error) {
	footprints, err := s.sampleInput(ctx)
	if err != nil {
		return nil, err
	}
	for n := range s.FrameStreams {
		info, err := s.subjectCounts(ctx, s.FrameStream(n), s.BatchFrames("*"))
		if err != nil {
			return nil, err
		}
		for subject, count := range info.State.Subjects {
			batch := wire.BatchID(subject[strings.LastIndexByte(subject, '.')+1:])
			f := footprints[batch]
			f.FrameBytes += int64(info.State.Bytes / max(info.State.Msgs, 1) * count)
			footprints[batch] = f
		}
	}
	return footprints, nil
}

func (s Store) sampleInput(ctx context.Context) (map[wire.BatchID]Footprint, error) {
	extent, err := s.Extent(ctx, s.InputStream())
	if err != nil {
		return nil, err
	}
	sampled, total := map[wire.BatchID]int{}, 0
	stride := wire.Sequence(extent.Messages/inputSamples + 1)
	for at := extent.First + rand.N(stride); at <= extent.Last && extent.Messages > 0; at += stride {
		m, err := s.sample(ctx, &extent, at)
		if err != nil {
			return nil, err
		}
		h, _ := wire.ParseHeader(m.Header) // what it could read is enough
		sampled[h.Batch] += len(m.Data)
		total += len(m.Data)
	}
	footprints := map[wire.BatchID]Footprint{}
	for batch, bytes := range sampled {
		if batch != "" && bytes > 0 {
			footprints[batch] = Footprint{InputBytes: int64(float64(extent.Bytes) * float64(bytes) / float64(total)), InputFrom: extent.First}
		}
	}
	return footprints, nil
}

// FullestStream returns the size of the stream that is nearest to a limit of its own, of those that tasks
// write to. It counts some bytes of frames that have been taken back.
func (s Store) FullestStream(ctx context.Context, takenBack int64) (bytes int64, err error) {
	var least *jetstream.StreamInfo
	room := func(info *jetstream.StreamInfo) int64 { return info.Config.MaxBytes - int64(info.State.Bytes) }
	for _, name := range s.taskStreams() {
		info, err := s.streamInfo(ctx, name)
		if err != nil {
			return 0, err
		}
		for n := range s.FrameStreams {
			if name == s.FrameStream(n) {
				info.State.Bytes += uint64(takenBack)
			}
		}
		if info.Config.MaxBytes > 0 && (least == nil || room(info) < room(least)) {
			least, bytes = info, info.Config.MaxBytes
		}
	}
	return bytes, nil
}
