package embedded

import (
	"context"
	"fmt"
	"time"

	"github.com/riffle/riffle/internal/broker"
)

const (
	// checkEvery is also the longest that a message which nobody waits for stays unsynced.
	checkEvery = 500 * time.Millisecond
	// The pause between two restarts doubles up to longestPause, and starts afresh after a server has run for twice that.
	shortestPause = time.Second
	longestPause  = 30 * time.Second
)

// supervisor replaces a server that has failed to write with one that refuses messages, and that
// with a whole one when the disk has room. Only it changes the Durable's server while it runs.
type supervisor struct {
	*Durable
	jobs *reporter
	// tried is when it last started a server for a disk that seemed to have mended.
	tried time.Time
	pause time.Duration
	// logged is the last trouble.
	logged string
	notes  <-chan broker.NoteRequest
	// noteFailed is when it last failed to store one of those.
	noteFailed time.Time
}

// alarmOn returns failure, and wakes the supervisor unless that is nil.
func (d *Durable) alarmOn(failure error) error {
	if failure != nil {
		select {
		case d.alarm <- struct{}{}:
		default:
		}
	}
	return failure
}

func (s *supervisor) run(ctx context.Context) {
	tick := time.NewTicker(checkEvery)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
		case <-s.alarm:
		case r := <-s.notes:
			s.note(ctx, r)
		case <-ctx.Done():
			return
		}
		s.mend()
		trouble := s.trouble()
		if trouble != s.logged && trouble != "" {
			s.log.Error(trouble)
		}
		s.logged = trouble
		refusals, subjects := s.drops.recent()
		s.jobs.report(ctx, trouble, refusals, subjects)
	}
}

func (s *supervisor) mend() {
	in := s.current
	switch {
	case in == nil:
		s.tryAgain()
	case in.refusing != nil:
		s.drops.refused(everyStream, in.refusing.Error())
		if s.hasRoom() {
			s.tryAgain()
		}
	case in.atLimit():
		// Nodes say so in the status, and deal with a batch that is the cause.
		s.drops.refused(everyStream, storageWasFull)
		if in.hasGainedRoom() {
			s.tryAgain()
		}
	}
	if s.current == nil {
		return
	}
	if failure := s.current.failure(); failure != nil {
		s.drops.refused(everyStream, failure.Error())
		s.replace(failure)
	}
}

func (s *supervisor) tryAgain() {
	since := time.Since(s.tried)
	if since < s.pause {
		return
	} else if since > 2*longestPause {
		s.pause = 0
	}
	s.replace(nil)
	s.tried, s.pause = time.Now(), min(max(2*s.pause, shortestPause), longestPause)
}

func (s *supervisor) replace(refusing error) { s.logStart(s.restart(refusing)) }

func (s *supervisor) logStart(err error) {
	if err != nil {
		s.log.Error("the server did not start again, and will be tried once more", "cause", err)
	} else if s.current.refusing == nil {
		s.log.Info("the server has started again")
	}
}

func (s *supervisor) hasRoom() bool {
	free, err := freeBytes(s.options.StoreDir)
	return err != nil || free >= roomBytes
}

// trouble returns what keeps the server from storing, or "".
func (s *supervisor) trouble() string {
	switch in := s.current; {
	case in != nil && in.refusing == nil:
		return ""
	case !s.hasRoom():
		return fmt.Sprintf("the disk is full; serve goes on by itself once %s has room, which `riffle remove` can make", s.options.StoreDir)
	case in != nil:
		return fmt.Sprintf("the disk has refused a write (%s); serve tries again by itself", in.refusing)
	}
	return ""
}
