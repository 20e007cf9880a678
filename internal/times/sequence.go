package times

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/record"
)

// Sequence reads times that follow each other in an input. Most are in the hour of the one before, so
// of 2026-03-14T08:30:00.25Z it reads only the minute and the second. The zero Sequence is ready.
type Sequence struct {
	// hour has the last text up to its minute, and zone what followed its second. start is when that hour began.
	parser *Parser
	hour   [2]uint64
	zone   string
	start  record.Instant
}

const hourBytes, secondBytes = len("2006-01-02T15:"), len("2006-01-02T15:04:05")

// Try is Parser.Try.
func (q *Sequence) Try(p *Parser, v record.Value) (record.Instant, bool) {
	s := v.Str()
	if v.Kind() != record.Text || len(s) < secondBytes || p.format != "" {
		return p.Try(v)
	}
	// HH:MM:SS is one word. Its colons become zeros and its digits their values, which overflow 7 bits if 0x76 is added to more than 9.
	const colons, digitsAt = ':'<<16 | ':'<<40, 0xFFFF00FFFF000000
	clock := binary.LittleEndian.Uint64([]byte(s[secondBytes-8:secondBytes])) ^ colons ^ 0x3030003030000000
	minute, second := clock>>24&0xFF*10+clock>>32&0xFF, clock>>48&0xFF*10+clock>>56
	nanos, zone := cutAnyFraction(s[secondBytes:])
	// The offset of a named zone may change within an hour.
	if (clock|(clock&digitsAt+0x7676007676000000))&0x8080FF8080FF0000 != 0 || minute > 59 || second > 59 || zone == "" && p.zone != time.UTC {
		return p.Try(v)
	}
	within := record.Instant(minute*60+second)*1e9 + record.Instant(nanos)
	hour := [2]uint64{binary.LittleEndian.Uint64([]byte(s[:8])), binary.LittleEndian.Uint64([]byte(s[hourBytes-8 : hourBytes]))}
	if hour[0] != q.hour[0] || hour[1] != q.hour[1] || zone != q.zone || p != q.parser {
		t, ok := readRFC3339(s, p.zone)
		if !ok {
			return p.Try(v)
		}
		q.parser, q.hour, q.zone, q.start = p, hour, strings.Clone(zone), t-within
	}
	return q.start + within, true
}
