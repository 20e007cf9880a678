package embedded

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/riffle/riffle/internal/broker"
)

const (
	// noteReserveFile is given up for the first abort on a full disk, and leaves room for more.
	noteReserveFile  = "riffle.reserve.abort"
	noteReserveBytes = 256 << 10
	// noteBytes is the least free space with which a note is tried.
	noteBytes = 64 << 10
	// declineFor is how long no note is tried after one has failed, so that its asker hears of that.
	declineFor = 5 * time.Second
)

// note stores an abort's note while the server refuses messages.
func (s *supervisor) note(ctx context.Context, r broker.NoteRequest) {
	in := s.current
	if in == nil || in.refusing == nil || time.Since(s.noteFailed) < declineFor || !s.hasRoomForNote() {
		r.Decline()
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopForRestart()
	if err := s.writeAlone(in.store, func(conn *broker.Conn) error { return r.Grant(ctx, conn) }); err != nil {
		s.log.Error("cannot note an abort", "cause", err)
		defer func() { s.noteFailed = time.Now() }()
	}
	// A request that waits is from the last server, and its asker repeats it if need be.
	select {
	case <-s.notes:
	default:
	}
	s.logStart(s.startInstance(in.refusing))
}

func (s *supervisor) hasRoomForNote() bool {
	free, _ := freeBytes(s.options.StoreDir) // what is not known counts as none
	if reserve, err := os.Stat(filepath.Join(s.options.StoreDir, noteReserveFile)); err == nil {
		free += reserve.Size()
	}
	return free >= noteBytes
}

// writeAlone runs a server that takes messages, and has no client but write to use up the room. It needs d.mu and no instance.
func (d *Durable) writeAlone(store storeFolder, write func(*broker.Conn) error) error {
	options, log := d.options, &serverLog{log: d.log}
	options.JetStreamMaxStore, options.SyncAlways = math.MaxInt64, true
	if err := errors.Join(os.RemoveAll(filepath.Join(options.StoreDir, noteReserveFile)), store.recover()); err != nil {
		return err
	}
	server, err := start(&options, log)
	if err != nil {
		return err
	}
	conn, err := d.connectTo(server)
	if err == nil {
		err = write(conn)
		conn.Close()
	}
	shutDown(server)
	if log.writeError.Load() != nil {
		err = errors.Join(err, store.dropIndexes())
	}
	return err
}
