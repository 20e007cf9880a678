package broker

import (
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
)

// Each filter is held to the server's own transform, on all subjects of a few tokens.
func TestAnExactFilterFindsJustWhatWasTaken(t *testing.T) {
	var subjects []string
	for _, a := range []string{"in", "other"} {
		for _, b := range []string{"x", "y-z"} {
			subjects = append(subjects, a+"."+b+".x", a+"."+b+".y-z")
		}
	}
	for _, c := range []struct{ source, destination, subject, want string }{
		{"in.>", "kept.>", "in.x.*", "kept.x.*"},
		{"", "kept.>", "in.x.x", "kept.in.x.x"},
		{"in.*.*", "kept.$2.$1", "in.x.*", "kept.*.x"},
		{"in.*.*", "kept.{{ Wildcard(1) }}", "in.x.*", "kept.x"},
		{"in.*.*", "kept.{{wildcard(1)}}", "in.*.x", ""},
		{"in.*.*", "p.{{partition(4,1,2)}}.$1.$2", "in.*.x", "p.*.*.x"},
		{"in.*.*", "kept.$1.{{split(2,-)}}", "in.x.*", "kept.x.>"},
		{"in.*.*", "kept.{{split(2,-)}}.$1", "in.x.*", ""},
		{"in.x.*", "kept.$1", "in.*.*", ""},
		{"in.*.*", "other.$1.$2", "in.x.*", ""},
		{"in.*.*", "other.$1.$2", "other.x.*", ""},
		{"in.*.*", "kept.$1.$2", "other.x.*", "other.x.*"},
	} {
		settings := Settings{&jetstream.StreamConfig{Subjects: []string{"in.*.*", "other.*.*"},
			SubjectTransform: &jetstream.SubjectTransformConfig{Source: c.source, Destination: c.destination}}}
		filter, exact := settings.storedAs(c.subject)
		if exact != (c.want != "") || exact && filter != c.want {
			t.Errorf("%+v: got %s, and exact is %t", c, filter, exact)
		}
		transform, err := server.NewSubjectTransform(c.source, c.destination)
		if err != nil {
			t.Fatal(err)
		}
		for _, subject := range subjects {
			stored, err := transform.Match(subject)
			if err != nil {
				stored = subject
			}
			if !settings.Stores(stored) || exact && Covers(filter, stored) != Covers(c.subject, subject) {
				t.Errorf("%+v: %s is stored as %s, among %s", c, subject, stored, strings.Join(settings.stored(), " "))
			}
		}
	}
}
