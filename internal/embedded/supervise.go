package embedded

import (
	"context"
	"errors"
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

var errDown = errors.New("it is down")

// supervise restarts the server when that helps, and tells the jobs what is wrong. Only it changes d.current while it runs.
func (d *Durable) supervise(ctx context.Context, jobs *reporter) {
	var (
		restarted time.Time
		pause     time.Duration
		logged    string
	)
	for broker.Sleep(ctx, checkEvery) == nil {
		trouble, mendable := d.diagnose()
		if trouble != logged && trouble != "" {
			d.log.Error(trouble)
		}
		logged = trouble
		refusals, subjects := d.drops.recent()
		jobs.report(ctx, trouble, refusals, subjects)
		if !mendable || time.Since(restarted) < pause || ctx.Err() != nil {
			continue
		}
		if time.Since(restarted) > 2*longestPause {
			pause = 0
		}
		d.restart()
		restarted, pause = time.Now(), min(max(2*pause, shortestPause), longestPause)
	}
}

// diagnose returns what keeps the server from storing, if anything does, and whether a restart may mend that now.
func (d *Durable) diagnose() (trouble string, mendable bool) {
	in, folder := d.current, d.options.StoreDir
	free, err := freeBytes(folder)
	hasRoom := err != nil || free >= roomBytes
	full := fmt.Sprintf("the disk of %s is full; serve goes on by itself once there is room, which `riffle remove` can make", folder)
	failure := errDown
	if in != nil {
		_ = in.barrier.wait() // failure returns it
		failure = in.failure()
	}
	switch {
	case failure != nil && !hasRoom:
		return full, false
	case failure != nil:
		return fmt.Sprintf("the server has failed to write to %s, and starts again: %s", folder, failure), true
	case in.atLimit():
		// Nodes say so in the status, and deal with a batch that is the cause.
		d.drops.refused(everyStream, "JetStream's storage was full")
		return "", in.hasGainedRoom()
	}
	return "", false
}

func (d *Durable) restart() {
	if err := d.stopInstance(); err != nil {
		d.log.Error("the server did not stop cleanly", "cause", err)
	}
	if err := d.startInstance(); err != nil {
		d.log.Error("the server did not start again, and will be tried once more", "cause", err)
		return
	}
	d.log.Info("the server has started again")
}
