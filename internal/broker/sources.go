package broker

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/topology"
	"github.com/riffle/riffle/internal/wire"
)

// ErrUnfit is in the error for a job whose input the server's streams cannot give it.
var ErrUnfit = errors.New("the job's input does not fit the server")

var resultsStream = regexp.MustCompile(`^riffle_(.+)_results$`)

func unfit(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnfit, fmt.Sprintf(format, args...))
}

// findSources returns a lane for each of the job's live subjects.
func (c *Conn) findSources(ctx context.Context, plan *topology.Plan, d *draft) (sources []wire.Source, notes []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for input, in := range plan.Inputs {
		subjects := in.Live.Subjects
		if job := resultsStream.FindStringSubmatch(in.Live.Stream); subjects == nil && job != nil {
			subjects = []string{"riffle." + job[1] + ".results.>"}
		} else if subjects == nil && in.Live.Stream != "" {
			subjects = []string{">"}
		}
		for i, subject := range subjects {
			if other := slices.IndexFunc(subjects[:i], func(s string) bool { return overlap(s, subject) }); other >= 0 {
				return nil, nil, unfit("the subjects %s and %s overlap, so some records would be read twice", subjects[other], subject)
			}
		}
		for _, subject := range subjects {
			stream, created, err := c.findStream(ctx, in.Live.Stream, subject, d)
			if err != nil {
				return nil, nil, err
			}
			info := stream.CachedInfo()
			if created {
				notes = append(notes, fmt.Sprintf("no stream held %s, so it now has %s, which keeps messages for 7 days and which other jobs can share", subject, info.Config.Name))
			}
			if info.Config.Retention != jetstream.LimitsPolicy {
				return nil, nil, unfit("the stream %s has %s retention, which drops messages that a job may have to read again; it needs Limits", info.Config.Name, info.Config.Retention)
			}
			if info.Config.MaxMsgsPerSubject > 0 {
				notes = append(notes, fmt.Sprintf("the stream %s limits messages per subject; if that drops any before they are read, Riffle cannot tell", info.Config.Name))
			}
			after, err := startOf(ctx, stream, &in.Live)
			if err != nil {
				return nil, nil, err
			}
			sources = append(sources, wire.Source{Input: input, Stream: info.Config.Name, Subject: subject,
				Created: info.Created.UnixNano(), After: after, Last: wire.Sequence(info.State.LastSeq)})
		}
	}
	return sources, notes, nil
}

// findStream returns the stream of the given name or, with none, the one that holds all of a subject.
func (c *Conn) findStream(ctx context.Context, name, subject string, d *draft) (stream jetstream.Stream, created bool, err error) {
	named := name != ""
	if !named {
		if job, ok := strings.CutPrefix(subject, "riffle."); ok {
			job, _, _ = strings.Cut(job, ".")
			return nil, false, unfit("%s is a job's subject; to read that job's results, add `stream: riffle_%s_results`", subject, job)
		}
		if name, err = c.js.StreamNameBySubject(ctx, subject); errors.Is(err, jetstream.ErrStreamNotFound) {
			stream, err = c.createShared(ctx, subject, d)
			return stream, true, err
		} else if err != nil {
			return nil, false, err
		}
	}
	if stream, err = c.js.Stream(ctx, name); isGone(err) {
		return nil, false, unfit("there is no stream named %s", name)
	} else if err != nil {
		return nil, false, err
	}
	config := stream.CachedInfo().Config
	held := config.Subjects
	if config.SubjectTransform != nil || config.Mirror != nil || config.Sources != nil {
		// What such a stream holds does not follow from its subjects.
		if named {
			return stream, false, nil
		}
	} else if named && slices.ContainsFunc(held, func(s string) bool { return overlap(s, subject) }) {
		return stream, false, nil
	}
	if !slices.ContainsFunc(held, func(s string) bool { return covers(s, subject) }) {
		return nil, false, unfit("the stream %s holds %s, which is not all of %s; name subjects that one stream holds whole",
			name, strings.Join(held, ", "), subject)
	}
	return stream, false, nil
}

// startOf returns the sequence after which a new job begins.
func startOf(ctx context.Context, stream jetstream.Stream, live *topology.Live) (wire.Sequence, error) {
	state := stream.CachedInfo().State
	switch {
	case live.StartNew:
		return wire.Sequence(state.LastSeq), nil
	case live.StartAt.IsZero():
		return wire.Sequence(max(state.FirstSeq, 1) - 1), nil
	}
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{DeliverPolicy: jetstream.DeliverByStartTimePolicy,
		OptStartTime: &live.StartAt, AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, InactiveThreshold: requestTimeout})
	if err != nil {
		return 0, err
	}
	info := consumer.CachedInfo()
	return wire.Sequence(info.Delivered.Stream), stream.DeleteConsumer(ctx, info.Name)
}
