package status

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/node"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// Departure is a node that had tasks of the job, and has lately gone.
type Departure struct {
	Node string `json:"node"`
	// At is when it was last heard, by the server's clock.
	At time.Time `json:"at"`
	// Clean is set if it was stopped, and handed its tasks over. Otherwise it was killed, froze or was cut off.
	Clean bool `json:"clean"`
	// Moves says where its tasks are now.
	Moves []Move `json:"moves"`
	// Text says all that in a sentence.
	Text string `json:"text"`
}

// Move is the tasks of a node that has gone which one other node has now.
type Move struct {
	// To is empty for those that no node has.
	To    string   `json:"to"`
	Tasks []string `json:"tasks"`
}

func (j *Job) whyUnowned(t *Task) string {
	kind, able := "reducenode", func(n Node) bool { return n.Reduces }
	if t.IsLane() {
		kind, able = "mapnode", func(n Node) bool { return n.Maps }
	}
	switch {
	case len(j.Nodes) == 0:
		return "no mapnode and no reducenode is running"
	case slices.ContainsFunc(j.Nodes, func(n Node) bool { return n.awaits }) && !slices.ContainsFunc(j.Nodes, func(n Node) bool { return able(n) && n.loaded }):
		return "the job is in an older format, and is migrated once a mapnode and a reducenode of this release can run it"
	case !slices.ContainsFunc(j.Nodes, able):
		return fmt.Sprintf("no %s is running", kind)
	case slices.ContainsFunc(j.Nodes, func(n Node) bool { return able(n) && n.loaded }):
		return fmt.Sprintf("no %s has taken up %s yet", kind, t.Task)
	}
	if i := slices.IndexFunc(j.Nodes, func(n Node) bool { return able(n) && n.lacks != "" }); i >= 0 {
		return fmt.Sprintf("no %s can run the job: %s lacks %s", kind, j.Nodes[i].Name, j.Nodes[i].lacks)
	}
	return fmt.Sprintf("no %s has loaded the job yet; if that lasts, their logs say why", kind)
}

func (j *Job) readLeases(ctx context.Context, store broker.Store) error {
	roll, err := node.ReadRoll(ctx, store)
	for _, name := range slices.Sorted(maps.Keys(roll.Leases)) {
		lease := roll.Leases[name]
		held, loaded := lease.Jobs[store.ID]
		j.Nodes = append(j.Nodes, Node{Name: name, Maps: lease.Maps, Reduces: lease.Reduces, Tasks: len(held), loaded: loaded,
			awaits: slices.Contains(lease.Awaits, store.ID), lacks: cmp.Or(lease.Lacks[store.ID], lease.Lacks[store.Name])})
		for _, id := range held {
			if t := j.task(id); t != nil {
				t.Node = name
			}
		}
		j.noteReading(lease.Reading[store.ID])
	}
	for _, gone := range roll.Gone {
		j.noteReading(gone.Reading[store.ID])
		if d := j.departureOf(&gone); len(d.Moves) > 0 && len(j.Departed) < maxDeparted {
			j.Departed = append(j.Departed, d)
		}
	}
	return err
}

// maxDeparted bounds the list of a job whose nodes keep crashing.
const maxDeparted = 8

func (j *Job) noteReading(all []wire.Reading) {
	for _, reading := range all {
		if t := j.task(reading.Task); t != nil {
			t.reported = true
			if reading.Position > t.reading.Position {
				t.reading = reading
			}
		}
	}
}

// departureOf needs the tasks' present nodes.
func (j *Job) departureOf(gone *node.Gone) Departure {
	d, moved := Departure{Node: gone.Node, At: gone.At.UTC(), Clean: gone.Clean}, map[string][]string{}
	for _, id := range gone.Jobs[j.Deployment.ID] {
		if t := j.task(id); t != nil {
			moved[t.Node] = append(moved[t.Node], t.Task)
		}
	}
	var places []string
	for _, to := range slices.Sorted(maps.Keys(moved)) {
		d.Moves = append(d.Moves, Move{To: to, Tasks: moved[to]})
		tasks := fmt.Sprint(len(moved[to]), " of its tasks")
		if len(moved[to]) <= 2 {
			tasks = strings.Join(moved[to], " and ")
		} else if len(moved) == 1 {
			tasks = "its " + hint.Plural(len(moved[to]), "task")
		}
		places = append(places, cmp.Or(to, "no node")+" has "+tasks)
	}
	d.Text = d.event(j.now) + "; " + strings.Join(places, ", and ")
	return d
}

func (d *Departure) event(now record.Instant) string {
	how := "fell silent"
	if d.Clean {
		how = "was stopped"
	}
	return fmt.Sprintf("%s %s at %s, %s ago", d.Node, how, d.At.Format(time.RFC3339), roughly(now.UTC().Sub(d.At)))
}

// whoLeft returns what Why ends in if a task has had no node since its last went.
func (j *Job) whoLeft(t *Task) string {
	for _, d := range j.Departed {
		if d.Moves[0].To == "" && slices.Contains(d.Moves[0].Tasks, t.Task) {
			return "; " + d.event(j.now)
		}
	}
	return ""
}
