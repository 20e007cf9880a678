package broker

import (
	"cmp"
	"context"
	"slices"

	"github.com/riffle/riffle/internal/wire"
)

// StreamsFedBy returns the streams from which the job reads any of the subjects, which may have wildcards.
func (s Store) StreamsFedBy(subjects []string) (streams []string) {
	add := func(stream string, filters ...string) {
		for _, filter := range filters {
			if slices.ContainsFunc(subjects, func(subject string) bool { return Overlap(filter, subject) }) {
				streams = append(streams, stream)
			}
		}
	}
	add(s.InputStream(), s.Public("in"), s.Public("in.*"), s.EndSubject())
	for _, source := range s.Sources {
		add(source.Stream, cmp.Or(source.Subject, ">"))
	}
	return streams
}

// NoteDropped has the job's status say from now on that publishes were dropped.
func (s Store) NoteDropped(ctx context.Context, note string) error {
	return s.Change(ctx, func(d *wire.Deployment) { d.Dropped = note })
}
