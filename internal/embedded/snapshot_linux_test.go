package embedded

import (
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

// fakeStream changes one stream's files as a server does.
type fakeStream struct {
	*testing.T
	store   storeFolder
	barrier *barrier
}

func newFakeStream(t *testing.T) *fakeStream {
	s := &fakeStream{T: t, store: storeFolder(filepath.Join(t.TempDir(), server.JetStreamStoreDir))}
	s.write("msgs/1.blk", "one")
	var err error
	s.barrier, err = newBarrier(s.store)
	s.check(err)
	t.Cleanup(func() { s.check(s.barrier.syncer.close()) })
	s.check(s.barrier.arm())
	return s
}

func (s *fakeStream) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *fakeStream) path(name string) string { return s.store.path("$G/streams/S/" + name) }

func (s *fakeStream) write(name, text string) {
	s.check(os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	file, err := os.OpenFile(s.path(name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	s.check(err)
	_, err = file.WriteString(text)
	s.check(errors.Join(err, file.Close()))
}

func (s *fakeStream) rename(from, to string) { s.check(os.Rename(s.path(from), s.path(to))) }

func (s *fakeStream) sync() { s.check(s.barrier.wait()) }

func (s *fakeStream) recoversAs(want map[string]string) {
	s.Helper()
	s.check(s.store.recover())
	got := map[string]string{}
	s.check(filepath.WalkDir(s.path(""), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		got[strings.TrimPrefix(path, s.path("")+"/")] = string(text)
		return err
	}))
	if !maps.Equal(got, want) {
		s.Errorf("got %v, want %v", got, want)
	}
}

func TestACrashUndoesWhatWasReplacedOrDeletedSinceTheLastSync(t *testing.T) {
	s := newFakeStream(t)
	s.write("msgs/2.blk", "two")
	s.write("msgs/3.blk", "three")
	s.write("msgs/index.db", "ahead")
	s.sync()
	s.check(os.Remove(s.path("msgs/1.blk")))
	s.write("msgs/2.new", "")
	s.rename("msgs/2.new", "msgs/2.blk")
	s.write("msgs/3.blk", " and more")
	s.write("msgs/4.blk", "beyond a hole")
	s.recoversAs(map[string]string{"msgs/1.blk": "one", "msgs/2.blk": "two", "msgs/3.blk": "three and more"})
}

func TestASnapshotFollowsAPurge(t *testing.T) {
	s := newFakeStream(t)
	s.write("msgs/2.blk", "tombstone")
	s.check(os.Mkdir(s.path("__new_msgs__"), 0o700))
	s.rename("msgs/2.blk", "__new_msgs__/2.blk")
	s.rename("msgs", "__msgs__")
	s.sync()
	s.rename("__new_msgs__", "msgs")
	s.check(os.RemoveAll(s.path("__msgs__")))
	s.sync()
	s.write("msgs/3.blk", "three")
	s.sync()
	s.check(os.RemoveAll(s.path("msgs")))
	s.recoversAs(map[string]string{"msgs/2.blk": "tombstone", "msgs/3.blk": "three"})
}

func TestMoreChangesThanInotifyHoldsAreAllFound(t *testing.T) {
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	events, _ := strconv.Atoi(strings.TrimSpace(string(limit)))
	if err != nil || events > 1<<16 {
		t.Skip("the queue is too long to fill")
	}
	s := newFakeStream(t)
	s.write("obs/C/o.dat", "acks")
	s.sync()
	for range events/2 + 1 {
		s.write("msgs/a.tmp", "a")
		s.write("msgs/b.tmp", "b")
	}
	s.write("msgs/2.blk", "two")
	s.check(errors.Join(os.Remove(s.path("msgs/1.blk")), os.RemoveAll(s.path("obs"))))
	s.watchesAre(1)
	s.recoversAs(map[string]string{"msgs/2.blk": "two"})
}

func TestNoSyncFollowsOneThatFailed(t *testing.T) {
	s := newFakeStream(t)
	obstacle := s.store.nextLink("$G/streams/S/msgs/2.blk")
	s.check(os.MkdirAll(filepath.Join(obstacle, "in the way"), 0o700))
	s.write("msgs/2.blk", "two")
	first := s.barrier.wait()
	s.check(os.RemoveAll(obstacle))
	if second := s.barrier.wait(); first == nil || second == nil {
		t.Errorf("the syncs gave %v and %v", first, second)
	}
	s.recoversAs(map[string]string{"msgs/1.blk": "one"})
}

func TestAnotherServerMakesTheSnapshotsVoid(t *testing.T) {
	s := newFakeStream(t)
	other, err := start(&server.Options{StoreDir: filepath.Dir(string(s.store))}, &serverLog{log: slog.New(slog.DiscardHandler)})
	s.check(err)
	shutDown(other)
	s.write("msgs/2.blk", "its own")
	s.recoversAs(map[string]string{"msgs/1.blk": "one", "msgs/2.blk": "its own"})
}
