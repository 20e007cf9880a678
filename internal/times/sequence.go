package times

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/simd"
)

// Sequence reads times that follow each other in an input. Most are written like the one before and lie in its hour,
// so of 2026-03-14T08:30:00.25Z it reads only the minute and the second. The zero Sequence is ready.
type Sequence struct {
	parser *Parser
	// length is that of the last text, hour has it up to its minute, and zone is what followed its second, from zoneAt on.
	length, zoneAt int
	hour           [2]uint64
	zone           string
	// fraction masks the digits after the point in the word that ends with them, and unit is the worth of the last.
	fraction uint64
	unit     int64
	// start is when that hour began.
	start record.Instant
}

const (
	hourBytes, secondBytes = len("2006-01-02T15:"), len("2006-01-02T15:04:05")
	zeros                  = 0x3030303030303030
)

func wordBefore(s string, end int) uint64 { return binary.LittleEndian.Uint64([]byte(s[end-8 : end])) }

// Try is Parser.Try.
func (q *Sequence) Try(p *Parser, v record.Value) (record.Instant, bool) {
	if t, ok := q.tryRFC3339(p, v); ok {
		return t, true
	}
	return p.Try(v)
}

func (q *Sequence) tryRFC3339(p *Parser, v record.Value) (record.Instant, bool) {
	s := v.Str()
	if v.Kind() != record.Text || len(s) < secondBytes || p.format != "" {
		return 0, false
	}
	if len(s) == q.length && p == q.parser && wordBefore(s, 8) == q.hour[0] && wordBefore(s, hourBytes) == q.hour[1] &&
		(q.zone == "Z" && s[len(s)-1] == 'Z' || s[q.zoneAt:] == q.zone) {
		if within, ok := q.withinHour(s); ok {
			return q.start + within, true
		}
	}
	t, ok := readRFC3339(s, p.zone)
	if ok {
		q.remember(p, s, t)
	}
	return t, ok
}

// withinHour reads the minute and the second of a text that is written like the last.
func (q *Sequence) withinHour(s string) (record.Instant, bool) {
	// MM:SS ends one word. Its colon becomes zero and its digits their values, which pass 7 bits if 0x76 is added to more than 9.
	clock := (wordBefore(s, secondBytes) ^ 0x3030_3A_3030_000000) >> 24
	digits := (wordBefore(s, q.zoneAt) ^ zeros) & q.fraction
	wrong := (clock|(clock+0x7676_00_7676))&0x8080_FF_8080 | (digits|(digits+0x7676767676767676))&0x8080808080808080
	pairs := clock*10 + clock>>8
	minute, second := pairs&0xFF, pairs>>24&0xFF
	nanos := simd.FoldDigits(digits) * q.unit
	return record.Instant(int64(minute*60+second)*1e9 + nanos), wrong == 0 && max(minute, second) < 60 && (q.fraction == 0 || s[secondBytes] == '.')
}

func (q *Sequence) remember(p *Parser, s string, t record.Instant) {
	_, zone := cutAnyFraction(s[secondBytes:])
	places := max(len(s)-len(zone)-secondBytes-1, 0)
	// The offset of a named zone may change within an hour.
	if places > 8 || zone == "" && p.zone != time.UTC {
		return
	}
	if zone != q.zone {
		q.zone = strings.Clone(zone)
	}
	q.parser, q.length, q.zoneAt, q.hour = p, len(s), len(s)-len(zone), [2]uint64{wordBefore(s, 8), wordBefore(s, hourBytes)}
	q.fraction, q.unit = ^uint64(0)<<(64-8*places), int64(nanosPerUnit[places])
	within, _ := q.withinHour(s)
	q.start = t - within
}
