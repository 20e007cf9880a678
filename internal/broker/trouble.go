package broker

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// complaintFor is how long a complaint stands unless it is made again.
	complaintFor = 3 * time.Second
	// yieldFor is how long other complaints wait, so that a foremost one answers first.
	yieldFor = 50 * time.Millisecond
)

// Complaint tells whoever asks why a node cannot get on with a job. It stores nothing, since the
// cause may be that nothing can be stored. The zero Complaint is silent.
type Complaint struct {
	// Foremost is for a cause that lies behind those that nodes see.
	Foremost bool

	mu     sync.Mutex
	cause  string
	answer *nats.Subscription
	lapse  *time.Timer
}

// Make sets the cause, for a few seconds.
func (c *Complaint) Make(s Store, cause string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cause = cause
	if c.answer == nil {
		c.answer, _ = s.nc.Subscribe(s.Private("trouble"), c.respond) // the next complaint tries again
	}
	if c.lapse == nil {
		c.lapse = time.AfterFunc(complaintFor, c.withdraw)
	}
	c.lapse.Reset(complaintFor)
}

func (c *Complaint) respond(m *nats.Msg) {
	if !c.Foremost {
		time.Sleep(yieldFor)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = m.Respond([]byte(c.cause)) // the asker does not wait long
}

func (c *Complaint) withdraw() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answer != nil {
		_ = c.answer.Unsubscribe() // it fails only on a closed connection
		c.answer = nil
	}
}

// Trouble returns one node's complaint about the job, or "" if none has any.
func (s Store) Trouble(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if reply, err := s.nc.RequestWithContext(ctx, s.Private("trouble"), nil); err == nil {
		return string(reply.Data)
	}
	return ""
}
