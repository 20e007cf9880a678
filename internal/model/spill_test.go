//go:build unix

package model

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/run"
	"github.com/riffle/riffle/internal/wire"
)

// limitFiles makes a disk that is full, for this process, once a file has a MiB.
func limitFiles(t *testing.T) {
	var old syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old); err != nil {
		t.Fatal(err)
	}
	set := func(limit syscall.Rlimit) {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
			t.Fatal(err)
		}
	}
	set(syscall.Rlimit{Cur: 1 << 20, Max: old.Max})
	t.Cleanup(func() { set(old) })
}

func TestFullDiskFailsClearlyAndLeavesNothing(t *testing.T) {
	graph, err := jobfile.Load("job.yaml", []byte("steps: {sort: line}"), jobfile.Files{})
	if err != nil {
		t.Fatal(err)
	}
	folder, chunks := t.TempDir(), 0
	t.Setenv("TMPDIR", folder)
	limitFiles(t)
	batch := run.Batch{Graph: graph, Lanes: 2, Partitions: 2,
		Next: func([]byte) (string, format.Chunk, error) {
			chunks++
			if chunks > 40 {
				return "", format.Chunk{}, io.EOF
			}
			return "", format.Chunk{Line: 1, Dialect: format.Dialect{Format: format.Text}, Data: []byte(strings.Repeat("a", 100_000))}, nil
		},
		Result: func(r *wire.Result) error {
			t.Errorf("got the result %.80s", r.Data)
			return nil
		}}
	if err := batch.Run(t.Context()); err == nil || !strings.HasPrefix(err.Error(), "cannot spill to "+folder) || !strings.Contains(err.Error(), "raise --memory") {
		t.Errorf("got %v", err)
	}
	if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}
