package broker

import (
	"context"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

// Reaches reports whether a lane may come to read what is published on a filter. It follows the sources and mirrors of the lane's stream.
func (c *Conn) Reaches(ctx context.Context, filter string, source *wire.Source) (bool, error) {
	const maxHops = 8
	stored, err := c.storedFrom(ctx, filter, source.Stream, maxHops)
	return slices.ContainsFunc(stored, func(subject string) bool { return Overlap(subject, source.Subject) }), err
}

// storedFrom returns the subjects under which a stream may store what is published on a filter.
func (c *Conn) storedFrom(ctx context.Context, filter, stream string, hops int) (subjects []string, err error) {
	extent, err := c.Extent(ctx, stream)
	if isGone(err) || hops == 0 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	config := extent.Settings.config
	if slices.ContainsFunc(config.Subjects, func(taken string) bool { return Overlap(taken, filter) }) {
		subjects = append(subjects, filter)
	}
	for _, origin := range append([]*jetstream.StreamSource{config.Mirror}, config.Sources...) {
		if origin == nil || origin.External != nil {
			continue
		}
		there, err := c.storedFrom(ctx, filter, origin.Name, hops-1)
		if err != nil {
			return nil, err
		}
		for _, subject := range there {
			if len(origin.SubjectTransforms) == 0 && Overlap(orAll(origin.FilterSubject), subject) {
				subjects = append(subjects, subject)
			}
			for _, renaming := range origin.SubjectTransforms {
				if t := newTransform(renaming); Overlap(t.source, subject) {
					subjects = append(subjects, t.image(subject))
				}
			}
		}
	}
	for i, subject := range subjects {
		subjects[i], _ = extent.Settings.storedAs(subject)
	}
	return subjects, nil
}
