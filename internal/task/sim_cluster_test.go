package task_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// sabotage takes a safeguard out of the simulation's own server or trimmer.
type sabotage struct{ noFence, noFloor bool }

// cluster is one deployed job: its streams, and the nodes that work on it.
type cluster struct {
	*world
	sabotage
	job *task.Job

	input, log, blobs stream
	frames, sources   []stream
	results           []wire.Result
	// inputLimit is how many messages the input holds before it refuses more.
	inputLimit int
	// fullUntil is a time before which the server has no room for frames, checkpoints and commits.
	fullUntil record.Instant
	// last has each task's last commit.
	last       map[wire.Task]task.Entry
	lastCommit record.Instant
	// numbered has each result as it was first made, stored or not.
	numbered map[wire.Sequence]wire.Result

	disk  *disk
	nodes []*node
	// owners has the last that each task was placed with, and away the tasks that are to have none.
	owners map[wire.Task]*actor
	away   map[wire.Task]bool
}

// node is one process. A crash empties it.
type node struct {
	job    *task.Job
	commits  *task.LastCommits
	notes  int
	actors []*actor
}

func newCluster(w *world, job *task.Job) *cluster {
	c := &cluster{world: w, job: job, frames: make([]stream, job.FrameStreams), sources: make([]stream, len(job.Sources)),
		inputLimit: 1 << 20, last: map[wire.Task]task.Entry{}, numbered: map[wire.Sequence]wire.Result{},
		owners: map[wire.Task]*actor{}, away: map[wire.Task]bool{}, disk: &disk{world: w, blocks: map[uint32]state.Block{}}}
	for _, t := range job.Tasks() {
		c.last[t] = task.Entry{Commit: job.Origin(t)}
	}
	return c
}

// start starts a node for each memory budget, and keeps an owner at work on each task.
func (c *cluster) start(memoryBytes ...int64) {
	for _, bytes := range memoryBytes {
		job := *c.job
		job.Memory = state.NewMemory(bytes, c.disk)
		c.nodes = append(c.nodes, &node{job: &job})
		c.boot(c.nodes[len(c.nodes)-1])
	}
	for _, t := range c.job.Tasks() {
		c.spawn("the placement of "+c.job.Describe(t), func(a *actor) {
			for {
				if c.faultRate > 0 && c.chance(0.1) {
					c.happened["a task with no owner"]++
					_ = a.sleep(c.upTo(25 * time.Second)) // the next wait fails too
				}
				if !c.away[t] {
					c.owners[t] = c.own(t)
				}
				if a.wait(c.after(forever), func() bool { return c.owners[t].stopped && !c.away[t] }) != nil {
					return
				}
			}
		})
	}
}

func (c *cluster) boot(n *node) {
	for _, a := range n.actors {
		a.stop()
	}
	n.commits, c.stirred = task.NewLastCommits(n.job), true
	n.actors = []*actor{c.spawn("a watcher", func(a *actor) { c.watch(a, n) }), c.spawn("a trimmer", func(a *actor) { c.trim(a, n) })}
}

// own starts an owner of a task on some node. After any error it starts again from the last commit.
func (c *cluster) own(t wire.Task) *actor {
	n := pick(c.world, c.nodes...)
	a := c.spawn("an owner of "+c.job.Describe(t), func(a *actor) {
		for !a.stopped {
			o := &owner{actor: a, cluster: c, node: n, job: n.job, task: t}
			err := o.work()
			c.trace("%s starts again: %v", a.name, err)
			switch lost := task.IsFault(err) || errors.Is(err, errLost); {
			case a.stopped:
			case lost && o.journal.Last.Sequence == c.last[t].Sequence:
				c.failf("%s stopped the job: %w", a.name, err)
			case lost:
				c.happened["an overtaken owner misses what was trimmed"]++
			case !errors.Is(err, errFault) && !errors.Is(err, errFenced):
				c.failf("%s failed: %w", a.name, err)
			}
			_ = a.sleep(c.upTo(100 * time.Millisecond)) // the loop looks
		}
	})
	n.actors = append(n.actors, a)
	return a
}

// disturb fills the server, crashes nodes and gives tasks second owners, for as long as there are faults.
func (c *cluster) disturb(a *actor) {
	for a.sleep(c.upTo(4*time.Second)) == nil && c.faultRate > 0 {
		if c.chance(0.05) {
			c.fullUntil = c.after(c.upTo(5 * time.Second))
		}
		if c.chance(0.2) {
			c.happened["a crash"]++
			c.boot(pick(c.world, c.nodes...))
			continue
		}
		rival := c.own(pick(c.world, append(c.job.Tasks(), c.job.Publisher())...))
		c.spawn("a lease", func(lease *actor) {
			_ = lease.sleep(c.upTo(20 * time.Second)) // it ends either way
			rival.stop()
		})
	}
}

func (n *node) note(w *world, sequence wire.Sequence, commit *wire.Commit) {
	n.commits.Note(sequence, commit)
	n.notes++
	w.stirred = true
}

func (c *cluster) watch(a *actor, n *node) {
	log := c.log.follow(c.world, 0, func(*message) bool { return true })
	for a.wait(c.after(time.Second), log.ready) == nil {
		for log.ready() {
			m := log.take()
			n.note(c.world, m.sequence, m.commit)
		}
	}
}

// trim acts on its node's commits, however stale that is. Every node has a trimmer, as if each had
// once owned the publisher.
func (c *cluster) trim(a *actor, n *node) {
	cut := func(s *stream, below wire.Sequence) {
		if len(s.messages) > 0 && s.messages[0].sequence < below {
			_ = a.write(func() error { // it is tried again
				s.purge(below)
				c.checkRecoveries()
				return nil
			})
		}
	}
	for a.sleep(c.upTo(time.Second)) == nil {
		cuts := n.commits.Cuts()
		if c.noFloor {
			cuts.Frames = c.belowNamedFrames()
		}
		cut(&c.input, cuts.Input)
		cut(&c.log, cuts.Log)
		for i, below := range cuts.Frames {
			cut(&c.frames[i], below)
		}
	}
}

// belowNamedFrames returns the cuts of a trimmer that spares only the frames that the log names.
func (c *cluster) belowNamedFrames() []wire.Sequence {
	cuts := make([]wire.Sequence, len(c.frames))
	for i := range cuts {
		cuts[i] = c.frames[i].last + 1
	}
	for _, m := range c.log.messages {
		for _, send := range m.commit.Sends {
			cuts[send.Stream] = slices.Min(append(slices.Clone(send.Frames), cuts[send.Stream]))
		}
	}
	return cuts
}

func (c *cluster) room() error {
	if c.now < c.fullUntil {
		c.happened["a full server"]++
		return errFault
	}
	return nil
}

// commit stores a commit if its task's last is still at fence.
func (c *cluster) commit(data []byte, fence wire.Sequence) (wire.Sequence, error) {
	commit, err := c.job.DecodeCommit(data)
	if err = cmp.Or(err, c.room()); err != nil {
		return 0, err
	}
	last := c.last[commit.Task]
	if last.Sequence > 0 && c.log.get(last.Sequence) == nil {
		c.failf("the last commit of %s was trimmed", c.job.Describe(commit.Task))
	}
	if fence != last.Sequence && !c.noFence {
		c.happened["a fenced commit"]++
		return 0, errFenced
	}
	sequence := c.log.add(c.world, &message{data: data, commit: commit})
	c.trace("%d: %s commits %s", sequence, c.job.Describe(commit.Task), brief{commit})
	c.last[commit.Task], c.lastCommit = task.Entry{Sequence: sequence, Commit: commit}, c.now
	c.checkProgress(last.Commit, commit)
	c.checkFrames(commit)
	return sequence, nil
}

// brief prints a commit for the trace.
type brief struct{ *wire.Commit }

func (b brief) String() string {
	text := fmt.Sprintf("#%d at %d+%d, epoch %d, ended %v, floor %v, recovery %v", b.Number, b.Position, b.Emitted, b.Epoch, b.Ended, b.Floor, b.Recovery)
	if b.Partial != nil {
		text += fmt.Sprintf(", in %+v", *b.Partial)
	}
	if b.Watermark > record.Earliest {
		text += ", watermark " + b.Watermark.UTC().Format(time.StampMilli)
	}
	for _, s := range b.Sends {
		text += fmt.Sprintf(", %d bytes of %s as cargo %d for %d", s.Bytes, s.Batch, s.Cargo, s.Partition)
	}
	return text
}

// publish stores result n at sequence n, or not at all.
func (c *cluster) publish(r wire.Result) error {
	if int(r.Sequence) != len(c.results)+1 {
		c.happened["a fenced result"]++
		return errFenced
	}
	c.results = append(c.results, r)
	return nil
}

// accept stores a message in the job's input, unless that is full.
func (c *cluster) accept(m *message) error {
	if len(c.input.messages) >= c.inputLimit {
		c.happened["a full input"]++
		return errFault
	}
	c.input.add(c.world, m)
	c.trace("input %d on %s: %+v %q", m.sequence, m.subject, m.header, m.data)
	return nil
}
