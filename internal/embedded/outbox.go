package embedded

import (
	"bytes"
	"runtime"
	"sync"
)

// outboxBytes is how much of the server's output to one client can wait for a sync, before the server must.
const outboxBytes = 4 << 20

// spareBuffers lets a client that is quiet hold no memory.
var spareBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// outbox gathers the server's writes to one client, which are mostly of 512 bytes, so that many
// share one sync and one write. One goroutine fills it, and another drains it.
type outbox struct {
	mu      sync.Mutex
	changed *sync.Cond
	// waiting is nil if nothing waits.
	waiting *bytes.Buffer
	closed  bool
}

func newOutbox() *outbox {
	o := new(outbox)
	o.changed = sync.NewCond(&o.mu)
	return o
}

// Write waits for room, and never fails.
func (o *outbox) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.waiting != nil && o.waiting.Len() >= outboxBytes {
		o.changed.Wait()
	}
	if o.waiting == nil {
		o.waiting = spareBuffers.Get().(*bytes.Buffer)
		o.changed.Broadcast()
	}
	return o.waiting.Write(p)
}

// close follows the last write.
func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.changed.Broadcast()
}

// drain calls send with all that has gathered, until the outbox is closed and empty. send must not keep the bytes.
func (o *outbox) drain(send func([]byte)) {
	for o.await() {
		// The server's next write is most likely ready to run. It would otherwise wait for this
		// thread, through the system calls of a sync, and then need a sync of its own.
		runtime.Gosched()
		gathered := o.take()
		send(gathered.Bytes())
		gathered.Reset()
		spareBuffers.Put(gathered)
	}
}

// await reports whether something has gathered. It returns false once nothing more will.
func (o *outbox) await() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.waiting == nil && !o.closed {
		o.changed.Wait()
	}
	return o.waiting != nil
}

func (o *outbox) take() *bytes.Buffer {
	o.mu.Lock()
	defer o.mu.Unlock()
	gathered := o.waiting
	o.waiting = nil
	o.changed.Broadcast()
	return gathered
}
