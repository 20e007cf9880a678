package wire

import (
	"cmp"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/record"
)

// Lateness sums up late records.
type Lateness struct {
	// Needs counts them by the least round delay that would have caught them, in rising order. Those that none would have are under 0.
	Needs   []LateNeed `msgpack:"needs"`
	Sources Commonest  `msgpack:"sources"`
	// Last is about when the latest came, by the server's clock.
	Last record.Instant `msgpack:"last"`
}

// LateNeed counts the late records that needed one delay.
type LateNeed struct {
	Delay   time.Duration `msgpack:"d"`
	Records int64         `msgpack:"n"`
}

// RoundDelay returns the least round delay that is longer than d, or 0 if a job can have none so long.
func RoundDelay(d time.Duration) time.Duration {
	const ms, s, m, h, day, year = time.Millisecond, time.Second, time.Minute, time.Hour, 24 * time.Hour, 365 * 24 * time.Hour
	for _, round := range [...]time.Duration{100 * ms, 200 * ms, 500 * ms, s, 2 * s, 3 * s, 5 * s, 10 * s, 15 * s, 20 * s, 30 * s, 45 * s,
		m, 2 * m, 3 * m, 5 * m, 10 * m, 15 * m, 20 * m, 30 * m, 45 * m, h, 2 * h, 3 * h, 4 * h, 6 * h, 9 * h, 12 * h, 18 * h,
		day, 2 * day, 3 * day, 5 * day, 7 * day, 14 * day, 30 * day, 60 * day, 90 * day, 180 * day, year, 2 * year, 5 * year, 10 * year, 30 * year, 60 * year} {
		if round > d {
			return round
		}
	}
	return 0
}

// Count adds some records.
func (l *Lateness) Count(need LateNeed) {
	i, found := slices.BinarySearchFunc(l.Needs, need, func(a, b LateNeed) int { return cmp.Compare(a.Delay, b.Delay) })
	if found {
		l.Needs[i].Records += need.Records
	} else {
		l.Needs = slices.Insert(l.Needs, i, need)
	}
}

// With returns the sum of both, and changes neither.
func (l *Lateness) With(other Lateness) Lateness {
	if len(other.Needs) == 0 {
		return *l
	}
	sum := Lateness{Needs: slices.Clone(l.Needs), Sources: slices.Clone(l.Sources), Last: max(l.Last, other.Last)}
	for _, need := range other.Needs {
		sum.Count(need)
	}
	sum.Sources.Merge(other.Sources)
	return sum
}
