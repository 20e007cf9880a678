package times

import (
	"strconv"
	"time"

	"github.com/riffle/riffle/internal/record"
)

// Stamp is one of the ways in which RFC 3339 writes a time in UTC. With the instant, it gives the text back.
// Its lowest bits are the number of digits after the point.
type Stamp int16

const (
	spaced Stamp = 16 << iota
	endsInZ
)

// TryStamp is Try for text that has a Stamp.
func (q *Sequence) TryStamp(p *Parser, v record.Value) (_ record.Instant, stamp Stamp, ok bool) {
	t, ok := q.tryRFC3339(p, v)
	if !ok {
		return 0, 0, false
	}
	s := v.Str()
	end := len(s)
	switch {
	case s[end-1] == 'Z':
		stamp, end = endsInZ, end-1
	case p.zone != time.UTC || end >= secondBytes+len("+01:00") && s[end-len(":00")] == ':':
		return 0, 0, false
	}
	if s[len("2006-01-02")] == ' ' {
		stamp |= spaced
	}
	places := max(end-secondBytes-1, 0)
	return t, stamp | Stamp(places), places < len(nanosPerUnit)
}

// Append writes the text that TryStamp has read.
func (s Stamp) Append(dst []byte, t record.Instant) []byte {
	start, places := len(dst), int(s%spaced)
	dst = t.UTC().AppendFormat(dst, time.RFC3339)[:start+secondBytes]
	if s&spaced != 0 {
		dst[start+len("2006-01-02")] = ' '
	}
	if places > 0 {
		// The point takes the place of a leading 1, which keeps the zeros.
		dst = strconv.AppendInt(dst, 1e9+int64(t.UTC().Nanosecond()), 10)[:len(dst)+1+places]
		dst[start+secondBytes] = '.'
	}
	if s&endsInZ != 0 {
		dst = append(dst, 'Z')
	}
	return dst
}
