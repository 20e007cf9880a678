package producer

import (
	"slices"
	"testing"
	"time"

	"github.com/riffle/riffle/internal/record"
)

// paced returns the second at which each record goes, given the second of its event time.
func paced(seconds ...int64) (sent []int64) {
	var queue []piece
	for _, s := range seconds {
		queue = append(queue, piece{time: record.Instant(s * int64(time.Second)), timed: true, continues: true})
	}
	p, now := pacer{speed: 1}, time.Unix(0, 0)
	for len(queue) > 0 {
		n, due := p.ready(queue, true, now)
		if n == 0 {
			now = due
		}
		sent, queue = append(sent, slices.Repeat([]int64{now.Unix()}, n)...), queue[n:]
	}
	return sent
}

func TestThePacerKeepsRealGaps(t *testing.T) {
	for _, times := range [][]int64{{0, 1, 2, 3}, {0, 3600, 7200, 10800}, {0, 1, 2, 3, 4, 5, 6, 7, 90_000, 90_001}} {
		if got := paced(times...); !slices.Equal(got, times) {
			t.Errorf("records of %v went at %v", times, got)
		}
	}
}

func TestAStrayDateHoldsUpNoReplay(t *testing.T) {
	const start, records = 1_600_000_000, 20
	for _, stray := range []int64{0, start - 86_400, start + 3600, 2_900_000_000} {
		for place := range records {
			var times []int64
			for i := range int64(records) {
				times = append(times, start+i)
			}
			times[place] = stray
			// The records around the stray may go a little early, and the last may wait.
			if sent := paced(times...); sent[records-1] < records/2 || sent[records-1] > records+int64(outlierWait.Seconds()) {
				t.Errorf("with record %d dated %d, they went at %v", place, stray, sent)
			}
		}
	}
}
