package run

import (
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/wire"
)

func TestALiveRunGivesARowBeforeItsInputEnds(t *testing.T) {
	const job = "input: {time: ts, delay: 1s}\nsteps:\n- window: 1m\n- aggregate: {values: {hits: count()}}"
	graph, err := jobfile.Load("job.yaml", []byte(job), jobfile.Files{})
	if err != nil {
		t.Fatal(err)
	}
	times, arrived := []string{"2026-03-01T10:00:01Z", "2026-03-01T10:01:05Z"}, make(chan struct{}, 1)
	b := Batch{Graph: graph, Lanes: 1, Partitions: 2, MemoryBytes: 4 << 20, Live: true,
		Next: func(buf []byte) (string, format.Chunk, error) {
			if len(times) > 0 {
				data := fmt.Append(buf[:0], `{"ts":"`+times[0]+`"}`+"\n")
				times = times[1:]
				return "", format.Chunk{Source: "in.jsonl", Line: 1, Dialect: format.Dialect{Format: "jsonl"}, Data: data}, nil
			}
			select {
			case <-arrived:
				return "", format.Chunk{}, io.EOF
			case <-time.After(10 * time.Second):
				return "", format.Chunk{}, errors.New("a window has closed, and its row has not come")
			}
		},
		Result: func(r *wire.Result) error {
			if r.Kind == wire.ResultRows {
				offer(arrived, struct{}{})
			}
			return nil
		}}
	if err := b.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
}
