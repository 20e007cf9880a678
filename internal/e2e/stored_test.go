//go:build unix

package e2e

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/wire"
)

// storedArchive names a file with a folder `data` of jobs in mid-flight, and a folder `want` with what
// each must come to. The archive of a format that has been released is never written again.
func storedArchive(format wire.Format) string {
	return fmt.Sprintf("testdata/stored/version%d.tar.gz", format)
}

// releasedFormat is the newest that a release has stored.
const releasedFormat wire.Format = 1

// storedBatch is open in the job of its name.
const storedBatch = "aggregates"

func TestJobsThatAnyVersionStoredAreFinished(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat(storedArchive(releasedFormat)); err != nil {
		t.Fatalf("%v; -write-stored writes it", err)
	}
	archives, _ := filepath.Glob("testdata/stored/*.tar.gz") // the pattern is sound
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			t.Parallel()
			newStoredBed(t, archive).finishStoredJobs()
		})
	}
}

// newStoredBed starts `riffle serve` on an archive's data.
func newStoredBed(t *testing.T, archive string, args ...string) *bed {
	folder := t.TempDir()
	if err := unpack(archive, folder); err != nil {
		t.Fatal(err)
	}
	b := newServeBed(t, append(args, "--data", filepath.Join(folder, "data"))...)
	b.check(os.Rename(filepath.Join(folder, "want"), filepath.Join(b.dir, "want")))
	return b
}

func (b *bed) storedJobNames() []string {
	jobs, _ := filepath.Glob(filepath.Join(b.dir, "want", "*.rows")) // the pattern is sound
	if len(jobs) == 0 {
		b.t.Fatal("the archive has no job")
	}
	for i, path := range jobs {
		jobs[i] = strings.TrimSuffix(filepath.Base(path), ".rows")
	}
	return jobs
}

// changedValues are the aggregates whose rules have changed since format 1. TestAMigrationRewritesTheKeysOfOpenWindows holds such to the new ones.
var changedValues = regexp.MustCompile(`,"of_(list|set|last|approx_quantile|approx_count_distinct)":(\[[^\]]*\]|[^,}]+)`)

func unchanged(rows string) string { return changedValues.ReplaceAllString(rows, "") }

func (b *bed) finishStoredJobs() {
	jobs := b.storedJobNames()
	for _, job := range jobs {
		b.publish("riffle."+job+".end", "")
	}
	for _, job := range jobs {
		want := b.read("want/" + job + ".rows")
		same(b.t, "the results of "+job, unchanged(b.awaitResults(job, want)), unchanged(want))
	}

	var want wire.Summary
	b.check(json.Unmarshal([]byte(b.read("want/live.summary")), &want))
	live := b.until(storedBatch, "has counted its rows", func(s status) bool { return s.Live.Results >= want.Results }).Live
	summary, err := json.Marshal(live)
	b.check(err)
	same(b.t, "the live summary", string(summary)+"\n", b.read("want/live.summary"))

	rows := b.start("riffle", "results", storedBatch, "--batch", storedBatch, "--rejects", "rejects", "--summary", "summary").exits(3)
	same(b.t, "the batch", unchanged(b.read("rejects")+rows+b.read("summary")), unchanged(b.read("want/batch")))
}

func unpack(archive, folder string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	plain, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	for files := tar.NewReader(plain); err == nil; {
		var header *tar.Header
		var data []byte
		if header, err = files.Next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			break
		}
		path := filepath.Join(folder, header.Name)
		if header.Typeflag == tar.TypeDir {
			err = os.MkdirAll(path, 0o700)
		} else if data, err = io.ReadAll(files); err == nil {
			err = os.WriteFile(path, data, 0o600)
		}
	}
	return err
}
