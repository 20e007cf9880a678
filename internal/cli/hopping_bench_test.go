package cli_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/riffle/riffle/bench/events"
	"github.com/riffle/riffle/internal/cli"
)

// BenchmarkHopping runs each step at 10 and at 1,000 panes a window, on events 1 ms apart. Its ns/op is for both.
func BenchmarkHopping(b *testing.B) {
	type workload struct{ name, step string }
	const countAndMax = "values: {n: count(), most: max(bytes)}"
	all := []workload{
		{"no_key", "aggregate: {" + countAndMax + "}"},
		{"few_keys", "aggregate: {by: status, " + countAndMax + "}"},
		{"count_distinct", "aggregate: {values: {users: count_distinct(user)}}"},
		{"median", "aggregate: {values: {typical: median(bytes)}}"},
		{"top", "top: {n: 3, order: bytes desc}"},
	}
	for _, input := range []struct {
		records int
		every   time.Duration
		more    []workload
	}{
		{100_000, 10 * time.Millisecond, nil},
		// It takes this many records for 10 panes to have all keys, and so about as many rows as 1,000.
		{10_000_000, time.Second, []workload{{"many_keys", "aggregate: {by: {k: bytes % 2000}, " + countAndMax + "}"}}},
	} {
		b.Run(fmt.Sprint(input.records), func(b *testing.B) {
			file := writeEvents(b, input.records)
			for _, w := range slices.Concat(all, input.more) {
				b.Run(w.name, func(b *testing.B) { compareOverlaps(b, file, input.every, w.step) })
			}
		})
	}
}

func compareOverlaps(b *testing.B, input string, every time.Duration, step string) {
	var few, many time.Duration
	for b.Loop() {
		few += timeHopping(b, input, 10*every, every, step)
		many += timeHopping(b, input, 1000*every, every, step)
	}
	b.ReportMetric(few.Seconds()/float64(b.N), "s/10-panes")
	b.ReportMetric(many.Seconds()/float64(b.N), "s/1000-panes")
	b.ReportMetric(float64(many)/float64(few), "ratio")
}

func timeHopping(b *testing.B, input string, size, every time.Duration, step string) time.Duration {
	job := filepath.Join(b.TempDir(), "job.yaml")
	defer os.RemoveAll(filepath.Dir(job)) // the rows can take gigabytes
	text := fmt.Sprintf("input: {time: ts}\nsteps:\n- window: {size: %dms, every: %dms}\n- %s\n", size.Milliseconds(), every.Milliseconds(), step)
	if err := os.WriteFile(job, []byte(text), 0o600); err != nil {
		b.Fatal(err)
	}
	defer func(args []string) { os.Args = args }(os.Args)
	os.Args = []string{"riffle", "run", job, input, "-o", filepath.Join(filepath.Dir(job), "rows.csv")}
	start := time.Now()
	if code := cli.Riffle(); code != 0 {
		b.Fatalf("exit code %d", code)
	}
	return time.Since(start)
}

func writeEvents(b *testing.B, count int) (path string) {
	file, err := os.Create(filepath.Join(b.TempDir(), "events.csv"))
	if err != nil {
		b.Fatal(err)
	}
	if err := errors.Join(events.Write(file, events.Options{Count: count, Format: events.CSV, Gap: time.Millisecond}), file.Close()); err != nil {
		b.Fatal(err)
	}
	return file.Name()
}
