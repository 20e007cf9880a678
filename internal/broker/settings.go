package broker

import (
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// Settings are a stream's, as far as they say what it stores and what it may drop.
type Settings struct{ config *jetstream.StreamConfig }

// stored returns filters that match all subjects under which the stream stores messages.
func (s Settings) stored() []string {
	arriving := slices.Clone(s.config.Subjects)
	for _, source := range append([]*jetstream.StreamSource{s.config.Mirror}, s.config.Sources...) {
		if source != nil {
			arriving = append(arriving, sourced(source)...)
		}
	}
	if s.config.SubjectTransform == nil {
		return arriving
	}
	t := newTransform(*s.config.SubjectTransform)
	var stored []string
	for _, subject := range arriving {
		if !Covers(t.source, subject) {
			stored = append(stored, subject)
		}
		if Overlap(t.source, subject) {
			stored = append(stored, t.image(subject))
		}
	}
	return stored
}

func sourced(source *jetstream.StreamSource) (subjects []string) {
	if len(source.SubjectTransforms) == 0 {
		return []string{orAll(source.FilterSubject)}
	}
	for _, config := range source.SubjectTransforms {
		t := newTransform(config)
		subjects = append(subjects, t.image(t.source))
	}
	return subjects
}

// Stores reports whether the stream may store messages on a subject.
func (s Settings) Stores(subject string) bool {
	return slices.ContainsFunc(s.stored(), func(stored string) bool { return Overlap(stored, subject) })
}

// Serves reports whether a source's lane still finds what the job asks for. named is set if the job names the stream.
func (s Settings) Serves(source *wire.Source, named bool) bool {
	filter, err := filterFor(s, source.AsAsked(), named)
	if err != nil || filter != source.Subject {
		return false
	}
	tokens, err := tokensFor(s, source.AsAsked(), source.AskedTokens, filter)
	return err == nil && slices.Equal(tokens, source.Tokens)
}

// MaxAge returns how long the stream keeps a message, or 0 if that has no limit.
func (s Settings) MaxAge() time.Duration { return s.config.MaxAge }

// Only reports whether all of the stream's messages are on some subjects.
func (s Settings) Only(filter ...string) bool {
	return !slices.ContainsFunc(s.stored(), func(stored string) bool { return !matches(filter, stored) })
}

// IsMirror reports whether the stream takes its sequences from another.
func (s Settings) IsMirror() bool { return s.config.Mirror != nil }

// Sparse reports whether the stream is a mirror of some subjects, which skips the sequences of the others.
func (s Settings) Sparse() bool {
	mirror := s.config.Mirror
	return mirror != nil && (orAll(mirror.FilterSubject) != ">" || len(mirror.SubjectTransforms) > 0 &&
		!slices.ContainsFunc(mirror.SubjectTransforms, func(t jetstream.SubjectTransformConfig) bool { return orAll(t.Source) == ">" }))
}

// DropsWithin names a setting by which the stream drops other messages than its oldest, or returns "".
func (s Settings) DropsWithin() string {
	switch {
	case s.config.MaxMsgsPerSubject > 0 && !s.config.DiscardNewPerSubject:
		return "max_msgs_per_subject"
	case s.config.AllowMsgTTL:
		return "allow_msg_ttl"
	case s.config.AllowRollup:
		return "allow_rollup_hdrs"
	}
	return ""
}

// DropsOldest reports whether the stream has a limit that it keeps by dropping its oldest messages.
func (s Settings) DropsOldest() bool {
	return s.config.MaxAge > 0 || s.config.Discard == jetstream.DiscardOld && (s.config.MaxMsgs > 0 || s.config.MaxBytes > 0)
}

// DropsSoon reports whether the stream's limits are so small that a message may be gone within seconds.
func (s Settings) DropsSoon() bool {
	const age, messages, bytes = time.Minute, 1_000_000, 128 << 20
	c := s.config
	return s.DropsOldest() && (c.MaxAge > 0 && c.MaxAge < age || c.MaxMsgs > 0 && c.MaxMsgs < messages || c.MaxBytes > 0 && c.MaxBytes < bytes)
}

// MayHaveDropped reports whether a stream's limits can have dropped a message that was stored after a time.
func (c *Conn) MayHaveDropped(e *Extent, after record.Instant) bool {
	config := e.Settings.config
	return config.MaxAge > 0 && time.Duration(e.Now-after) > config.MaxAge || config.MaxMsgs > 0 && e.Messages >= uint64(config.MaxMsgs) ||
		config.MaxBytes > 0 && int64(e.Bytes)+int64(c.MaxPayload()) > config.MaxBytes
}
