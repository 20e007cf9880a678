//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

const distinctJob = "{lanes: 1, partitions: 1, steps: [{distinct: [n, pad]}]}"

func (b *bed) failsAndLogs(job, words string) {
	b.t.Helper()
	if s := b.until(job, "has stopped", func(s status) bool { return s.Failure != "" }); !strings.Contains(s.Failure, words) {
		b.t.Fatalf("the failure lacks %q: %s", words, s.Failure)
	}
	if text := b.run("riffle", "status", job); !strings.Contains(text, job+" (failed): the job has stopped") {
		b.t.Errorf("the status is:\n%s", text)
	}
	b.servers[0].says(words)
}

func (b *bed) deleteStream(text string) {
	b.t.Helper()
	for _, name := range b.streamNames() {
		if strings.Contains(name, text) {
			b.check(b.js.DeleteStream(b.t.Context(), name))
		}
	}
}

func (b *bed) takesABatch(batch string) {
	b.t.Helper()
	b.run("producer", "j", b.write("one.jsonl", `{"n":1,"pad":""}`+"\n"), "--batch", batch)
	same(b.t, "the batch", b.run("riffle", "results", "j", "--batch", batch), b.read("one.jsonl"))
}

func TestAJobStopsAtMaxMsgSizeAndGoesOnOnceThatIsMended(t *testing.T) {
	t.Parallel()
	for _, stream := range []string{"_frames0", "_results"} {
		t.Run(stream, func(t *testing.T) {
			t.Parallel()
			b := newServeBed(t)
			b.deploy("j", distinctJob)
			b.reconfigure(stream, func(c *jetstream.StreamConfig) { c.MaxMsgSize = 900 })
			records := paddedRecords(100)
			b.publish("riffle.j.in", records)
			b.publish("riffle.j.end", "")
			b.failsAndLogs("j", stream+" has a max_msg_size of 900")
			b.reconfigure(stream, func(c *jetstream.StreamConfig) { c.MaxMsgSize = -1 })
			b.deploy("j", distinctJob)
			b.resultsAre("j", b.run("riffle", "run", "j.yaml", b.write("in.jsonl", records)))
		})
	}
}

func TestABrokenStreamStopsTheJobAndForceGoesOn(t *testing.T) {
	t.Parallel()
	seal := func(b *bed, stream string) {
		b.reconfigure(stream, func(c *jetstream.StreamConfig) { c.Sealed = true })
	}
	deny := func(b *bed, stream string) {
		b.reconfigure(stream, func(c *jetstream.StreamConfig) { c.DenyPurge = true })
	}
	for _, c := range []struct {
		stream, words string
		harm          func(*bed, string)
		// lasting is set if the stream must be deleted first.
		lasting bool
	}{
		{"_commits", "is sealed", seal, false},
		{"_frames0", "is sealed", seal, false},
		{"_results", "is sealed", seal, true},
		{"_commits", "denies purges", deny, false},
		{"_input", "denies purges", deny, true},
		{"_commits", "has been deleted", (*bed).deleteStream, false},
		{"_frames0", "has been deleted", (*bed).deleteStream, false},
		{"_input", "has been deleted", (*bed).deleteStream, false},
		{"_results", "has been deleted", (*bed).deleteStream, false},
	} {
		t.Run(c.stream+" "+c.words, func(t *testing.T) {
			t.Parallel()
			b := newServeBed(t)
			b.deploy("j", distinctJob)
			b.takesABatch("before")
			c.harm(b, c.stream)
			// The input may be gone.
			b.check(b.nc.Publish("riffle.j.in", []byte(paddedRecords(100))))
			b.check(b.nc.Publish("riffle.j.end", nil))
			b.failsAndLogs("j", c.stream+" "+c.words)
			if c.lasting {
				refused := b.replace("j", distinctJob, "--force")
				refused.exits(1)
				refused.says("save what you need of it, delete it")
				b.deleteStream(c.stream)
			}
			b.replace("j", distinctJob, "--force").exits(0)
			b.takesABatch("after")
		})
	}
}

func TestAJobWithSealedStreamsIsRemoved(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", distinctJob)
	b.reconfigure("riffle_j_", func(c *jetstream.StreamConfig) { c.Sealed = true })
	b.run("riffle", "remove", "j", "--yes")
	b.hasNoTraceOf("j")
}

// editJob changes the stored job, which makes nodes load it again.
func (b *bed) editJob(job string, edit func(*wire.Deployment)) {
	b.t.Helper()
	d := b.open(job).Deployment
	edit(d)
	b.publish("$KV."+wire.JobsBucket+"."+job, string(d.Encode()))
}

func TestAStoredJobThatNoLongerLoadsStops(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]func(*bed, *wire.Deployment){
		"its files are lost":    func(_ *bed, d *wire.Deployment) { d.Files.Subject += "x" },
		"their stream has gone": func(b *bed, _ *wire.Deployment) { b.deleteStream("_blobs") },
		"it has a mistake": func(b *bed, d *wire.Deployment) {
			for frame := range wire.Frames(wire.Version, []byte("stepz: []"), d.MessageBytes) {
				ack, err := b.js.Publish(b.t.Context(), d.Private("blob.files.x"), frame)
				b.check(err)
				d.Files = wire.Blob{Subject: d.Private("blob.files.x"), First: wire.Sequence(ack.Sequence), Frames: 1}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newServeBed(t)
			b.deploy("j", distinctJob)
			breakJob := func() {
				b.editJob("j", func(d *wire.Deployment) { harm(b, d) })
				b.failsAndLogs("j", "job")
			}
			breakJob()
			b.deploy("j", distinctJob)
			b.takesABatch("mended")

			breakJob()
			refused := b.replace("j", copyJob)
			refused.exits(1)
			refused.says("--replace --force")
			b.replace("j", copyJob, "--force").exits(0)
			b.takesABatch("replaced")
		})
	}
}

func TestTheStatusTellsOfLostFilesBeforeANodeDoes(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", copyJob)
	b.editJob("j", func(d *wire.Deployment) { d.Files.Subject += "x" })
	if why := b.status("j").Why; !strings.Contains(why, "the stored job no longer loads") {
		t.Errorf("the status says: %s", why)
	}
}

func TestAnOlderNodeLeavesAJobToOthers(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", copyJob)
	store := b.open("j")
	node := b.start("mapnode")
	newer := store.Encode()
	newer[0] = byte(wire.Version + 1)
	b.publish("$KV."+wire.JobsBucket+".j", string(newer))
	node.says("leaving the job to other nodes")
	var lease []byte
	eventually(t, "the node's lease tells what it lacks", func() bool {
		leases, err := store.Leases(t.Context())
		b.check(err)
		for _, m := range leases {
			lease = m.Data
		}
		return strings.Contains(string(lease), "needs an upgrade")
	})
	// A program that can read the job sees that lease as this one does once the job is as it was.
	node.kill()
	b.publish("$KV."+wire.JobsBucket+".j", string(store.Encode()))
	b.until("j", "says that the node is too old", func(s status) bool {
		b.publish("$KV."+wire.NodesBucket+".old", string(lease))
		return s.Failure == "" && strings.Contains(s.Why, "lacks the format that the job is stored in")
	})
}
