package times

import (
	"encoding/binary"
	"time"

	"github.com/riffle/riffle/internal/record"
)

// Sequence reads the times of one parser that follow each other in an input. Most are in the hour of the one before, so
// of 2026-03-14T08:30:00.25Z it reads only the minute and the second. The zero Sequence is ready.
type Sequence struct {
	// hour has the last text up to its minute, and zone what followed its second. start is when that hour began.
	hour  [2]uint64
	zone  []byte
	start record.Instant
}

const hourBytes, secondBytes = len("2006-01-02T15:"), len("2006-01-02T15:04:05")

// Try is Parser.Try.
func (q *Sequence) Try(p *Parser, v record.Value) (record.Instant, bool) {
	s := v.Str()
	if v.Kind() != record.Text || len(s) < secondBytes || p.format != "" {
		return p.Try(v)
	}
	minute, second := pair(s[hourBytes], s[hourBytes+1]), pair(s[secondBytes-2], s[secondBytes-1])
	nanos, zone := cutAnyFraction(s[secondBytes:])
	// The offset of a named zone may change within an hour.
	if minute > 59 || second > 59 || s[secondBytes-3] != ':' || zone == "" && p.zone != time.UTC {
		return p.Try(v)
	}
	within := record.Instant(minute*60+second)*1e9 + record.Instant(nanos)
	hour := [2]uint64{binary.LittleEndian.Uint64([]byte(s[:8])), binary.LittleEndian.Uint64([]byte(s[hourBytes-8 : hourBytes]))}
	if hour[0] != q.hour[0] || hour[1] != q.hour[1] || zone != string(q.zone) {
		t, ok := readRFC3339(s, p.zone)
		if !ok {
			return p.Try(v)
		}
		q.hour, q.zone, q.start = hour, append(q.zone[:0], zone...), t-within
	}
	return q.start + within, true
}
