//go:build unix

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestALiveTimeWithNoYearTakesTheNearest(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", "input: {time: ts, delay: 400d}\nsteps: [{window: 1d}, {aggregate: {values: {n: count()}}}, {select: [window_start]}]")
	var want strings.Builder
	// On nearly any date, one of these lies in another year.
	for _, days := range []int{-180, 180} {
		at := time.Now().UTC().AddDate(0, 0, days).Truncate(24 * time.Hour)
		b.publish("riffle.j.in", fmt.Sprintf(`{"ts":%q}`, at.Format(time.Stamp)))
		fmt.Fprintf(&want, `{"window_start":%q}`+"\n", at.Format(time.RFC3339))
	}
	b.publish("riffle.j.end", "")
	b.resultsAre("j", want.String())
}

func TestTheRulesOfValuesHoldLive(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.write("sizes.csv", "size,name\nS,small\n")
	b.deploy("j", `input: {time: ts}
steps:
  - lookup: {file: sizes.csv, key: size, value: size}
  - window: 1m
  - aggregate: {by: size, values: {slowest: max(took), from: first(state), to: last(state)}}`)
	for _, fields := range []string{`"size":5,"took":"8.25","state":"sent"`, `"size":5.0,"took":"12.5","state":"seen"`, `"size":5,"took":"n/a","state":"paid"`} {
		b.publish("riffle.j.in", `{"ts":"2026-03-01T10:00:00Z",`+fields+"}")
	}
	b.publish("riffle.j.end", "")
	b.resultsAre("j", `{"window_start":"2026-03-01T10:00:00Z","window_end":"2026-03-01T10:01:00Z","size":5,"slowest":"12.5","from":"sent","to":"paid"}`+"\n")
	b.until("j", "warns of the lookup alone", func(s status) bool {
		return slices.Equal(s.Live.Warnings, []string{`lookup of size matched nothing: a key in the records is 5, and a key in sizes.csv is "S"`})
	})
}
