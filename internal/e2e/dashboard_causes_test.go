//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const twoPaths = `
lanes: 1
partitions: 1
inputs:
  hits: {steps: [{aggregate: {by: url, values: {n: count()}}}]}
  pages: {}
steps:
  - join: {left: {input: hits, key: url}, right: {input: pages, key: url}}
output: {subject: out.joined}
`

func TestTheDashboardSaysWhatHoldsAJobUp(t *testing.T) {
	t.Parallel()
	page, b := newBrowser(t), newBed(t)
	_, address := b.dashboard()
	small := func(job string) string { return "lanes: 1\npartitions: 1\n" + job }
	for name, job := range map[string]string{"copy": "lanes: 1", "joined": twoPaths, "none": small("steps: [{filter: n < 0}]"), "bad": "lanes: 1",
		"daily": small(countJob("idle: 1s", "1d")), "ahead": small(countJob("idle: 1s", "1m")), "late": small(countJob("idle: never, subjects: web.*", "1m"))} {
		b.deploy(name, job)
	}
	b.start("mapnode")
	b.publish("riffle.copy.in", countingRows(30_000))
	b.publish("riffle.none.in", countingRows(3))
	b.publish("riffle.bad.in", "not JSON")
	b.publish("riffle.daily.in", at(1))
	b.publish("riffle.ahead.in", stamped(time.Now().Add(48*time.Hour)))
	page.open("http://" + address + "/#copy")

	page.step("rows wait for the publisher", func(*testing.T) {
		page.shows("#why", "30,000 live rows to publish")
		page.shows(".stage.stuck", "backlog 30,000 rows")
	})
	killed := b.start("reducenode")
	first := b.staffed("copy", 2).Tasks[1].Node

	page.step("the diagram follows the graph", func(*testing.T) {
		page.visit("joined")
		// The pages pass the first reduce stage by.
		page.until(`[...document.querySelectorAll("#edges path")].map(({dataset}) => dataset.from + "→" + dataset.to).join(" ") == "0.0→1 0.1→0.1>2 1→2 0.1>2→2 2→3 3→4"`)
		for _, box := range []string{"map hits running", "map pages running", "aggregate {by: url", "join {left", "the subject out.joined running"} {
			page.shows(".stage", box)
		}
		page.until(`[...document.querySelectorAll(".stage .backlog")].filter((e) => e.innerText == "no backlog").length == 6`)
	})

	page.step("the cause of no rows", func(*testing.T) {
		for job, causes := range map[string][]string{"none": {"3 did not get past filter n < 0"}, "bad": {"1 was rejected"},
			"daily": {"next row is due", "to get the rows now, publish an empty message to riffle.daily.end"}, "ahead": {"row is due", "riffle.ahead.end"}} {
			page.visit(job)
			for _, cause := range causes {
				page.shows("#why", cause)
			}
		}
	})

	page.step("one bad record among many late ones", func(*testing.T) {
		b.check(b.nc.Publish("web.eu", []byte(strings.Repeat(at(600)+"\n", 100)+"the bad one")))
		b.until("late", "has a watermark", func(s status) bool { return strings.Contains(s.Why, "watermark at 2026-03-01T10:09:55Z") })
		b.check(b.nc.Publish("web.asia", []byte(strings.Repeat(at(510)+"\n", 3000))))
		page.visit("late")
		page.shows("#late", "delay: 2m would have caught all")
		page.shows("#late", "web.asia 3,000 2m")
		page.shows("#rejects", "Rejects 1–10 of the latest 1,000")
		page.press("#rejects-controls", "Invalid")
		page.shows("#rejects", "the bad one Rejects: 1")
		page.until(`document.activeElement.ariaPressed == "true"`)
	})

	page.step("a killed node is named, with where its tasks went", func(*testing.T) {
		killed.kill()
		b.start("reducenode")
		page.visit("copy")
		second := b.until("copy", "has a new publisher", func(s status) bool { return s.Tasks[1].Node != first && s.Tasks[1].Node != "" }).Tasks[1]
		page.shows("#warnings", first+" fell silent")
		page.shows("#nodes", fmt.Sprintf("lost %s → %s", second.Task, second.Node))
	})
}
