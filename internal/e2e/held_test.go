//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhatAJobRemembersIsShownAndNotReplacedUnasked(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", "steps: [dedupe: id]")
	b.nodes(1)
	b.publish("riffle.j.in", `{"id":1}`, `{"id":2}`, `{"id":1}`)
	b.resultsAre("j", `{"id":1}`+"\n"+`{"id":2}`+"\n")
	eventually(t, "the status shows the keys", func() bool {
		text := b.run("riffle", "status", "j")
		return strings.Contains(text, "reduce 1 (dedupe) has 2 keys in ") && strings.Contains(text, "with no bound")
	})

	changed := b.write("j.yaml", "steps: [dedupe: [id, kind], set: {new: true}]")
	refused := b.start("riffle", "deploy", changed, "--replace")
	refused.exits(2)
	refused.says("j remembers the keys of its live records")
	b.publish("riffle.j.in", `{"id":2}`, `{"id":3}`)
	b.hasRead("j", 5)

	b.run("riffle", "deploy", changed, "--replace", "--force")
	b.publish("riffle.j.in", `{"id":1}`)
	b.resultsAre("j", `{"id":1}`+"\n"+`{"id":2}`+"\n"+`{"id":3}`+"\n"+`{"id":1,"new":true}`+"\n")
}

func TestStateThatCanNoLongerMatterIsFreed(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", `
inputs: {a: {time: ts, delay: 0s}, b: {time: ts, delay: 0s}}
steps:
  - join: {left: {input: a, key: id}, right: {input: b, key: id}, within: 2s, type: left}
  - dedupe: {by: id, within: 2s}
  - running: {by: id, within: 2s, values: {n: count(), kinds: count_distinct(id)}}`)
	b.nodes(1)
	for second := range 20 {
		b.publishWith("riffle.j.in", strings.Replace(at(float64(second)), "{", fmt.Sprintf(`{"id":%d,`, second), 1), "Riffle-Input", "a")
	}
	// The watermark is at 19, and the join holds it back by its range.
	eventually(t, "only the last keys are held", func() bool {
		text := b.run("riffle", "status", "j")
		return strings.Contains(text, "; 17 out") && strings.Contains(text, "(join) has 2 keys in ") &&
			strings.Contains(text, "(dedupe) has 1 key in ") && strings.Contains(text, "(running) has 1 key in ")
	})
}
