//go:build unix

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

func TestNoStreamCanListenOnAJobsOutput(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.stream(jetstream.StreamConfig{Name: "EARLY", Subjects: []string{"riffle.*.results.>"}})
	b.refusesJob("lanes: 1", "the stream EARLY listens on riffle.*.results.>", "give it riffle_j_results as a source")
	b.check(b.js.DeleteStream(t.Context(), "EARLY"))
	b.deploy("j", "lanes: 2")
	b.nodes(1)
	b.replace("j", "lanes: 1").exits(0)
	for _, subject := range []string{"riffle.j.results.>", "riffle.j.results.all", "riffle.*.results.*", "riffle.j.rejects", "riffle.j.batch.b.all", "riffle.j.done.*"} {
		if _, err := b.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "LATE", Subjects: []string{subject}}); err == nil || !strings.Contains(err.Error(), "overlap") {
			t.Fatalf("creating a stream on %s gave %v", subject, err)
		}
	}

	archive := b.stream(jetstream.StreamConfig{Name: "ARCHIVE", Sources: []*jetstream.StreamSource{{Name: "riffle_j_results", FilterSubject: "riffle.j.results.>"}}})
	plain, err := b.nc.SubscribeSync("riffle.j.results.*")
	b.check(err)
	const rows = 20
	for n := range rows {
		b.publish("riffle.j.in", fmt.Sprintf(`{"n":%d}`, n), "broken")
		_, err := plain.NextMsg(patience)
		b.check(err)
	}
	eventually(t, "the stream that sources the results has all", func() bool {
		info, err := archive.Info(t.Context())
		return err == nil && info.State.Msgs == rows
	})
	receipts, err := b.js.Stream(t.Context(), b.configs("_receipts")[0].Name)
	b.check(err)
	if stored := receipts.CachedInfo().State.Msgs; stored != 0 {
		t.Errorf("the stream that guards the subjects has stored %d messages", stored)
	}
}

func TestRolesThatCannotListStreamsWorkOnAnUnguardedJob(t *testing.T) {
	t.Parallel()
	g := newRolesBed(t)
	g.deploy("sum", sumJob)
	jobs, err := g.js.KeyValue(t.Context(), wire.JobsBucket)
	g.check(err)
	d := g.open("sum").Deployment
	d.ReservesSubjects = false
	_, err = jobs.Put(t.Context(), "sum", d.Encode())
	g.check(err)
	maps := g.as("node", "mapnode")
	g.as("node", "reducenode")
	g.sums("sum", "b")
	g.as("reader", "riffle", "status", "sum").exits(0)
	if log := maps.stderr.String(); strings.Contains(log, "permission") {
		t.Errorf("the node complains:\n%s", log)
	}
}

func TestAStreamOnTheOutputOfAnUnguardedJobIsNamed(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	if err := unpack("testdata/stored/version1.tar.gz", folder); err != nil {
		t.Fatal(err)
	}
	b := newServeBed(t, "--data", filepath.Join(folder, "data"))
	b.stream(jetstream.StreamConfig{Name: "ARCHIVE", Subjects: []string{"riffle." + storedBatch + ".results.>"}})
	const want = "the stream ARCHIVE listens on riffle." + storedBatch + ".results.>"
	if why := b.status(storedBatch).Why; !strings.Contains(why, want) {
		t.Errorf("the status says %q", why)
	}
	b.servers[0].says(want)
}
