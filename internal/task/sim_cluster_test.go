package task_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/memlog"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// sabotage takes a safeguard out of the simulation's server, or adds a trimmer that lacks one.
type sabotage struct{ noFence, noFloor bool }

// cluster is one deployed job: its streams, and the nodes that work on it.
type cluster struct {
	*world
	sabotage
	job *task.Job

	log     *memlog.Log
	results []wire.Result
	// unread has for each user's stream the records that no commit has counted.
	unread [][]*event
	// uncommitted has for each lane the live records that it has yet to commit, and turns counts the others.
	uncommitted [][]*event
	turns       int
	// cuts has what that was at each update.
	cuts []int
	// inputLimit is how many messages the input holds before it refuses more.
	inputLimit int
	// fullUntil is a time before which the server has no room for frames, checkpoints and commits.
	fullUntil record.Instant
	// last has each task's last commit.
	last       map[wire.Task]task.Entry
	lastCommit record.Instant
	// calmCheckpoint has the tasks whose last checkpoint came after the faults had ended.
	calmCheckpoint map[wire.Task]bool
	// numbered has each result as it was first made, stored or not.
	numbered map[wire.Sequence]wire.Result

	// bucket is the one that lookups read.
	bucket *ops.BucketBuilder

	disk  *disk
	nodes []*node
	// owners has the last that each task was placed with, and away the tasks that are to have none.
	owners map[wire.Task]*actor
	away   map[wire.Task]bool
}

// node is one process. A crash empties it.
type node struct {
	job    *task.Job
	driver *driver.Driver
	actors []*actor
}

func newCluster(w *world, job *task.Job) *cluster {
	c := &cluster{world: w, job: job, log: memlog.New(job, func() record.Instant { return w.now }), unread: make([][]*event, len(job.Sources)),
		uncommitted: make([][]*event, job.Width(0)), inputLimit: 1 << 20, last: map[wire.Task]task.Entry{}, numbered: map[wire.Sequence]wire.Result{},
		calmCheckpoint: map[wire.Task]bool{}, owners: map[wire.Task]*actor{}, away: map[wire.Task]bool{}, bucket: new(ops.BucketBuilder),
		disk: &disk{world: w, blocks: map[uint32]state.Block{}}}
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
	if c.noFloor {
		c.spawn("a trimmer that knows of no floor", c.trimUnnamedFrames)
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
	d := driver.New(n.job, &remoteLog{Log: c.log, cluster: c, recent: map[string]recentExtent{}}, c.world)
	d.Buckets, n.driver, c.stirred = c, d, true
	// Every node has a trimmer, as if each had once owned the publisher. It acts on what its node knows, however stale that is.
	n.actors = []*actor{
		c.spawn("a watcher", func(a *actor) { c.persist(a, func() error { return d.Watch(a.ctx) }) }),
		c.spawn("a trimmer", func(a *actor) { d.Trim(a.ctx) }),
	}
}

// Fresh implements driver.Buckets. As any request, it takes time and may fail.
func (c *cluster) Fresh(context.Context, string) (*ops.Bucket, error) {
	c.happened["a look at a bucket"]++
	return query(c.world, func() (*ops.Bucket, error) { return c.bucket.Snapshot(), nil })
}

// own starts an owner of a task on some node.
func (c *cluster) own(t wire.Task) *actor {
	n := pick(c.world, c.nodes...)
	a := c.spawn("an owner of "+c.job.Describe(t), func(a *actor) {
		c.persist(a, func() error {
			c.countRecovery(c.last[t].Commit)
			return n.driver.Run(a.ctx, t)
		})
	})
	a.owner = true
	n.actors = append(n.actors, a)
	return a
}

// persist calls try again after each error that faults and rivals account for.
func (c *cluster) persist(a *actor, try func() error) {
	for !a.stopped {
		err := try()
		c.trace("%s starts again: %v", a.name, err)
		switch {
		case err != nil && strings.Contains(err.Error(), "a bug in Riffle"):
			// Neither a rival nor a crash accounts for a panic.
			c.failf("%s panicked: %w", a.name, err)
		case task.IsFault(err):
			c.failf("%s stopped the job: %w", a.name, err)
		case a.stopped:
		case errors.Is(err, driver.ErrOvertaken):
			c.happened["an overtaken owner misses what was trimmed"]++
		case strings.Contains(err.Error(), "deleted from within a stream"):
			c.happened["a lane starts again to look for gaps"]++
		case !strings.Contains(err.Error(), errFault.Error()) && c.log.Classify(err) != driver.Fenced:
			c.failf("%s failed: %w", a.name, err)
		}
		_ = a.sleep(c.upTo(100 * time.Millisecond)) // the loop looks
	}
}

func (c *cluster) countRecovery(from *wire.Commit) {
	if from.Emitted > 0 {
		c.happened["a recovery in the middle of an entry"]++
	}
	switch {
	case from.Partial == nil:
	case from.Lane == nil:
		c.happened["a recovery in the middle of a row"]++
	case from.Partial.Rows > 0:
		c.happened["a recovery in the middle of a record"]++
	default:
		c.happened["a recovery in the middle of a message"]++
	}
}

// disturb fills the server, deletes from users' streams, crashes nodes and gives tasks second owners,
// for as long as there are faults.
func (c *cluster) disturb(a *actor) {
	for a.sleep(c.upTo(4*time.Second)) == nil && c.faultRate > 0 {
		if c.chance(0.05) {
			c.fullUntil = c.after(c.upTo(5 * time.Second))
		}
		if len(c.job.Sources) > 0 && c.chance(0.1) {
			c.deleteRead(c.IntN(len(c.job.Sources)))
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

// deleteRead deletes a message of a user's stream that the job no longer needs.
func (c *cluster) deleteRead(source int) {
	if read := c.last[wire.Task{Index: c.job.Lanes + source}].Lane.Source; read > 0 {
		c.happened["a deletion from a user's stream"]++
		if err := c.log.Delete(c.job.Sources[source].Stream, 1+wire.Sequence(c.Uint64N(uint64(read)))); err != nil {
			panic(err)
		}
	}
}

func (c *cluster) extent(stream string) driver.Extent {
	return must(c.log.Extent(context.Background(), stream))
}

func (c *cluster) messages(stream string) []*memlog.Message { return must(c.log.Messages(stream)) }

// trimUnnamedFrames spares only the frames that the log names.
func (c *cluster) trimUnnamedFrames(a *actor) {
	for a.sleep(c.upTo(time.Second)) == nil {
		for n := range c.job.FrameStreams {
			cut := c.extent(c.job.FrameStream(n)).Last + 1
			for _, m := range c.messages(c.job.LogStream()) {
				for _, send := range where(m.Commit.Sends, func(s wire.Send) bool { return s.Stream == n }) {
					cut = slices.Min(append(slices.Clone(send.Frames), cut))
				}
			}
			if err := c.log.Trim(a.ctx, c.job.FrameStream(n), cut); err != nil {
				panic(err)
			}
		}
	}
}

// commit stores a commit if its task's last is still at fence.
func (c *cluster) commit(commit *wire.Commit, fence wire.Sequence) (wire.Sequence, error) {
	last := c.last[commit.Task]
	if c.noFence {
		fence = last.Sequence
	}
	sequence, err := c.log.Commit(context.Background(), commit, fence)
	if err != nil {
		c.happened["a fenced commit"]++
		return 0, err
	}
	commit = must(c.log.LastCommit(context.Background(), commit.Task)).Commit
	c.trace("%d: %s commits %s", sequence, c.job.Describe(commit.Task), brief{commit})
	c.last[commit.Task], c.lastCommit, c.stirred = task.Entry{Sequence: sequence, Commit: commit}, c.now, true
	c.checkCommit(last.Commit, commit)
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
	if err := c.log.AppendResult(&r); err != nil {
		c.happened["a fenced result"]++
		return err
	}
	c.results = append(c.results, r)
	return nil
}

// message is one of records, or a marker.
type message struct {
	subject string
	header  wire.Header
	data    []byte
}

func (c *cluster) store(stream string, m *message) wire.Sequence {
	stored := &memlog.Message{Subject: m.subject, Header: m.header, Data: m.data}
	if err := c.log.Append(stream, stored); err != nil {
		panic(err)
	}
	c.stirred = true
	c.trace("message %d on %s: %+v %q", stored.Sequence, m.subject, m.header, m.data)
	return stored.Sequence
}

func (c *cluster) inputIsFull() bool {
	return c.extent(c.job.InputStream()).Messages >= uint64(c.inputLimit)
}

// accept stores a message in the job's input, unless that is full.
func (c *cluster) accept(m *message) error {
	if c.inputIsFull() {
		c.happened["a full input"]++
		return errFault
	}
	c.store(c.job.InputStream(), m)
	return nil
}
