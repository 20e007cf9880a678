package broker

import (
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

func TestSubjectsMatchAsOnTheServer(t *testing.T) {
	var all []string
	for starts := []string{""}; len(all) < 100; {
		var longer []string
		for _, start := range starts {
			all = append(all, start+">")
			for _, token := range []string{"a", "b", "*", "a*"} {
				all, longer = append(all, start+token), append(longer, start+token+".")
			}
		}
		starts = longer
	}
	for _, a := range all {
		for _, b := range all {
			if Overlap(a, b) != server.SubjectsCollide(a, b) || Covers(a, b) != server.SubjectMatchesFilter(b, a) {
				t.Fatalf("%s overlaps %s: %t; it covers it: %t", a, b, Overlap(a, b), Covers(a, b))
			}
		}
	}
}
