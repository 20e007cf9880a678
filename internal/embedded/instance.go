package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/riffle/riffle/internal/broker"
)

const (
	// reserveFile is given up while the server starts, as it writes a little to recover its streams.
	// So it starts on a full disk too, and jobs can be removed.
	reserveFile  = "riffle.reserve"
	reserveBytes = 1 << 20
	// roomBytes is the least free space that is worth a restart.
	roomBytes = 4 << 20
	// drainFor is how long the streams have to store what the server has taken, when it stops.
	drainFor = 500 * time.Millisecond
	// stopFor is how long a server that has lacked room may take to stop.
	stopFor = 10 * time.Second

	// The relay keeps plain publishes well below these bounds on a stream's queue.
	queueMessages = 1 << 20
	queueBytes    = 256 << 20
)

// errNoRoom stands for a write that would fail.
var errNoRoom = errors.New("no space left on device")

var errLockedUp = errors.New("the server has locked up on the full disk")

// instance is one run of a Durable's nats-server.
type instance struct {
	relay
	store storeFolder
	log   *serverLog
	// capacity is what the streams held at the start, and the free space.
	capacity int64
	// limit is how much the streams may hold, unless refusing is set.
	limit int64
	// refusing, if it is set, is why the server stores no message. It still answers, and deletes.
	refusing error

	ctx         context.Context
	cutClients  context.CancelFunc
	connections sync.WaitGroup
}

// newInstance starts a server that refuses messages if a cause for that is given, or the disk is full.
func (d *Durable) newInstance(refusing error) (_ *instance, err error) {
	options := d.options
	reserve := filepath.Join(options.StoreDir, reserveFile)
	in := &instance{store: storeFolder(filepath.Join(options.StoreDir, server.JetStreamStoreDir)), refusing: refusing,
		log: &serverLog{log: d.log, refused: d.drops.refused}}
	if err := errors.Join(os.RemoveAll(reserve), os.MkdirAll(string(in.store), 0o700)); err != nil {
		return nil, err
	}
	if err := in.store.recover(); err != nil {
		return nil, fmt.Errorf("cannot recover the streams: %w", err)
	}
	if err := MendChecksums(string(in.store)); err != nil {
		return nil, fmt.Errorf("cannot recover the streams' settings: %w", err)
	}
	used, free, err := in.space()
	if err != nil {
		return nil, err
	}
	if free < roomBytes {
		in.refusing = errNoRoom
	} else if in.refusing == nil {
		in.refusing = cmp.Or(os.WriteFile(reserve, make([]byte, reserveBytes), 0o600),
			os.WriteFile(filepath.Join(options.StoreDir, noteReserveFile), make([]byte, noteReserveBytes), 0o600))
	}
	// The server's own choice may lie below what it holds. Nor does the limit fall when other files
	// fill the disk, as nodes would blame a batch for that.
	in.capacity, in.limit = used+free, max(options.JetStreamMaxStore, used+free/4*3)
	options.JetStreamMaxStore, options.StreamMaxBufferedMsgs, options.StreamMaxBufferedSize = in.limit, queueMessages, queueBytes
	if in.refusing != nil {
		options.JetStreamMaxStore, options.ServerName = 1, broker.RefusingServer
	} else if in.barrier, err = newBarrier(in.store); err != nil {
		d.log.Info("the server syncs each message by itself, which is slow", "cause", err)
	}
	options.SyncAlways = in.barrier == nil
	if in.server, err = start(&options, in.log); err != nil {
		return nil, errors.Join(err, in.barrier.close())
	}
	if in.refusing != nil {
		in.store.keepTombstoneRoom(free)
	}
	in.drops, in.vouch = d.drops, func() error { return d.alarmOn(in.failure()) }
	in.ctx, in.cutClients = context.WithCancel(context.Background())
	if err := in.barrier.arm(); err != nil {
		return nil, errors.Join(err, in.stop())
	}
	return in, nil
}

func (in *instance) space() (used, free int64, err error) {
	used, err = in.store.bytes()
	if err == nil {
		free, err = freeBytes(string(in.store))
	}
	return used, free, err
}

// take serves a client. It must not be called once stop has been.
func (in *instance) take(client net.Conn) {
	in.connections.Go(func() { in.serve(in.ctx, client) })
}

// failure syncs, and returns why the server must not be believed any more, or nil. A stream that has
// failed to write a message counts it all the same, so that readers would take it for lost.
func (in *instance) failure() error {
	if err := in.barrier.wait(); err != nil {
		return fmt.Errorf("cannot sync: %w", err)
	}
	if cause := in.log.writeError.Load(); cause != nil && in.refusing == nil {
		return errors.New(*cause)
	}
	return nil
}

// atLimit reports whether the server refuses all messages because it holds as much as it may.
func (in *instance) atLimit() bool {
	// To ask takes a look at every stream.
	if hit := in.log.limitHit.Load(); hit == nil || time.Since(*hit) > 2*limitLineEvery {
		return false
	}
	info, err := in.server.Jsz(nil)
	return err == nil && int64(info.Store) > in.limit
}

// hasGainedRoom reports whether the server would have a higher limit if it started now, since other files are gone.
func (in *instance) hasGainedRoom() bool {
	used, free, err := in.space()
	return err == nil && free >= roomBytes && used+free >= in.capacity+max(roomBytes, in.capacity/100)
}

func (in *instance) stop() error {
	in.cutClients()
	in.connections.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), drainFor)
	defer cancel()
	in.awaitQueues(ctx, func(q server.IpqueueszStatusIPQ) bool { return q.Pending+q.InProgress == 0 })
	if in.refusing == nil && in.log.writeError.Load() == nil {
		shutDown(in.server)
	} else if !shutDownWithin(in.server, stopFor) {
		return errLockedUp
	}
	if in.log.writeError.Load() == nil {
		return in.barrier.close()
	}
	// The index of a stream that has failed to write may count a message that it does not have.
	return errors.Join(in.barrier.close(), in.store.dropIndexes())
}
