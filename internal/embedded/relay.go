package embedded

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/riffle/riffle/internal/broker"
)

const (
	// chunkBytes is the most that is read from a connection at once.
	chunkBytes = 32 << 10
	// clientPatience is how long a client may take to receive what has waited for one sync.
	clientPatience = time.Minute

	// admittedBytes is how much of plain publishes goes in before their senders wait for the streams
	// to catch up. The server would drop what overflows a stream's queue.
	admittedBytes = 1 << 20
	// shortQueue is how many messages may wait for a stream that has caught up.
	shortQueue = 8
	queuePoll  = time.Millisecond
)

// relay stands between a server and all its clients. It holds the server's output at the barrier,
// and slows down those who publish faster than the streams can store.
type relay struct {
	server  *server.Server
	barrier *barrier
	drops   *dropDetector
	// vouch returns nil if what the server has said so far may reach its clients. It waits at the barrier.
	vouch func() error

	// admitting is held by the client that waits for the streams.
	admitting sync.Mutex
	admitted  int
}

// serve returns when either side has closed its connection, or ctx ends.
func (r *relay) serve(ctx context.Context, client net.Conn) {
	inner, err := r.server.InProcessConn()
	if err != nil {
		_ = client.Close() // the client tries again
		return
	}
	defer context.AfterFunc(ctx, func() {
		_ = client.Close() // to close twice does no harm
		_ = inner.Close()
	})()
	held := newOutbox()
	var directions sync.WaitGroup
	directions.Go(func() { hold(inner, held) })
	directions.Go(func() { r.release(held, client) })
	r.admit(ctx, client, inner)
	_ = inner.Close() // a pipe closes without fail
	directions.Wait()
}

func hold(inner net.Conn, held *outbox) {
	defer held.close()
	_, _ = io.Copy(held, inner) // it ends when either side closes the pipe
}

func (r *relay) release(held *outbox, client net.Conn) {
	var failure error
	held.drain(func(output []byte) {
		if failure == nil {
			failure = r.send(output, client)
		}
	})
	_ = client.Close() // all that can be sent is sent
}

func (r *relay) send(output []byte, client net.Conn) error {
	if err := r.vouch(); err != nil {
		_ = client.Close() // the client comes back to the next server
		return err
	}
	_ = client.SetWriteDeadline(time.Now().Add(clientPatience)) // if this fails, so does the write
	_, err := client.Write(output)
	if err != nil {
		// A client that has left may have published more than has been read yet.
		_ = client.SetReadDeadline(time.Now().Add(clientPatience))
	}
	return err
}

func (r *relay) admit(ctx context.Context, client, inner net.Conn) {
	var scanner publishScanner
	for chunk := make([]byte, chunkBytes); ; {
		n, err := client.Read(chunk)
		if err != nil {
			return
		}
		plain := scanner.scan(chunk[:n])
		if plain.weight > 0 {
			r.pace(ctx, plain.weight)
			r.barrier.expect(plain.weight)
			r.drops.published(plain.subjects)
		}
		if _, err := inner.Write(chunk[:n]); err != nil {
			return
		}
	}
}

func (r *relay) pace(ctx context.Context, weight int) {
	r.admitting.Lock()
	defer r.admitting.Unlock()
	if r.admitted >= admittedBytes {
		r.admitted = 0
		r.awaitQueues(ctx, func(q server.IpqueueszStatusIPQ) bool { return q.Pending <= shortQueue })
		// What is not synced yet delays every other client's next answer.
		_ = r.barrier.wait() // a failure ends the connection at its next answer
	}
	r.admitted += weight
}

// awaitQueues waits until each stream's queue has been seen in a state, or ctx ends.
func (r *relay) awaitQueues(ctx context.Context, reached func(server.IpqueueszStatusIPQ) bool) {
	var awaited map[string]bool
	for {
		left := map[string]bool{}
		for name, queue := range *r.server.Ipqueuesz(&server.IpqueueszOptions{}) {
			if strings.HasSuffix(name, "' messages") && !reached(queue) && (awaited == nil || awaited[name]) {
				left[name] = true
			}
		}
		awaited = left
		if len(left) == 0 || broker.Sleep(ctx, queuePoll) != nil {
			return
		}
	}
}
