package model

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/memlog"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

func TestStateDoesNotGrowWhileTheSameRowsChange(t *testing.T) {
	for _, text := range []string{
		"steps: [select: [id, v]]\noutput: {update: 100ms, key: id}",
		"steps: [dedupe: {by: [id, v], within: 1s}, select: [id, v]]\noutput: {update: 100ms, key: id}",
		"input: {time: ts, delay: 2s}\nsteps: [window: 1s, aggregate: {by: id, values: {total: sum(v)}}]\noutput: {update: 100ms, key: id}",
		"input: {time: ts, delay: 2s}\nsteps: [running: {by: id, values: {top: max(v)}}]\noutput: {update: 100ms, key: id}",
		"input: {key: id, time: ts}\nsteps: [running: {by: id, values: {total: sum(v)}}]\noutput: {update: 100ms}",
		"input: {key: id, time: ts}\nsteps: [window: {gap: 1m}, aggregate: {by: id, values: {total: sum(v)}}]\noutput: {update: 100ms}",
	} {
		graph, err := jobfile.Load("job.yaml", []byte(text), jobfile.Files{})
		if err != nil {
			t.Fatal(err)
		}
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)))
			limits := task.Limits{BlockBytes: 1 << 16, CombineBytes: 1 << 20, QuotaBytes: 1 << 30, CheckpointBytes: 1 << 20}
			d := &deployed{setting: setting{memoryBytes: 1 << 30}, job: &task.Job{Graph: graph, Limits: limits, Deployment: &wire.Deployment{Name: "job",
				Format: wire.Version, Lanes: 1, Stages: len(graph.Stages), Edges: graph.Edges(), Partitions: 1, FrameStreams: 1, MessageBytes: 1 << 30}}}
			f := &follower{table: map[string]*wire.TableRow{}, changed: map[string]bool{}}
			log := followedLog{memlog.New(d.job, func() record.Instant { return record.Instant(time.Now().UnixNano()) }), f, new(wire.Sequence)}
			var held []int64
			for round := range 120 {
				var lines strings.Builder
				for id := range 50 {
					fmt.Fprintf(&lines, `{"id":%d,"ts":%d,"v":%d}`+"\n", id, time.Now().Unix(), 1000+round)
				}
				err := log.Append(d.job.InputStream(), &memlog.Message{Subject: d.job.LaneSubject(0), Header: wire.Header{Format: format.JSONL}, Data: []byte(lines.String())})
				if err == nil {
					err = d.workOn(t.Context(), log)
				}
				if err != nil {
					t.Fatal(err)
				}
				held = append(held, heldBytes(t.Context(), d.job, log))
			}
			// Between compactions a table also has older values.
			if early, late := slices.Min(held[10:40]), slices.Min(held[90:]); len(f.table) != 50 || early == 0 || late > early+early/10 {
				t.Errorf("%s\nhas %d rows, and its state has grown from %d bytes to %d", text, len(f.table), early, late)
			}
		})
	}
}

func heldBytes(ctx context.Context, job *task.Job, log driver.Log) (total int64) {
	for _, id := range job.Tasks() {
		if last, _ := log.LastCommit(ctx, id); last != nil {
			total += last.Held.Bytes
		}
	}
	return total
}
