package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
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

	// The relay keeps plain publishes well below these bounds on a stream's queue.
	queueMessages = 1 << 20
	queueBytes    = 256 << 20
)

var errNoRoom = errors.New("no space left on device")

// instance is one run of a Durable's nats-server.
type instance struct {
	relay
	store storeFolder
	log   *serverLog
	// capacity is what the streams held at the start, and the free space.
	capacity int64
	// cramped is set if the disk was full at the start.
	cramped bool

	ctx         context.Context
	cutClients  context.CancelFunc
	connections sync.WaitGroup
}

func startInstance(options server.Options, drops *dropDetector, log *slog.Logger) (_ *instance, err error) {
	reserve := filepath.Join(options.StoreDir, reserveFile)
	in := &instance{store: storeFolder(filepath.Join(options.StoreDir, server.JetStreamStoreDir)), log: &serverLog{log: log, refused: drops.refused}}
	if err := errors.Join(os.RemoveAll(reserve), os.MkdirAll(string(in.store), 0o700)); err != nil {
		return nil, err
	}
	if err := in.store.recover(); err != nil {
		return nil, fmt.Errorf("cannot recover the streams: %w", err)
	}
	used, free, err := in.space()
	if err != nil {
		return nil, err
	}
	in.capacity, in.cramped = used+free, free < roomBytes
	// The server's own limit may lie below what it holds, and then it takes nothing though the disk has room.
	options.JetStreamMaxStore = max(used+free/4*3, 1)
	options.StreamMaxBufferedMsgs, options.StreamMaxBufferedSize = queueMessages, queueBytes
	in.drops = drops
	if in.barrier, err = newBarrier(in.store); err != nil {
		options.SyncAlways = true
		log.Info("the server syncs each message by itself, which is slow", "cause", err)
	}
	if in.server, err = start(&options, in.log); err != nil {
		return nil, errors.Join(err, in.barrier.close())
	}
	in.ctx, in.cutClients = context.WithCancel(context.Background())
	if err := in.barrier.arm(); err != nil {
		return nil, errors.Join(err, in.stop())
	}
	if !in.cramped && os.WriteFile(reserve, make([]byte, reserveBytes), 0o600) != nil {
		in.cramped = true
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

// failure returns why the server cannot store all that it should until it starts again, or nil.
func (in *instance) failure() error {
	if cause := in.log.writeError.Load(); cause != nil {
		return errors.New(*cause)
	}
	if in.cramped {
		return errNoRoom
	}
	return in.barrier.failure()
}

// atLimit reports whether the server refuses all messages because it holds as much as it may.
func (in *instance) atLimit() bool {
	info, err := in.server.Jsz(nil)
	return err == nil && int64(info.Store) > info.Config.MaxStore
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
	shutDown(in.server)
	if in.failure() == nil {
		return in.barrier.close()
	}
	// The index of a stream that has failed to write may count a message that it does not have.
	return errors.Join(in.barrier.close(), in.store.dropIndexes())
}
