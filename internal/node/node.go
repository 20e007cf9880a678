// Package node decides which node runs which task, hosts the drivers of deployed jobs, and looks
// after their storage. Leases only spread the work: two owners of one task are safe.
package node

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/machine"
	"github.com/riffle/riffle/internal/natslog"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

const (
	renewEvery = 500 * time.Millisecond
	// LeaseFor is how long after its last renewal a node's tasks go to others.
	LeaseFor = 2500 * time.Millisecond
)

// Node works on every deployed job.
type Node struct {
	// Name shows in the status. It need not be unique.
	Name          string
	Maps, Reduces bool
	// Extensions are the program's. The node leaves a job that needs others to other nodes.
	Extensions  extension.Set
	MemoryBytes int64
	Log         *slog.Logger

	renewed atomic.Pointer[time.Time]
}

// Ready reports whether the node holds a lease.
func (n *Node) Ready() bool {
	renewed := n.renewed.Load()
	return renewed != nil && time.Since(*renewed) < LeaseFor
}

// Run works until ctx ends, and then hands its tasks over. It waits for a server that is away.
func (n *Node) Run(ctx context.Context, conn *broker.Conn) {
	spill := new(machine.Spill)
	defer spill.Close()
	memory, id := driver.StoreMemory(n.MemoryBytes, spill), n.Name+"-"+broker.NewID()
	buckets := natslog.NewBuckets(conn, n.MemoryBytes)
	defer buckets.Close()
	_ = persist(ctx, n.Log, func() error {
		m := &member{Node: n, id: id, conn: conn, memory: memory, buckets: buckets, jobs: map[string]*hostedJob{}, leases: map[string]heardLease{},
			gone: map[string]remembered{}, loaded: make(chan *hostedJob)}
		return m.run(ctx)
	}) // it ends only with ctx
	n.Log.Info("stopped", "cause", context.Cause(ctx))
}

// member is a node's place among the others. All but its wait group belongs to one goroutine.
type member struct {
	*Node
	id     string
	conn   *broker.Conn
	memory *state.Memory
	// buckets has the copies that all jobs' lookups share.
	buckets *natslog.Buckets
	nodes   *broker.Bucket
	// jobs are by name, and leases by node.
	jobs   map[string]*hostedJob
	leases map[string]heardLease
	// gone has the nodes that have lately gone with tasks.
	gone map[string]remembered
	// now is when the server stored the latest lease. Leases lapse by that clock alone.
	now record.Instant
	// stated is the node's last lease, and announced its bytes. Others need not read the same bytes again.
	stated    *wire.Lease
	announced []byte
	// changed is set if a job or a lease has changed since tasks were last placed.
	changed    bool
	loaded     chan *hostedJob
	goroutines sync.WaitGroup
}

type heardLease struct {
	*wire.Lease
	message *broker.Message
}

func (m *member) run(parent context.Context) (err error) {
	ctx, stop := context.WithCancel(parent)
	defer m.goroutines.Wait()
	defer stop()
	jobs, err := m.conn.OpenBucket(ctx, wire.JobsBucket)
	if err != nil {
		return err
	}
	if m.nodes, err = m.conn.OpenBucket(ctx, wire.NodesBucket); err != nil {
		return err
	}
	jobChanges, err := jobs.Follow(ctx)
	if err != nil {
		return err
	}
	defer jobChanges.Close()
	leaseChanges, err := m.nodes.Follow(ctx)
	if err != nil {
		return err
	}
	defer leaseChanges.Close()
	defer m.leave(ctx)
	tick := time.NewTicker(renewEvery)
	defer tick.Stop()
	for renew := true; ; {
		if m.announced == nil || m.changed && len(leaseChanges.C) == 0 {
			m.changed = false
			m.reconcile(ctx)
			renew = m.restate() || renew
		}
		if renew {
			m.announce(ctx)
		}
		renew = false
		select {
		case change := <-jobChanges.C:
			if err := jobChanges.Took(change); err != nil {
				return err
			}
			m.noteJob(ctx, jobs.Key(change), change.Data)
			m.changed = true
		case change := <-leaseChanges.C:
			if err := leaseChanges.Took(change); err != nil {
				return err
			}
			m.noteLease(change)
		case job := <-m.loaded:
			job.ready, m.changed = true, true
		case <-tick.C:
			renew = true
			m.restateReading()
			m.rememberGone(ctx)
			if err := checkBuckets(ctx, jobChanges, leaseChanges); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// checkBuckets fails only if a bucket is not the one that was being read.
func checkBuckets(ctx context.Context, readers ...*broker.Reader) error {
	for _, changes := range readers {
		if _, _, err := changes.Check(ctx); errors.Is(err, broker.ErrNoStream) || errors.Is(err, broker.ErrDiverged) {
			return fmt.Errorf("the server has lost Riffle's buckets: %w", err)
		}
	}
	return nil
}

func (m *member) noteLease(change *broker.Message) {
	node := m.nodes.Key(change)
	m.now = change.Stored
	heard, known := m.leases[node]
	if !known || !bytes.Equal(heard.message.Data, change.Data) {
		lease, _ := wire.Decode[wire.Lease](change.Data) // one that cannot be read, or was deleted, is none
		m.changed = m.changed || !known || lease == nil || !holdTheSame(lease, heard.Lease)
		heard.Lease = lease
	}
	m.leases[node] = heardLease{heard.Lease, change}
	delete(m.gone, node)
	for node, l := range m.leases {
		if l.Lease == nil || !isInForce(l.Lease, l.message, m.now) {
			delete(m.leases, node)
			m.noteGone(node, l)
			m.changed = true
		}
	}
}

// holdTheSame reports whether two leases of a node differ in nothing that places tasks.
func holdTheSame(a, b *wire.Lease) bool {
	return maps.EqualFunc(a.Jobs, b.Jobs, slices.Equal) && maps.Equal(a.Lacks, b.Lacks) && slices.Equal(a.Awaits, b.Awaits)
}

// lease returns what the node holds now.
func (m *member) lease() *wire.Lease {
	lease := &wire.Lease{Maps: m.Maps, Reduces: m.Reduces, Jobs: map[string][]wire.Task{}, Lacks: map[string]string{}}
	for _, job := range m.jobs {
		switch {
		case !job.ready:
		case job.lacks != "":
			lease.Lacks[job.ID] = job.lacks
		case job.awaitsMigration():
			lease.Awaits = append(lease.Awaits, job.ID)
		default:
			lease.Jobs[job.ID] = slices.SortedFunc(maps.Keys(job.running), func(a, b wire.Task) int {
				return cmp.Or(cmp.Compare(a.Stage, b.Stage), cmp.Compare(a.Index, b.Index))
			})
		}
	}
	slices.Sort(lease.Awaits)
	return lease
}

// restate reports whether the node's lease differs from the last that it announced.
func (m *member) restate() bool {
	lease := m.lease()
	if m.stated != nil && holdTheSame(lease, m.stated) {
		return false
	}
	if m.stated != nil {
		lease.Reading = m.stated.Reading
	}
	m.stated, m.announced = lease, wire.Encode(lease)
	return true
}

// restateReading has the next renewal say how far the node's readers have come.
func (m *member) restateReading() {
	reading := map[string][]wire.Reading{}
	for _, job := range m.jobs {
		if tasks := m.stated.Jobs[job.ID]; job.ready && job.driver != nil && len(tasks) > 0 {
			reading[job.ID] = job.driver.Reading(tasks)
		}
	}
	if !maps.EqualFunc(reading, m.stated.Reading, slices.Equal) {
		m.stated.Reading = reading
		m.announced = wire.Encode(m.stated)
	}
}

// announce stores the node's lease. After a failure the next renewal tries again.
func (m *member) announce(ctx context.Context) {
	switch err := broker.Explain(m.nodes.Put(ctx, m.id, m.announced)); {
	case err == nil:
		m.renewed.Store(new(time.Now()))
	case errors.Is(err, broker.ErrFull):
		for _, job := range m.jobs {
			job.noteFull(err)
			job.complaint.Make(job.store, err.Error())
		}
	}
}

// reconcile stops the tasks that belong elsewhere, and starts those that others have let go.
func (m *member) reconcile(ctx context.Context) {
	// Until its own lease comes back, the node has not seen all the others'.
	if _, heard := m.leases[m.id]; !heard {
		return
	}
	leases, taken := map[string]*wire.Lease{}, map[slot]bool{}
	for node, lease := range m.leases {
		leases[node] = lease.Lease
		if node != m.id {
			for job, tasks := range lease.Jobs {
				for _, t := range tasks {
					taken[slot{job, t}] = true
				}
			}
		}
	}
	leases[m.id] = m.lease()
	var deployments []*wire.Deployment
	for _, job := range m.jobs {
		deployments = append(deployments, job.Deployment)
		job.noteLeases(leases, m.id)
	}
	owners := place(deployments, leases)
	for _, job := range m.jobs {
		for _, t := range job.Tasks() {
			s := slot{job.ID, t}
			if stop, running := job.running[t]; running && owners[s] != m.id {
				stop()
				delete(job.running, t)
			} else if !running && owners[s] == m.id && !taken[s] {
				job.start(ctx, t, &m.goroutines)
			}
		}
	}
}

// leave stops all tasks, and lets others take them at once.
func (m *member) leave(ctx context.Context) {
	for _, job := range m.jobs {
		job.stop()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	m.renewed.Store(nil)
	m.restateReading()
	note := &wire.Lease{Reading: m.stated.Reading, Gone: &wire.Departure{Clean: true, Jobs: m.stated.Jobs}}
	if m.nodes.Put(ctx, m.id, wire.Encode(note)) != nil {
		_ = m.nodes.Delete(ctx, m.id) // if this fails too, the lease lapses
	}
}
