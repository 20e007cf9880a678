package broker

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A republished result keeps the header that fences it. Another stream on its subject would hold
// that against its own last sequence, and so store results only while the two happen to agree.
// A job therefore lists those subjects on its stream of receipts, and the server lets no other stream have them.

// guardSequence is where that stream starts. No result's fence agrees with it, so it stores none.
const guardSequence = 1 << 50

func (s Store) outputSubjects() []string {
	return []string{s.Public("results.>"), s.Public("batch.>"), s.Public("done.>"), s.Public("rejects")}
}

// StreamsOn returns the names of the streams whose subjects overlap a subject.
func (c *Conn) StreamsOn(ctx context.Context, subject string) ([]string, error) {
	return c.streamNames(ctx, jetstream.WithStreamListSubject(subject))
}

// intruder returns a stream that is not the job's and takes one of the subjects, and that subject.
func (s Store) intruder(ctx context.Context, subjects []string) (stream, subject string, err error) {
	names, err := s.StreamsOn(ctx, s.Public(">"))
	if err != nil {
		return "", "", err
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == s.InputStream() }) {
		info, err := s.streamInfo(ctx, name)
		if isGone(err) || err == nil && info.Config.Description == s.description() {
			continue
		} else if err != nil {
			return "", "", err
		}
		for _, taken := range info.Config.Subjects {
			if slices.ContainsFunc(subjects, func(own string) bool { return Overlap(own, taken) }) {
				return name, taken, nil
			}
		}
	}
	return "", "", nil
}

func (s Store) captureAdvice(stream, subject string) string {
	return fmt.Sprintf("the stream %s listens on %s, where it cannot store all of the job's output; take that subject off it, and give it %s as a source",
		stream, subject, s.ResultsStream())
}

// CheckSubjects refuses a new job whose subjects another stream has.
func (s Store) CheckSubjects(ctx context.Context) error {
	switch stream, subject, err := s.intruder(ctx, append(s.inputSubjects(), s.outputSubjects()...)); {
	case stream == "":
		return err
	case slices.ContainsFunc(s.outputSubjects(), func(own string) bool { return Overlap(own, subject) }):
		return DoesNotFit("%s", s.captureAdvice(stream, subject))
	default:
		return DoesNotFit("the stream %s listens on %s, where the job takes its input; take that subject off it, or give the job another `name`", stream, subject)
	}
}

// Captured warns of a stream on the output subjects of a job that does not guard them. It returns
// "" if there is none, or if it cannot tell, as with a user who may not list streams.
func (s Store) Captured(ctx context.Context) string {
	if s.ReservesSubjects || s.listing.refused.Load() {
		return ""
	}
	s.listing.optional.Store(true)
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if stream, subject, _ := s.intruder(ctx, s.outputSubjects()); stream != "" {
		return s.captureAdvice(stream, subject)
	}
	return ""
}

// excuses reports whether the server has refused only what Captured can do without.
func (l *listing) excuses(violation error) bool {
	excused := l.optional.Load() && strings.Contains(violation.Error(), `.STREAM.NAMES"`)
	if excused {
		l.refused.Store(true)
	}
	return excused
}

// listing is what a connection knows of its permission to list streams, which nodes and readers need not have.
type listing struct{ optional, refused atomic.Bool }
