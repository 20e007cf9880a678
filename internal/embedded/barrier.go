package embedded

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// While plain publishes of busyWeight or more come in during each sync, syncs are busyPause apart.
	// They would otherwise follow one another without a break, and take a good part of a core.
	busyWeight = 4 * leastWeight
	busyPause  = 2 * time.Millisecond
)

// errUnsynced is in the error of a sync that the disk has failed. A second try may pass with the data lost.
var errUnsynced = errors.New("cannot sync the data folder")

// barrier is group commit: all who wait at one time share one sync. A nil barrier is that of a
// server that syncs each message itself.
type barrier struct {
	store  storeFolder
	syncer *syncer
	// inflow is the weight of the plain publishes since the last sync ended.
	inflow atomic.Int64

	mu    sync.Mutex
	ended *sync.Cond
	// begun and done count syncs. One is under way if they differ.
	begun, done uint64
	// notBefore is when the next may begin.
	notBefore time.Time
	// degraded is why there are no snapshots any more, and broken why no sync can be trusted.
	degraded, broken error
}

func newBarrier(store storeFolder) (*barrier, error) {
	syncer, err := newSyncer(store)
	if err != nil {
		return nil, err
	}
	b := &barrier{store: store, syncer: syncer}
	b.ended = sync.NewCond(&b.mu)
	return b, nil
}

// expect hears of plain publishes on their way in.
func (b *barrier) expect(weight int) {
	if b != nil {
		b.inflow.Add(int64(weight))
	}
}

// wait returns once all that the server wrote before the call is on the disk.
func (b *barrier) wait() error {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	// A sync that is under way may have begun before the write.
	for needed := b.begun + 1; b.done < needed && b.broken == nil; {
		if b.begun > b.done {
			b.ended.Wait()
			continue
		}
		if pause := time.Until(b.notBefore); pause > 0 {
			b.mu.Unlock()
			time.Sleep(pause)
			b.mu.Lock()
			continue
		}
		b.begun++
		degraded := b.degraded
		b.mu.Unlock()
		degraded, broken := b.sync(degraded)
		b.mu.Lock()
		b.degraded, b.broken = degraded, broken
		if b.inflow.Swap(0) >= busyWeight {
			b.notBefore = time.Now().Add(busyPause)
		}
		b.done++
		b.ended.Broadcast()
	}
	return b.broken
}

// sync does without snapshots once there is no room for them, so that clients can still learn of that and make room.
func (b *barrier) sync(wasDegraded error) (degraded, broken error) {
	if wasDegraded != nil {
		return wasDegraded, b.syncer.syncFileSystem()
	}
	err := b.syncer.sync()
	if err == nil || errors.Is(err, errUnsynced) {
		return nil, err
	}
	if broken := b.syncer.syncFileSystem(); broken != nil {
		return err, broken
	}
	return err, b.store.dropSnapshots()
}

// arm makes the snapshots count, once the server has started.
func (b *barrier) arm() error {
	if b == nil {
		return nil
	}
	if err := b.wait(); err != nil || b.failure() != nil {
		return err
	}
	return b.store.markSnapshots()
}

// failure returns why the server should start again, if it should.
func (b *barrier) failure() error {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return errors.Join(b.degraded, b.broken)
}

// close is for when the server has stopped. After a failed sync it leaves the snapshots for the next start.
func (b *barrier) close() error {
	if b == nil {
		return nil
	}
	err := b.wait()
	if err == nil {
		err = b.store.dropSnapshots()
	}
	return errors.Join(err, b.syncer.close())
}
