package run

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/wire"
)

// summaryOf runs a job on the chunks of JSON Lines that fill builds, until it returns nil.
func summaryOf(t *testing.T, job string, fill func(n int, buf []byte) []byte) (summary string) {
	graph, err := jobfile.Load("job.yaml", []byte(job), jobfile.Files{})
	if err != nil {
		t.Fatal(err)
	}
	var n int
	b := Batch{Graph: graph, Lanes: 2, Partitions: 2, MemoryBytes: 4 << 20,
		Next: func(buf []byte) (string, format.Chunk, error) {
			n++
			data := fill(n, buf[:0])
			if data == nil {
				return "", format.Chunk{}, io.EOF
			}
			return "", format.Chunk{Source: "in.jsonl", Line: int64(n), Dialect: format.Dialect{Format: "jsonl"}, Data: data}, nil
		},
		Result: func(r *wire.Result) error {
			if r.Kind == wire.ResultDone {
				summary = string(r.Data)
			}
			return nil
		}}
	if err := b.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	return summary
}

func TestABatchThatHasFailedReadsNoFurther(t *testing.T) {
	summary := summaryOf(t, "on_error: fail\nsteps: {filter: v * 1 < 0}", func(n int, buf []byte) []byte {
		if n == 5 {
			return append(buf, `{"v":"five"}`+"\n"...)
		}
		return append(buf, `{"v":1}`+"\n"...)
	})
	if !strings.Contains(summary, "on_error is fail") {
		t.Errorf("the summary of endless input is %s", summary)
	}
}

func TestNoChunkOrFrameStaysOnceItIsRead(t *testing.T) {
	const chunks, mostBytes = 1000, 24 << 20
	pad := strings.Repeat("x", 64<<10)
	var fresh int
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	summary := summaryOf(t, "steps: {select: [n, pad]}", func(n int, buf []byte) []byte {
		if n > chunks {
			runtime.GC()
			runtime.ReadMemStats(&after)
			return nil
		}
		if buf == nil {
			fresh++
		}
		return fmt.Appendf(buf, `{"n":%d,"pad":"%s"}`+"\n", n, pad)
	})
	if !strings.Contains(summary, fmt.Sprintf(`"results":%d`, chunks)) {
		t.Errorf("the summary is %s", summary)
	}
	if held := int64(after.HeapAlloc) - int64(before.HeapAlloc); held > mostBytes || fresh > chunks/10 {
		t.Errorf("after %d MiB of rows, %d MiB are held, and %d chunks have had a new buffer", chunks*len(pad)>>20, held>>20, fresh)
	}
}
