package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"time"
)

// A sample is what one run cost.
type sample struct {
	wall time.Duration
	// peakBytes is the most resident memory, or 0 if the system does not say.
	peakBytes int64
}

// measure runs a tool once, as a process of its own.
func measure(ctx context.Context, who tool, t trial) (sample, error) {
	args, err := who.command(t)
	if err != nil {
		return sample{}, err
	}
	// An earlier run's file must neither cost time to replace nor pass for this one's.
	if err := os.Remove(t.output); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return sample{}, err
	}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	start := time.Now()
	printed, err := cmd.CombinedOutput()
	wall := time.Since(start)
	if ctx.Err() != nil {
		return sample{}, context.Cause(ctx)
	}
	if err != nil {
		return sample{}, fmt.Errorf("%s failed: %w\n%s", who.name(), err, printed)
	}
	if timer, ok := who.(selfTimer); ok {
		wall, err = timer.took(printed)
		return sample{wall: wall}, err
	}
	return sample{wall, peakBytes(cmd.ProcessState)}, nil
}

// summarize returns the median time and the highest peak of some samples, or zeros for none.
func summarize(samples []sample) (summary sample) {
	if len(samples) == 0 {
		return summary
	}
	var walls []time.Duration
	for _, s := range samples {
		walls = append(walls, s.wall)
		summary.peakBytes = max(summary.peakBytes, s.peakBytes)
	}
	slices.Sort(walls)
	summary.wall = (walls[(len(walls)-1)/2] + walls[len(walls)/2]) / 2
	return summary
}
