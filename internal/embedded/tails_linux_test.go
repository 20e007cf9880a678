package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// files returns what is known of each file that recovery needs.
func (s storeFolder) files() (map[string]fs.FileInfo, error) {
	files := map[string]fs.FileInfo{}
	err := s.walk(".", func(path string, entry fs.DirEntry) error {
		info, err := entry.Info()
		if _, rest := splitStream(path); err == nil && rest != "" && !entry.IsDir() {
			files[path] = info
		}
		return unlessGone(err)
	})
	return files, err
}

// syncAfter syncs after an action, and fails unless that covers each file that the action has made or grown.
func syncAfter(s *syncer, action func() error) error {
	before, err := s.store.files()
	if err := errors.Join(err, action()); err != nil {
		return err
	}
	after, errFiles := s.store.files()
	changes, errTake := s.watcher.take()
	r, err := s.newRound(changes)
	if err := errors.Join(errFiles, errTake, err); err != nil {
		return err
	}
	for file, now := range after {
		was, existed := before[file]
		changed := !existed || !os.SameFile(was, now) || was.Size() != now.Size()
		// The server deletes what it has purged a moment later.
		_, gone := os.Stat(s.store.path(file))
		if changed && gone == nil && !r.written[file] {
			return fmt.Errorf("%s has changed, and is not synced", file)
		}
	}
	return r.finish()
}

// This holds the server to what tails_linux.go says of it.
func TestASyncCoversAllThatTheServerHasWritten(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			s := newFakeStream(t)
			s.check(os.RemoveAll(s.path("")))
			running, err := start(&server.Options{StoreDir: filepath.Dir(string(s.store))}, &serverLog{log: slog.New(slog.DiscardHandler)})
			s.check(err)
			defer shutDown(running)
			nc, err := nats.Connect("", nats.InProcessServer(running))
			s.check(err)
			defer nc.Close()
			js, err := jetstream.New(nc)
			s.check(err)
			u := &streamUser{T: t, js: js, random: rand.New(rand.NewPCG(seed, 0))}
			s.check(syncAfter(s.barrier.syncer, u.create))
			actions := []func() error{u.publish, u.publish, u.publish, u.publish, u.publish, u.publish, u.erase, u.purge, u.consume, u.rebuild}
			for step := range 300 {
				if err := syncAfter(s.barrier.syncer, actions[u.random.IntN(len(actions))]); err != nil {
					t.Fatalf("step %d: %v", step, err)
				}
			}
		})
	}
}

// streamUser does to a stream what makes a server append to, begin, rewrite, move and delete files.
type streamUser struct {
	*testing.T
	js     jetstream.JetStream
	random *rand.Rand
	stream jetstream.Stream
}

func (u *streamUser) create() (err error) {
	// So low a limit gives it small blocks.
	u.stream, err = u.js.CreateStream(u.Context(), jetstream.StreamConfig{Name: "S", Subjects: []string{"s.*"}, MaxBytes: 120_000,
		Compression: jetstream.StoreCompression(u.random.IntN(2))})
	return err
}

func (u *streamUser) subject() string { return fmt.Sprint("s.", u.random.IntN(2)) }

func (u *streamUser) publish() error {
	_, err := u.js.Publish(u.Context(), u.subject(), make([]byte, u.random.IntN(20_000)))
	return err
}

func (u *streamUser) erase() error {
	last, err := u.stream.GetLastMsgForSubject(u.Context(), u.subject())
	switch {
	case errors.Is(err, jetstream.ErrMsgNotFound):
		return nil
	case err != nil:
		return err
	case u.random.IntN(2) == 0:
		return u.stream.DeleteMsg(u.Context(), last.Sequence)
	}
	return u.stream.SecureDeleteMsg(u.Context(), last.Sequence)
}

func (u *streamUser) purge() error {
	ways := [][]jetstream.StreamPurgeOpt{nil, {jetstream.WithPurgeKeep(2)}, {jetstream.WithPurgeSubject(u.subject())}}
	return u.stream.Purge(u.Context(), ways[u.random.IntN(len(ways))]...)
}

func (u *streamUser) consume() error {
	_, err := u.stream.CreateOrUpdateConsumer(u.Context(), jetstream.ConsumerConfig{Durable: "C", FilterSubject: u.subject()})
	return err
}

func (u *streamUser) rebuild() error {
	if u.random.IntN(3) > 0 {
		config := u.stream.CachedInfo().Config
		config.Description += "."
		_, err := u.js.UpdateStream(u.Context(), config)
		return err
	}
	if err := u.js.DeleteStream(u.Context(), "S"); err != nil {
		return err
	}
	return u.create()
}

func TestTheWatchFindsTheBlockThatIsOpen(t *testing.T) {
	for name, prepare := range map[string]func(*fakeStream){
		"beside files that are no blocks": func(s *fakeStream) { s.write("msgs/2 copy.blk", ""); s.write("msgs/3.key", "") },
		"after the newest has gone":       func(s *fakeStream) { s.write("msgs/2.blk", ""); s.sync(); s.check(os.Remove(s.path("msgs/2.blk"))) },
		"after a change of inode":         func(s *fakeStream) { s.write("msgs/1.new", ""); s.rename("msgs/1.new", "msgs/1.blk") },
		"after its folder was away":       func(s *fakeStream) { s.rename("msgs", "away"); s.sync(); s.rename("away", "msgs") },
		"in a stream that was made anew": func(s *fakeStream) {
			s.write("msgs/9.blk", "")
			s.sync()
			s.check(os.Rename(s.path(""), s.store.path("$G/streams/.S")))
			s.write("msgs/1.blk", "")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFakeStream(t)
			prepare(s)
			block, err := os.OpenFile(s.path("msgs/1.blk"), os.O_APPEND|os.O_WRONLY, 0)
			s.check(err)
			defer func() { s.check(block.Close()) }()
			for range 4 {
				s.check(syncAfter(s.barrier.syncer, func() error {
					_, err := block.WriteString("more")
					return err
				}))
			}
		})
	}
}

func TestAnyOtherFileIsSyncedOnceItIsClosed(t *testing.T) {
	s := newFakeStream(t)
	s.write("msgs/2.blk", "two")
	s.write("meta.inf", "settings")
	s.sync()
	s.check(syncAfter(s.barrier.syncer, func() error {
		s.write("msgs/1.blk", " and more")
		s.write("meta.inf", " and more")
		return nil
	}))
}

// watchesAre checks the watcher's books against the kernel's.
func (s *fakeStream) watchesAre(blocks int) {
	s.Helper()
	// The end of a watch that one sync drops is read by the next.
	s.sync()
	s.sync()
	w := s.barrier.syncer.watcher
	info, err := os.ReadFile(fmt.Sprint("/proc/self/fdinfo/", w.inotify))
	s.check(err)
	if inKernel := strings.Count(string(info), "inotify wd:"); len(w.tails) != blocks || len(w.blocks) != blocks || inKernel != len(w.folders)+blocks {
		s.Errorf("want %d blocks watched; the kernel has %d watches for the tails %v, the blocks %v and the folders %v", blocks, inKernel, w.tails, w.blocks, w.folders)
	}
}

func TestOnlyTheNewestBlockStaysWatched(t *testing.T) {
	s := newFakeStream(t)
	for _, block := range []string{"msgs/2.blk", "msgs/2.blk", "msgs/3.blk"} {
		s.write(block, "more")
		s.watchesAre(1)
	}
	s.rename("msgs", "__msgs__")
	s.watchesAre(1)
	s.check(os.RemoveAll(s.path("")))
	s.watchesAre(0)
}
