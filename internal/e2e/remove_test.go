//go:build unix

package e2e

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

func (b *bed) hasNoTraceOf(job string) {
	b.t.Helper()
	if left := slices.DeleteFunc(b.streamNames(), func(name string) bool { return !strings.HasPrefix(name, "riffle_"+job+"_") }); len(left) > 0 {
		b.t.Errorf("the streams %q are left", left)
	}
	remove := b.start("riffle", "remove", job, "--yes")
	remove.exits(2)
	remove.says("no job is deployed")
}

// keepFull takes all room that comes free, until the returned function is called.
func (b *bed) keepFull() (stop func()) {
	b.fillStorage()
	ctx, cancel := context.WithCancel(b.t.Context())
	var racers sync.WaitGroup
	for _, size := range []int{256 << 10, 4 << 10, 1} {
		racers.Go(func() {
			for data := make([]byte, size); ctx.Err() == nil; {
				_, _ = b.js.Publish(ctx, "ballast", data, jetstream.WithRetryAttempts(0)) // most are refused
			}
		})
	}
	return func() {
		cancel()
		racers.Wait()
	}
}

func TestRemoveWorksOnFullStorage(t *testing.T) {
	t.Parallel()
	atEachLimit(t, func(b *bed, limit func(int)) {
		b.deploy("j", sortJob)
		b.deploy("bare", sortJob)
		limit(smallStorage)
		b.nodes(1)
		b.staffed("j", 2)
		b.fillStorage()
		producer := b.start("producer", "j", b.write("in.jsonl", padded(1)), "--batch", "b")
		producer.says("storage is full")
		stop := b.keepFull()
		defer stop()
		b.run("riffle", "remove", "j", "--yes")
		b.hasNoTraceOf("j")
		producer.exits(2)

		// A job with nothing to free leaves no room even to delete its key.
		blobs, err := b.js.Stream(b.t.Context(), b.open("bare").BlobStream())
		b.check(err)
		b.check(blobs.Purge(b.t.Context()))
		b.fillStorage()
		b.run("riffle", "remove", "bare", "--yes")
		b.hasNoTraceOf("bare")
	})
}

func TestARemoveOnFullStorageIsFinishedAfterAnyCut(t *testing.T) {
	t.Parallel()
	for _, step := range []string{"STREAM.PURGE.", "_input", "_results", "_blobs", "_commits"} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			b := newNATSBed(t, 1)
			b.deploy("j", copyJob)
			b.limitStorage(smallStorage)
			b.fillStorage()
			link := newProxy(t, b.addresses[0])
			link.stallAt("$KV.riffle_jobs.j", step)
			remove := b.start("riffle", "remove", "j", "--yes", "--server", link.url())
			eventually(t, "the removal has come to "+step, link.isStalled)
			remove.kill()
			link.cut()
			b.fillStorage()
			b.run("riffle", "remove", "j", "--yes")
			b.hasNoTraceOf("j")
		})
	}
}

func TestAJobWhoseRecordIsDamagedIsRemoved(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", copyJob)
	b.deploy("j_2", copyJob)
	b.publish("$KV."+wire.JobsBucket+".j", "\x01garbage")
	b.run("riffle", "remove", "j", "--yes")
	b.status("j_2")
	b.run("riffle", "remove", "j_2", "--yes")
	b.hasNoTraceOf("j")
}
