package task

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

const (
	testDelay = 5 * time.Second
	// today is the server's time, and longAgo the start of a minute years before it.
	today   = record.Instant(1.8e18)
	longAgo = record.Instant(1.5e18)
)

func minutesJob(t *testing.T, timeField string, sources ...wire.Source) *Job {
	t.Helper()
	text := fmt.Sprintf("{input: {time: %s, delay: %s}, steps: [{window: 1m}, {aggregate: {values: {n: count()}}}]}", timeField, testDelay)
	graph, err := jobfile.Load("job", []byte(text), jobfile.Files{})
	if err != nil {
		t.Fatal(err)
	}
	return &Job{Deployment: &wire.Deployment{Lanes: 1, Sources: sources, Stages: 1, Partitions: 1}, Graph: graph}
}

func minuteOf(t record.Instant) record.Instant { return t - t%record.Instant(time.Minute) }

// take gives a clock a record as a lane does, and reports whether that was late.
func take(c *eventClock, t, stored record.Instant) (late bool) {
	if c.watermarkFor([]record.Value{record.TimeOf(t)}, 0) >= minuteOf(t)+record.Instant(time.Minute) {
		return true
	}
	c.advance(t, stored)
	return false
}

// The jitter leaves room in `delay` for a few steps, which the first records tell only roughly.
func TestOneStrayDateMakesNoOtherRecordLate(t *testing.T) {
	job := minutesJob(t, "ts")
	for seed := range uint64(4000) {
		random := rand.New(rand.NewPCG(seed, 0))
		upTo := func(d time.Duration) record.Instant { return record.Instant(random.Int64N(int64(d))) }
		step, jitter, place := upTo(150*time.Millisecond)+record.Instant(50*time.Millisecond), testDelay/4, 3+random.IntN(20)
		if seed%2 == 0 {
			jitter, place = testDelay/2, 30+random.IntN(1000)
		}
		// It is off by anything from a millisecond to a century, and mostly ahead.
		off := record.Instant(math.Pow(10, 6+12.5*random.Float64()))
		if seed%5 == 0 {
			off = -min(off, longAgo/2)
		}
		c, start := newEventClock(job, job.Origin(wire.Task{})), longAgo+upTo(time.Minute)
		var last record.Instant
		for i := range place + 1500 {
			last = start + record.Instant(i)*step - upTo(jitter)
			stored := today + record.Instant(i)*record.Instant(time.Microsecond)
			if i == place {
				take(&c, last+off, stored)
			} else if take(&c, last, stored) {
				t.Fatalf("seed %d: record %d is late, since record %d is off by %s", seed, i, place, time.Duration(off))
			}
		}
		if c.watermark < before(last, 2*testDelay) {
			t.Fatalf("seed %d: the watermark is %s behind", seed, time.Duration(last-c.watermark))
		}
	}
}

func TestLiveTrafficClosesEachWindowWithTheFirstRecordThatCan(t *testing.T) {
	job := minutesJob(t, "ts")
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 1))
		lag, pause := record.Instant(seed%3)*record.Instant(time.Minute), math.Pow(10, 7+3*random.Float64())
		c, stored, high := newEventClock(job, job.Origin(wire.Task{})), today, record.Earliest
		for i := range 10000 {
			stored += record.Instant(random.ExpFloat64() * pause)
			at := stored - lag - record.Instant(random.Int64N(int64(testDelay)))
			take(&c, at, stored)
			high = max(high, at)
			if i > 0 && minuteOf(c.watermark) != minuteOf(before(high, testDelay)) {
				t.Fatalf("seed %d: record %d has not closed its window", seed, i)
			}
		}
	}
}

func TestOnlyAnotherJobsWindowsNeedNoConfirming(t *testing.T) {
	for _, test := range []struct {
		stream, field string
		to            record.Instant
		held          bool
	}{
		{"riffle_up_results", "window_start", today - 1, false},
		{"riffle_up_results", "window_start", today + 1, true},
		{"riffle_up_results", "ts", today - 1, true},
		{"EVENTS", "window_start", today - 1, true},
	} {
		job := minutesJob(t, test.field, wire.Source{Stream: test.stream})
		c := newEventClock(job, job.Origin(wire.Task{Index: 1}))
		for _, at := range []record.Instant{longAgo, longAgo, test.to} {
			take(&c, at, today)
		}
		if held := len(c.Leaps) > 0; held != test.held {
			t.Errorf("%+v: held is %t", test, held)
		}
	}
}

// One lane carries all inputs of a job, and only some of them may have windows.
func TestARecordWithNoTimeLeavesALeapAlone(t *testing.T) {
	job := minutesJob(t, "ts")
	c := newEventClock(job, job.Origin(wire.Task{}))
	take(&c, longAgo, today)
	if got := c.watermarkFor(nil, record.NoSlot); got != record.Earliest || len(c.Leaps) != 1 {
		t.Errorf("the watermark is %d, and the leaps are %d", got, c.Leaps)
	}
}
