//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// trails returns some visits, so many minutes after ten.
func trails(from, count, minute int) string {
	return linesOf(count, func(i int) string {
		i += from
		return fmt.Sprintf(`{"ts":"2026-03-01T10:%02d:00Z","ip":"10.0.%d.%d","trail":"%s/page%d"}`, minute, i%5, i*i%13, strings.Repeat(fmt.Sprintf("/page%d>", i%7), i%4), i%11)
	})
}

func TestGoStepsKeepTheirStateThroughOtherPartitions(t *testing.T) {
	t.Parallel()
	buildExtended(t)
	const (
		pages    = "- map: pages\n"
		visitors = "- aggregate: {by: ip, values: {views: count(), favorite: commonest(page)}}\n"
		reducer  = "- reduce: {with: above_average, by: {net: network(ip)}, order: [views desc, ip]}\n"
		// The reducer comes first, and so holds the records themselves.
		records = "- set: {views: len(trail), favorite: trail}\n- reduce: {with: above_average, by: {net: network(ip)}, order: [views desc, ip, favorite]}\n"
		// Rows that may leave go through the map step and into the aggregate.
		again = "- aggregate: {by: ip, values: {trail: max(trail)}}\n" + pages + "- aggregate: {by: {net: network(ip)}, values: {favorite: commonest(page), views: count()}}\n"
	)
	for name, output := range map[string]string{"at a marker": "", "in a table": "output: {update: 20ms}\n"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBed(t)
			jobs := map[string]string{
				"again":    "steps:\n" + again,
				"records":  "steps:\n" + records,
				"sliding":  patientInput + "steps:\n- window: {size: 2m, every: 1m}\n" + pages + visitors + reducer,
				"sessions": patientInput + "steps:\n- window: {gap: 5m}\n" + records,
			}
			b.start("extended", "mapnode")
			b.start("extended", "reducenode")
			var all string
			for round, partitions := range []int{2, 5, 1} {
				visits := trails(100*round, 100, round)
				all += visits
				for job, steps := range jobs {
					if round == 2 {
						// The rows that are kept go through the steps after them again.
						steps = strings.ReplaceAll(steps, pages, pages+"- filter: ip != ''\n") + "- filter: views > 0\n"
					}
					file := b.write(job+".yaml", fmt.Sprintf("lanes: 1\npartitions: %d\n", partitions)+steps+output)
					deploy := b.start("extended", "deploy", "--replace", file)
					deploy.exits(0)
					if said := deploy.stderr.String(); round > 0 && strings.Count(said, "keeps its state\n") != strings.Count(said, "\nreduce ") {
						t.Errorf("a step of %s loses its state:\n%s", job, said)
					}
					b.publish("riffle."+job+".in", visits)
				}
			}
			for job := range jobs {
				want := b.run("extended", "run", job+".yaml", b.write("visits.jsonl", all))
				if strings.Count(want, "\n") < 5 {
					t.Fatalf("run gave %s for %s", want, job)
				}
				b.publish("riffle."+job+".end", "")
				b.printsTable(job, want)
			}
		})
	}
}
