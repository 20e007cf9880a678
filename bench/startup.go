package main

import (
	"context"
	"io"
	"path/filepath"
	"time"

	"github.com/riffle/riffle/bench/events"
)

const (
	startupRecords = 10
	startupRuns    = 11
)

// measureStartup returns the median time of a job whose input is too small to count.
func measureStartup(ctx context.Context, who tool, scratch string) (time.Duration, error) {
	data, err := ensureData(ctx, scratch, webEvents(), startupRecords, events.JSONL, io.Discard)
	if err != nil {
		return 0, err
	}
	t := trial{workload: workload{name: "stats"}, inputs: []dataFile{data}, output: filepath.Join(scratch, "startup.csv"), scratch: scratch}
	samples := make([]sample, startupRuns)
	for i := range samples {
		if samples[i], err = measure(ctx, who, t); err != nil {
			return 0, err
		}
	}
	return summarize(samples).wall, nil
}
