package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// ErrUnfit is in the error for a job whose input the server's streams cannot give it.
var ErrUnfit = errors.New("the job's input does not fit the server")

// AllRecords returns the subject that a job reads if it names a stream and no subject.
func AllRecords(stream string) string {
	if job, found := wire.JobOfResults(stream); found {
		return "riffle." + job + ".results.>"
	}
	return ">"
}

// Unfit returns an ErrUnfit with its cause.
func Unfit(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnfit, fmt.Sprintf(format, args...))
}

// IsRefilling reports whether err says that a stream lacks messages that it is to get again.
func IsRefilling(err error) bool { return errors.Is(err, errRefilling) }

// SourceRequest is what a job asks of a stream that is not its own.
type SourceRequest struct {
	Stream, Subject string
	Tokens          wire.TokenFields
	// Named is set if the job names the stream, and SkipsGaps if it accepts a loss.
	Named, SkipsGaps bool
	// With neither StartNew nor StartAt, it starts at the first message.
	StartNew bool
	StartAt  record.Instant
}

// NewSource returns a lane at its start, or an ErrUnfit if the stream cannot give what is asked.
func (c *Conn) NewSource(ctx context.Context, r SourceRequest) (source wire.Source, err error) {
	extent, err := c.Extent(ctx, r.Stream)
	if isGone(err) {
		return source, Unfit("there is no stream named %s", r.Stream)
	} else if err != nil {
		return source, err
	}
	filter, err := filterFor(extent.Settings, r.Subject, r.Named)
	if err != nil {
		return source, err
	}
	tokens, err := tokensFor(extent.Settings, r.Subject, r.Tokens, filter)
	if err != nil {
		return source, err
	}
	if err := checkRetention(extent.Settings, filter, r.SkipsGaps); err != nil {
		return source, err
	}
	source = wire.Source{Stream: r.Stream, Subject: filter, Tokens: tokens, AskedTokens: r.Tokens, Created: extent.Created.UnixNano(), Last: extent.Last,
		Cursor: wire.Cursor{Mark: extent.Mark(), Holes: extent.Holes}}
	if filter != r.Subject {
		source.Asked = r.Subject
	}
	switch {
	case r.StartNew:
		source.After = extent.Last
	case r.StartAt == 0:
		source.After = max(extent.First, 1) - 1
	default:
		source.After, err = c.LastBefore(ctx, r.Stream, r.StartAt.UTC())
	}
	return source, err
}

// StreamTaking returns the name of the stream that takes a subject, or "" if one can be created for it.
func (c *Conn) StreamTaking(ctx context.Context, subject string) (string, error) {
	name, err := attempt(ctx, c, func(ctx context.Context) (string, error) { return c.js.StreamNameBySubject(ctx, subject) })
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return name, err
	}
	return "", c.checkNoneRenamesTo(ctx, subject)
}

// checkNoneRenamesTo refuses a subject that a stream's transform makes, since nothing is published on it.
func (c *Conn) checkNoneRenamesTo(ctx context.Context, subject string) error {
	const mostStreams = 1000
	names, err := c.streamNames(ctx)
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "riffle_") })
	for _, name := range names[:min(len(names), mostStreams)] {
		// A stream that does not answer is someone else's trouble.
		stream, err := limited(ctx, c, func(ctx context.Context) (jetstream.Stream, error) { return c.js.Stream(ctx, name) })
		if err != nil {
			continue
		}
		config := stream.CachedInfo().Config
		if t := config.SubjectTransform; t != nil && len(config.Subjects) > 0 && (Settings{&config}).Stores(subject) {
			return Unfit("no stream takes %s, and the stream %s stores %s as %s; to read that, add `stream: %[2]s`", subject, name, orAll(t.Source), t.Destination)
		}
	}
	return nil
}

// filterFor returns the subject under which a stream stores what a job asks for. With a stream that
// the job names, that may be a subject as it is stored, of which the stream has only a part.
func filterFor(settings Settings, subject string, named bool) (string, error) {
	config := settings.config
	if named && subject == ">" {
		return subject, nil
	}
	if !matches(config.Subjects, subject) {
		if named && settings.Stores(subject) {
			return subject, nil
		}
		return "", Unfit("the stream %s holds %s, which is not all of %s; name subjects that one stream holds whole",
			config.Name, strings.Join(slices.Compact(slices.Sorted(slices.Values(slices.Concat(config.Subjects, settings.stored())))), ", "), subject)
	}
	filter, exact := settings.storedAs(subject)
	switch {
	case exact:
		return filter, nil
	case slices.Equal(config.Subjects, []string{subject}) && config.Sources == nil:
		return ">", nil
	case named && settings.Stores(subject):
		return subject, nil
	}
	return "", Unfit("the stream %s stores messages of %s as %s, where they cannot be told from its others; give `stream: %[1]s`, and subjects as it stores them",
		config.Name, subject, filter)
}

// tokensFor returns where the fields of a job's subject lie in the subjects of the filter that finds it.
func tokensFor(settings Settings, subject string, asked wire.TokenFields, filter string) (wire.TokenFields, error) {
	config := settings.config
	if asked == nil || config.SubjectTransform == nil {
		return asked, nil
	}
	t := newTransform(*config.SubjectTransform)
	_, exact := settings.storedAs(subject)
	// The job may name the subject as it is stored.
	if filter == subject && (!exact || !matches(config.Subjects, subject)) || !Overlap(t.source, subject) {
		return asked, nil
	}
	var tokens wire.TokenFields
	if Covers(t.source, subject) {
		tokens = t.move(asked, subject)
	}
	for _, name := range asked.Names() {
		if !slices.Contains(tokens, name) {
			return nil, Unfit("the stream %s stores %s as %s, which does not keep the token {%s}; give `stream: %[1]s`, and subjects as it stores them",
				config.Name, asked.In(subject), t.image(subject), name)
		}
	}
	return tokens, nil
}

// checkRetention refuses a stream that may drop a job's messages so that the job cannot tell.
func checkRetention(settings Settings, filter string, skipsGaps bool) error {
	config := settings.config
	if config.Retention != jetstream.LimitsPolicy {
		return Unfit("the stream %s has %s retention, which drops messages that a job may have to read again; it needs Limits", config.Name, config.Retention)
	}
	setting := settings.DropsWithin()
	switch {
	case setting == "" || skipsGaps:
	case settings.Sparse():
		return Unfit("the stream %s has %s, and as a filtered mirror it shows no sign of a message that this drops; "+
			"`on_gap: continue` under `input` accepts such a loss", config.Name, setting)
	case !settings.Only(filter):
		return Unfit("the stream %s has %s, and nothing shows whether a message that this drops was on %s; "+
			"read all of the stream's subjects as one, or accept such a loss with `on_gap: continue` under `input`", config.Name, setting, filter)
	}
	return nil
}
