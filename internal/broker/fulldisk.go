package broker

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/riffle/riffle/internal/wire"
)

// On a full disk `riffle serve` refuses all messages, whatever is deleted, until the disk has room
// to spare. An abort cannot tell if its frames would make that room. So it asks serve to store its
// note, and deletes nothing before.

const (
	// RefusingServer is the name of serve's server while it refuses all messages.
	RefusingServer = "riffle-refusing"
	// askAgainAfter is how long a NoteRequest waits to be declined. One that is granted gets no answer.
	askAgainAfter = 500 * time.Millisecond
)

var errDiskFull = errors.New("the disk of `riffle serve` is too full even to note the abort, so nothing was deleted; " +
	"make room on it or remove a job, and run this again")

// WaitsForDisk reports whether the server is a RefusingServer.
func (c *Conn) WaitsForDisk() bool { return c.nc.ConnectedServerName() == RefusingServer }

// noteOnFullDisk has serve note an abort.
func (s Store) noteOnFullDisk(ctx context.Context, a wire.Abort) error {
	request := (&wire.Deployment{Format: s.Format, Name: s.Name, ID: s.ID, Aborted: wire.Aborts{a}}).Encode()
	for began := time.Now(); ; {
		asking, cancel := context.WithTimeout(ctx, askAgainAfter)
		answer, _ := s.nc.RequestWithContext(asking, s.Private("note"), request) // the bucket shows the outcome
		if answer == nil {
			<-asking.Done()
		}
		cancel()
		switch err := s.noteAbort(ctx, a); {
		case !isOutOfStorage(err) || !s.WaitsForDisk() && answer != nil:
			return err
		case answer != nil || time.Since(began) > patience:
			return errDiskFull
		}
	}
}

// NoteRequest asks serve to note an abort on its full disk.
type NoteRequest struct {
	message *nats.Msg
	// job has only a name, an ID and the abort.
	job *wire.Deployment
}

// NoteRequests returns those for any job, until the connection is closed. One waits, and others are dropped meanwhile.
func (c *Conn) NoteRequests() (<-chan NoteRequest, error) {
	requests := make(chan NoteRequest, 1)
	_, err := c.nc.Subscribe((&wire.Deployment{ID: "*"}).Private("note"), func(m *nats.Msg) {
		if job, err := wire.DecodeDeployment(m.Data); err == nil && len(job.Aborted) == 1 {
			select {
			case requests <- NoteRequest{m, job}:
			default:
			}
		}
	})
	return requests, err
}

// Grant stores the note, through a connection to a server that takes messages.
func (r NoteRequest) Grant(ctx context.Context, c *Conn) error {
	return Store{c, r.job}.noteAbort(ctx, r.job.Aborted[0])
}

// Decline tells the asker that the note is not stored.
func (r NoteRequest) Decline() {
	_ = r.message.Respond(nil) // it asks again otherwise
}
