package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sys/unix"
)

// disk is a file system of the test's own, in an image.
type disk struct {
	t             *testing.T
	image, folder string
}

// newDisk skips the test where it cannot make or mount one.
func newDisk(t *testing.T, fileSystem string) *disk {
	t.Helper()
	const bytes = 2 << 30
	dir := t.TempDir()
	d := &disk{t, filepath.Join(dir, "image"), filepath.Join(dir, "disk")}
	d.check(errors.Join(os.Mkdir(d.folder, 0o700), os.WriteFile(d.image, nil, 0o600), os.Truncate(d.image, bytes)))
	options := []string{"-q", d.image}
	if fileSystem == "ext4" {
		options = append(options, "-m", "0") // or root could fill more than is free
	}
	if said, err := exec.Command("mkfs."+fileSystem, options...).CombinedOutput(); err != nil {
		t.Skipf("cannot make a file system: %v %s", err, said)
	}
	if err := d.mount(); err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { d.check(unix.Unmount(d.folder, unix.MNT_DETACH)) })
	return d
}

func (d *disk) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *disk) mount() error {
	if said, err := exec.Command("mount", "-o", "loop", d.image, d.folder).CombinedOutput(); err != nil {
		return fmt.Errorf("cannot mount: %w: %s", err, said)
	}
	return nil
}

// losePower loses all data that was not synced. The names of files survive, as they do when
// another program happens to sync, and that is the worse case.
func (d *disk) losePower() {
	d.t.Helper()
	var inside, outside unix.Stat_t
	d.check(errors.Join(unix.Stat(d.folder, &inside), unix.Stat(d.image, &outside)))
	if inside.Dev == outside.Dev {
		d.t.Fatal("the disk is not mounted")
	}
	const shutDown, keepJournal = 0x8004587d, 1 // FS_IOC_SHUTDOWN and its flag LOGFLUSH
	root, err := os.Open(d.folder)
	d.check(err)
	d.check(errors.Join(unix.IoctlSetPointerInt(int(root.Fd()), shutDown, keepJournal), root.Close()))
	// A command that another test is starting holds our files for a moment.
	eventually(d.t, "the disk is unmounted", func() bool { return unix.Unmount(d.folder, 0) == nil })
	d.check(d.mount())
}

// fill takes all room, and returns what gives it back.
func (d *disk) fill() (free func()) {
	d.t.Helper()
	file, err := os.CreateTemp(d.folder, "filler")
	d.check(err)
	for size, end := int64(256<<20), int64(0); size >= 1024; {
		if unix.Fallocate(int(file.Fd()), 0, end, size) == nil {
			end += size
		} else {
			size /= 2
		}
	}
	d.check(file.Close())
	return func() { d.check(os.Remove(file.Name())) }
}

// numberedSender sends {"n":1} and so on to a job, each until it is acknowledged.
type numberedSender struct {
	acked atomic.Int64
	// finish returns how many were sent.
	finish func() int
}

func (b *bed) sendNumbered(job string, padding int) *numberedSender {
	s := new(numberedSender)
	var stopping atomic.Bool
	var sending sync.WaitGroup
	sending.Go(func() {
		for !stopping.Load() && b.t.Context().Err() == nil {
			n := s.acked.Load() + 1
			m := &nats.Msg{Subject: "riffle." + job + ".in", Data: fmt.Appendf(nil, `{"n":%d,"pad":%q}`, n, strings.Repeat("x", padding)),
				Header: nats.Header{"Riffle-Producer": {"p"}, "Riffle-Seq": {strconv.FormatInt(n-1, 10)}}}
			for b.t.Context().Err() == nil {
				ctx, cancel := context.WithTimeout(b.t.Context(), 500*time.Millisecond)
				_, err := b.js.PublishMsg(ctx, m, jetstream.WithRetryAttempts(0))
				if err == nil {
					cancel()
					break
				}
				<-ctx.Done()
				cancel()
			}
			s.acked.Store(n)
		}
	})
	b.t.Cleanup(sending.Wait)
	s.finish = func() int {
		stopping.Store(true)
		sending.Wait()
		return int(s.acked.Load())
	}
	return s
}

func (s *numberedSender) getsOn(t *testing.T, more int64) {
	t.Helper()
	goal := s.acked.Load() + more
	eventually(t, "more records are acknowledged", func() bool { return s.acked.Load() >= goal })
}

func numberedRows(count int) string {
	var rows strings.Builder
	for n := 1; n <= count; n++ {
		fmt.Fprintf(&rows, "{\"n\":%d}\n", n)
	}
	return rows.String()
}

// onEachFileSystem runs a test with serve on a disk of its own, and a job j that passes on the field n.
func onEachFileSystem(t *testing.T, test func(*testing.T, *disk, *bed)) {
	for _, fileSystem := range []string{"ext4", "xfs"} {
		t.Run(fileSystem, func(t *testing.T) {
			t.Parallel()
			d := newDisk(t, fileSystem)
			b := newEmbeddedBed(t, "--data", filepath.Join(d.folder, "data"))
			b.deploy("j", "steps: [{select: n}]")
			test(t, d, b)
		})
	}
}

func TestServeLosesNothingWithThePower(t *testing.T) {
	t.Parallel()
	onEachFileSystem(t, func(t *testing.T, d *disk, b *bed) {
		var seen transcript
		_, err := b.nc.Subscribe("riffle.j.results.>", func(m *nats.Msg) {
			_, _ = fmt.Fprintf(&seen, "%s\n", m.Header.Get("Nats-Sequence")) // it takes all
		})
		b.check(err)
		// Records of this size make the server begin, compact and delete files.
		sender := b.sendNumbered("j", 30_000)
		for range 3 {
			rows := len(seen.String())
			sender.getsOn(t, 300)
			eventually(t, "more rows have come", func() bool { return len(seen.String()) > rows })
			b.servers[0].kill()
			d.losePower()
			b.servers[0].start()
		}
		sender.getsOn(t, 10)
		b.resultsAre("j", numberedRows(sender.finish()))
		// A row that had been seen and then lost would be published again.
		var last int
		for _, field := range strings.Fields(seen.String()) {
			sequence, err := strconv.Atoi(field)
			b.check(err)
			if sequence <= last {
				t.Fatalf("result %d came after %d", sequence, last)
			}
			last = sequence
		}
	})
}

func (b *bed) saysTheDiskIsFull() {
	b.t.Helper()
	b.servers[0].says("the disk is full; serve goes on by itself")
	b.until("j", "says that the disk is full", func(s status) bool { return strings.Contains(s.Why, "the disk is full; serve goes on by itself") })
}

func TestServeGoesOnAfterAFullDisk(t *testing.T) {
	t.Parallel()
	onEachFileSystem(t, func(t *testing.T, d *disk, b *bed) {
		b.deploy("plain", "input: {subjects: hits}\nsteps: [{select: n}]")
		sender := b.sendNumbered("j", 30_000)
		sender.getsOn(t, 50)
		free := d.fill()
		eventually(t, "serve tells of a dropped publish", func() bool {
			err := b.nc.Publish("hits", fmt.Appendf(nil, `{"n":1,"pad":%q}`, strings.Repeat("x", 100_000)))
			// serve cuts its clients off to start again, which may be in the middle of this write.
			if !errors.Is(err, syscall.EPIPE) && !errors.Is(err, syscall.ECONNRESET) {
				b.check(err)
			}
			return strings.Contains(b.servers[0].stderr.String(), "were dropped")
		})
		b.saysTheDiskIsFull()
		free()
		b.servers[0].says("has started again")
		sender.getsOn(t, 50)
		b.resultsAre("j", numberedRows(sender.finish()))
		if s := b.until("j", "is well", func(s status) bool { return s.Why == "live results go out as records come" }); s.Failure != "" {
			t.Error(s.Failure)
		}
		b.until("plain", "tells of the drops", func(s status) bool { return strings.Contains(s.Why, "were dropped") })
	})
}

func TestRemovingAJobFreesAFullDisk(t *testing.T) {
	t.Parallel()
	for _, restarted := range []bool{false, true} {
		t.Run(fmt.Sprint("restarted=", restarted), func(t *testing.T) {
			t.Parallel()
			d := newDisk(t, "ext4")
			b := newEmbeddedBed(t, "--data", filepath.Join(d.folder, "data"))
			b.deploy("j", "steps: [{select: n}]")
			b.deploy("big", "steps: [{select: pad}]")
			big := b.sendNumbered("big", 500_000)
			big.getsOn(t, 40)
			b.hasRead("big", int64(big.finish()))
			b.until("big", "has nothing more to trim", func(s status) bool { return s.WorkingBytes < 2<<20 })
			sender := b.sendNumbered("j", 30_000)
			d.fill()
			b.saysTheDiskIsFull()
			if restarted {
				b.servers[0].signal(syscall.SIGTERM)
				b.servers[0].exits(0)
				d.fill()
				b.servers[0].start()
				eventually(t, "serve is ready again", func() bool { return strings.Count(b.servers[0].stderr.String(), "msg=ready") == 2 })
				b.saysTheDiskIsFull()
			}
			b.run("riffle", "remove", "big", "--yes")
			sender.getsOn(t, 50)
			b.resultsAre("j", numberedRows(sender.finish()))
		})
	}
}

func TestAPurgeOnAFullDiskDoesNotStopServeForGood(t *testing.T) {
	t.Parallel()
	// The tombstones of the first fit the room that serve keeps for them. Those of the second lock nats-server up.
	for _, messages := range []int{200, 5000} {
		t.Run(fmt.Sprint(messages), func(t *testing.T) {
			t.Parallel()
			d := newDisk(t, "ext4")
			first := filepath.Join(t.TempDir(), "j.yaml")
			d.check(os.WriteFile(first, []byte("steps: [{select: other}]"), 0o600))
			b := newEmbeddedBed(t, "--data", filepath.Join(d.folder, "data"), "--replace", first)
			b.servers[0].says("msg=ready")
			b.run("riffle", "deploy", "--replace", b.write("j.yaml", "steps: [{select: n}]"))
			b.stream(jetstream.StreamConfig{Name: "mixed", Subjects: []string{"mixed.*"}})
			b.publish("mixed.kept", "")
			for range messages {
				b.check(b.nc.Publish("mixed.purged", nil))
			}
			b.publish("mixed.kept", "")
			sender := b.sendNumbered("j", 30_000)
			free := d.fill()
			b.saysTheDiskIsFull()
			d.fill()
			b.reconnected()
			answer, err := b.nc.Request("$JS.API.STREAM.PURGE.mixed", []byte(`{"filter":"mixed.purged"}`), 3*time.Second)
			if messages == 200 && (err != nil || !strings.Contains(string(answer.Data), `"purged":200`)) {
				t.Fatalf("the purge gave %v, %v", answer, err)
			}
			free()
			sender.getsOn(t, 500)
			b.resultsAre("j", numberedRows(sender.finish()))
		})
	}
}

func TestAbortWorksOnAFullDisk(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		mebibytes int
		// noByteFree has others take what serve gives up, and noReserve takes its room for the note too.
		noByteFree, noReserve bool
	}{
		"a batch that makes room": {mebibytes: 20},
		"a batch that does not":   {mebibytes: 2, noByteFree: true},
		"no room for the note":    {mebibytes: 2, noByteFree: true, noReserve: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDisk(t, "ext4")
			data := filepath.Join(d.folder, "data")
			b := newEmbeddedBed(t, "--data", data)
			b.deploy("j", copyJob)
			b.run("producer", "j", b.write("in.jsonl", padded(c.mebibytes)), "--batch", "b", "--part", "1/2")
			b.until("j", "has read the batch", func(s status) bool {
				return len(s.OpenBatches) == 1 && s.OpenBatches[0].Read == int64(c.mebibytes<<10)
			})
			if c.noReserve {
				b.check(os.Remove(filepath.Join(data, "riffle.reserve.abort")))
			}
			b.stream(jetstream.StreamConfig{Name: "ballast", Subjects: []string{"ballast"}})
			free := d.fill()
			b.check(b.nc.Publish("ballast", make([]byte, 500_000)))
			b.saysTheDiskIsFull()
			if c.noByteFree {
				d.fill()
			}
			abort := b.start("riffle", "abort", "j", "--batch", "b")
			if c.noReserve {
				abort.exits(1)
				abort.says("nothing was deleted; make room")
				free()
				b.run("producer", "j", b.write("none.jsonl", ""), "--batch", "b", "--part", "2/2")
				same(t, "the batch", b.run("riffle", "results", "j", "--batch", "b"), padded(c.mebibytes))
				return
			}
			abort.exits(0)
			if c.noByteFree {
				abort.says("once the disk has room")
				free()
			}
			b.batchFails("b", "it was aborted")
			b.takesABatch("later")
		})
	}
}

func TestServeRaisesItsLimitWhenTheDiskGainsRoom(t *testing.T) {
	t.Parallel()
	d := newDisk(t, "ext4")
	data := filepath.Join(d.folder, "data")
	b := newEmbeddedBed(t, "--data", data)
	b.deploy("j", "steps: [{select: n}]")
	b.stream(jetstream.StreamConfig{Name: "ballast", Subjects: []string{"ballast"}})
	b.servers[0].signal(syscall.SIGTERM)
	b.servers[0].exits(0)
	room := filepath.Join(d.folder, "room")
	b.check(os.WriteFile(room, make([]byte, 16<<20), 0o600))
	free := d.fill()
	b.check(os.Remove(room))
	b.servers[0].start()
	b.reconnected()
	b.fillStorage()
	eventually(t, "serve tells of a dropped publish", func() bool {
		b.check(b.nc.Publish("riffle.j.in", []byte("{}")))
		return strings.Contains(b.servers[0].stderr.String(), "storage was full")
	})
	free()
	b.servers[0].says("has started again")
	b.sendNumbered("j", 0).getsOn(t, 10)
}

func TestABatchWaitsOutAFullDisk(t *testing.T) {
	t.Parallel()
	d := newDisk(t, "ext4")
	b := newEmbeddedBed(t, "--no-nodes", "--data", filepath.Join(d.folder, "data"))
	b.deploy("j", "steps: [{sort: [bytes, ts]}]")
	want := b.run("riffle", "run", "j.yaml", b.write("events.jsonl", strings.Join(webEvents(t, 60_000), "")))
	b.run("producer", "j", "events.jsonl", "--batch", "b")
	free := d.fill()
	b.nodes(1)
	b.saysTheDiskIsFull()
	outlast(6 * time.Second) // a batch that has filled the storage itself is aborted by then
	free()
	same(t, "the batch", b.run("riffle", "results", "j", "--batch", "b"), want)
}
