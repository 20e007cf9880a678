//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

var positionField = regexp.MustCompile(`"_position":(\d{15}),?`)

// withoutPositions takes the position out of each row.
func withoutPositions(printed string) (rows string, positions []string) {
	for _, found := range positionField.FindAllStringSubmatch(printed, -1) {
		positions = append(positions, found[1])
	}
	return strings.ReplaceAll(positionField.ReplaceAllString(printed, ""), ",}", "}"), positions
}

func (b *bed) failsSaying(words string, args ...string) {
	b.t.Helper()
	p := b.start("riffle", args...)
	same(b.t, "what is printed", p.exits(1), "")
	p.says(words)
}

func TestResultsGoOnAfterAPosition(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", "steps: []")
	rows := []string{`{"n":1}` + "\n", `{"n":2}` + "\n", `{"n":3}` + "\n"}
	b.publish("riffle.j.in", rows[0], "no record")
	b.resultsAre("j", rows[0])
	b.run("producer", "j", b.write("batch.jsonl", `{"n":9}`), "--batch", "between")
	b.publish("riffle.j.in", rows[1], rows[2])
	b.resultsAre("j", strings.Join(rows, ""))

	printed, positions := withoutPositions(b.run("riffle", "results", "j", "--positions"))
	same(t, "the rows", printed, strings.Join(rows, ""))
	for i, position := range positions {
		same(t, "what follows "+position, b.run("riffle", "results", "j", "--after", position), strings.Join(rows[i+1:], ""))
	}
	same(t, "what follows a sequence", b.run("riffle", "results", "j", "--after", positions[1][3:]), rows[2])
	same(t, "a table", b.run("riffle", "results", "j", "--after", positions[1], "--positions", "--format", "csv"), "_position,n\n"+positions[2]+",3\n")

	// A position outlasts a replace.
	b.replaced("j", "steps: [{set: {_position: n}}]", nil)
	follower := b.start("riffle", "results", "j", "--follow", "--positions", "--after", positions[1])
	b.publish("riffle.j.in", `{"n":4}`)
	follower.prints(`"n":4`)
	printed, _ = withoutPositions(follower.stdout.String())
	same(t, "the rows that are followed", printed, rows[2]+`{"n":4,"_position_2":4}`+"\n")

	b.failsSaying("the position 1000 lies beyond the results", "results", "j", "--after", "000000001000")
	empty := b.start("riffle", "results", "j", "--after", "")
	empty.exits(2)
	empty.says("or 0 for the oldest row")
	b.failsSaying("is of another job", "results", "j", "--after", fmt.Sprint(positions[0][0]%2+1)+positions[0][1:])
	stream, err := b.js.Stream(t.Context(), "riffle_j_results")
	b.check(err)
	b.check(stream.Purge(t.Context(), jetstream.WithPurgeKeep(1)))
	b.failsSaying("have expired", "results", "j", "--after", positions[1])
	b.check(stream.Purge(t.Context()))
	b.failsSaying("have expired", "results", "j", "--follow", "--after", positions[1])
}

func TestAFolderKeepsThePositionsOfRows(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	const rows = `{"partition":"a","k":"a"}` + "\n"
	b.deploy("rows", "steps: [{partition: {by: k}}]")
	b.deploy("table", "input: {key: k}\nsteps: [{partition: {by: k}}]\noutput: {update: 20ms}")
	for _, job := range []string{"rows", "table"} {
		b.publish("riffle."+job+".in", `{"k":"a"}`)
		b.resultsAre(job, rows)
		b.run("riffle", "results", job, "--positions", "-o", job+"/")
		same(t, "the file of "+job, b.read(job+"/a.jsonl"), b.run("riffle", "results", job, "--positions"))
	}
	changes := b.start("riffle", "results", "table", "--after", "0", "-o", "changes/")
	changes.exits(2)
	changes.says("name a file")
}

// A reader that stops at any row, and goes on from that row's position, ends with the job's table.
func TestATableIsFollowedFromThePositionOfAnyRow(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", "input: {key: id, deleted: gone ?? false}\nsteps: [{select: [id, v]}]\noutput: {update: 20ms}")
	b.publish("riffle.j.in", `{"id":1,"v":1}`+"\n"+`{"id":2,"v":1}`+"\n"+`{"id":3,"v":1}`)
	b.printsTable("j", `{"id":1,"v":1}`+"\n"+`{"id":2,"v":1}`+"\n"+`{"id":3,"v":1}`+"\n")
	follower := b.start("riffle", "results", "j", "--follow", "--positions")
	follower.prints(`"id":3`)
	b.publish("riffle.j.in", `{"id":1,"gone":true}`+"\n"+`{"id":2,"v":2}`)
	follower.prints(`"v":2`)
	seen := follower.stdout.String()
	b.publish("riffle.j.in", `{"id":3,"gone":true}`+"\n"+`{"id":4,"v":3}`)
	b.printsTable("j", `{"id":2,"v":2}`+"\n"+`{"id":4,"v":3}`+"\n")

	var had string
	for line := range strings.Lines(seen) {
		had += line
		_, position := withoutPositions(line)
		table := map[int]int{}
		for change := range strings.Lines(had + b.run("riffle", "results", "j", "--after", position[0])) {
			var row struct {
				Op    string `json:"_op"`
				ID, V int
			}
			b.check(json.Unmarshal([]byte(change), &row))
			switch row.Op {
			case "clear":
				clear(table)
			case "delete":
				delete(table, row.ID)
			default:
				table[row.ID] = row.V
			}
		}
		same(t, "the table of one who stops at "+line, fmt.Sprint(table), "map[2:2 4:3]")
	}
	_, positions := withoutPositions(b.run("riffle", "results", "j", "--positions"))
	same(t, "what follows the table", b.run("riffle", "results", "j", "--after", positions[1]), "")
}
