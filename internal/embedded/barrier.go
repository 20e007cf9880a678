package embedded

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Under a flood, syncs would follow one another without a break, and take a good part of a core. So each plain publish
	// of the least weight puts the next one off a little. A row waits for about ten in turn, so light traffic must not.
	pausePerPublish = 20 * time.Microsecond
	floodPause      = 8 * time.Millisecond
)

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
	// broken is the error of a sync. None follows it, as a second try can pass with the data lost.
	broken error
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
		b.mu.Unlock()
		err := b.syncer.sync()
		b.mu.Lock()
		b.broken = err
		if publishes := b.inflow.Swap(0) / leastWeight; publishes >= 4 {
			b.notBefore = time.Now().Add(min(time.Duration(publishes)*pausePerPublish, floodPause))
		}
		b.done++
		b.ended.Broadcast()
	}
	return b.broken
}

// arm makes the snapshots count, once the server has started.
func (b *barrier) arm() error {
	if b == nil {
		return nil
	}
	if err := b.wait(); err != nil {
		return err
	}
	return b.store.markSnapshots()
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
