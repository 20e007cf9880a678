package times

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
)

const writable = "YyCgGmBbhAawuVUWedjkHlIPpMSsfLZztn%c+vrFDxTXR"

// Formatter writes times in a strftime format.
type Formatter struct {
	// The format is cut at each %L, which timefmt lacks.
	pieces []piece
	rest   string
	// zone is the one that the format spells out, or nil.
	zone *time.Location
}

// piece is a format, and the milliseconds after it.
type piece struct {
	format   string
	unpadded bool
}

// NewFormatter checks a format.
func NewFormatter(format string) (Formatter, error) {
	if !strings.Contains(format, "%") {
		return Formatter{}, fmt.Errorf(`the time format %q is not strftime, such as "%%Y-%%m-%%d %%H:%%M:%%S"`, format)
	}
	f := Formatter{rest: format, zone: literalZone(format)}
	for _, d, after, found := cutDirective(format); found; _, d, after, found = cutDirective(after) {
		if !strings.ContainsRune(writable, d.letter) {
			return Formatter{}, badDirective(format, d.letter, "writing")
		}
		if d.letter == 'L' {
			start := strings.LastIndexByte(f.rest[:len(f.rest)-len(after)], '%')
			f.pieces, f.rest = append(f.pieces, piece{f.rest[:start], d.unpadded}), after
		}
	}
	return f, nil
}

// Append writes t as the clocks of its zone show it, unless the format spells out another zone.
func (f Formatter) Append(dst []byte, t time.Time) []byte {
	if f.zone != nil {
		t = t.In(f.zone)
	}
	for _, p := range f.pieces {
		dst = timefmt.AppendFormat(dst, t, p.format)
		millis := t.Nanosecond() / 1e6
		if p.unpadded {
			dst = strconv.AppendInt(dst, int64(millis), 10)
		} else {
			dst = append(dst, byte('0'+millis/100), byte('0'+millis/10%10), byte('0'+millis%10))
		}
	}
	return timefmt.AppendFormat(dst, t, f.rest)
}
