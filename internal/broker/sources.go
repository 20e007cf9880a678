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

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/wire"
)

// ErrUnfit is in the error for a job whose input the server's streams cannot give it.
var ErrUnfit = errors.New("the job's input does not fit the server")

var resultsStream = regexp.MustCompile(`^riffle_(.+)_results$`)

// HoldsResults reports whether a stream is that of a job's results.
func HoldsResults(stream string) bool { return resultsStream.MatchString(stream) }

func unfit(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnfit, fmt.Sprintf(format, args...))
}

// findSources returns a lane for each of the job's live subjects.
func (c *Conn) findSources(ctx context.Context, graph *dataflow.Graph, d *draft) (sources []wire.Source, notes []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for input, in := range graph.Inputs {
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
			source, news, err := c.findSource(ctx, &in.Live, subject, d)
			if err != nil {
				return nil, nil, err
			}
			source.Input = input
			if other := slices.IndexFunc(sources, func(s wire.Source) bool {
				return s.Input == input && s.Stream == source.Stream && overlap(s.Subject, source.Subject)
			}); other >= 0 {
				return nil, nil, unfit("the stream %s stores %s as %s, so some records would be read twice", source.Stream, subject, source.Subject)
			}
			sources, notes = append(sources, source), append(notes, news...)
		}
	}
	return sources, notes, nil
}

func (c *Conn) findSource(ctx context.Context, live *plan.Live, subject string, d *draft) (source wire.Source, notes []string, err error) {
	name, created, err := c.findStream(ctx, live.Stream, subject, d)
	if err != nil {
		return source, nil, err
	}
	if created {
		notes = append(notes, fmt.Sprintf("no stream held %s, so it now has %s, which keeps messages for 7 days and which other jobs can share", subject, name))
	}
	extent, err := c.Extent(ctx, name)
	if isGone(err) {
		return source, nil, unfit("there is no stream named %s", name)
	} else if err != nil {
		return source, nil, err
	}
	filter, err := filterFor(extent.Settings, subject, live.Stream != "")
	if err != nil {
		return source, nil, err
	}
	if filter != subject {
		notes = append(notes, fmt.Sprintf("the stream %s stores %s as %s, which is then the records' subject", name, subject, filter))
	}
	if err := checkRetention(extent.Settings, filter, live.SkipsGaps); err != nil {
		return source, nil, err
	}
	source = wire.Source{Stream: name, Subject: filter, Created: extent.Created.UnixNano(), Last: extent.Last,
		Cursor: wire.Cursor{Mark: extent.Mark(), Holes: extent.Holes}}
	if filter != subject {
		source.Asked = subject
	}
	switch {
	case live.StartNew:
		source.After = extent.Last
	case live.StartAt.IsZero():
		source.After = max(extent.First, 1) - 1
	default:
		source.After, err = c.lastBefore(ctx, name, live.StartAt)
	}
	return source, notes, err
}

// findStream returns the given name or, with none, that of the stream that takes a subject.
func (c *Conn) findStream(ctx context.Context, name, subject string, d *draft) (_ string, created bool, err error) {
	if name != "" {
		return name, false, nil
	}
	if job, ok := strings.CutPrefix(subject, "riffle."); ok {
		job, _, _ = strings.Cut(job, ".")
		return "", false, unfit("%s is a job's subject; to read that job's results, add `stream: riffle_%s_results`", subject, job)
	}
	if name, err = c.js.StreamNameBySubject(ctx, subject); !errors.Is(err, jetstream.ErrStreamNotFound) {
		return name, false, err
	}
	if err := c.checkNoneRenamesTo(ctx, subject); err != nil {
		return "", false, err
	}
	stream, err := c.createShared(ctx, subject, d)
	if err != nil {
		return "", false, err
	}
	return stream.CachedInfo().Config.Name, true, nil
}

// checkNoneRenamesTo refuses a subject that a stream's transform makes, since nothing is published on it.
func (c *Conn) checkNoneRenamesTo(ctx context.Context, subject string) error {
	const mostStreams = 1000
	lister, names := c.js.StreamNames(ctx), []string(nil)
	for name := range lister.Name() {
		if !strings.HasPrefix(name, "riffle_") && len(names) < mostStreams {
			names = append(names, name)
		}
	}
	for _, name := range names {
		// A stream that does not answer is someone else's trouble.
		stream, err := limited(ctx, c, func(ctx context.Context) (jetstream.Stream, error) { return c.js.Stream(ctx, name) })
		if err != nil {
			continue
		}
		config := stream.CachedInfo().Config
		if t := config.SubjectTransform; t != nil && len(config.Subjects) > 0 && (Settings{&config}).Stores(subject) {
			return unfit("no stream takes %s, and the stream %s stores %s as %s; to read that, add `stream: %[2]s`", subject, name, orAll(t.Source), t.Destination)
		}
	}
	return lister.Err()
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
		return "", unfit("the stream %s holds %s, which is not all of %s; name subjects that one stream holds whole",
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
	return "", unfit("the stream %s stores messages of %s as %s, where they cannot be told from its others; give `stream: %[1]s`, and subjects as it stores them",
		config.Name, subject, filter)
}

// checkRetention refuses a stream that may drop a job's messages so that the job cannot tell.
func checkRetention(settings Settings, filter string, skipsGaps bool) error {
	config := settings.config
	if config.Retention != jetstream.LimitsPolicy {
		return unfit("the stream %s has %s retention, which drops messages that a job may have to read again; it needs Limits", config.Name, config.Retention)
	}
	setting := settings.DropsWithin()
	switch {
	case setting == "" || skipsGaps:
	case settings.Sparse():
		return unfit("the stream %s has %s, and as a filtered mirror it shows no sign of a message that this drops; "+
			"`on_gap: continue` under `input` accepts such a loss", config.Name, setting)
	case !settings.Only(filter):
		return unfit("the stream %s has %s, and nothing shows whether a message that this drops was on %s; "+
			"read all of the stream's subjects as one, or accept such a loss with `on_gap: continue` under `input`", config.Name, setting, filter)
	}
	return nil
}

// Waive lets a job that has stopped on a loss in a user's stream go past all that is missing, once it tries again.
func (s Store) Waive(ctx context.Context) error {
	return s.change(ctx, func(d *wire.Deployment) {
		if d.Loss == wire.SourceLoss {
			d.Waivers++
		}
	})
}
