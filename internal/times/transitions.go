package times

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"
)

// localType is what a zone's clocks show between two transitions.
type localType struct {
	name   string
	offset int
	isDST  bool
}

func localTypeAt(t time.Time) localType {
	name, offset := t.Zone()
	return localType{name, offset, t.IsDST()}
}

// listTransitions returns a zone's TZif file (RFC 8536) with each transition until 2100 written out.
// Go's copy has a rule in place of the recent ones, which package time parses anew for every look-up.
func listTransitions(zone *time.Location, file []byte) []byte {
	t := time.Date(1600, 1, 1, 0, 0, 0, 0, zone)
	types, current := []localType{localTypeAt(t)}, localTypeAt(t)
	var instants, indexes []byte
	for t.Year() < 2100 {
		_, end := t.ZoneBounds()
		if end.IsZero() {
			break
		}
		if !end.After(t) {
			// Under the rule, ZoneBounds ends leap years a day early.
			end = t.Add(secondsPerDay * time.Second)
		}
		t = end
		if next := localTypeAt(t); next != current {
			// The first type is left to the time before all transitions.
			if !slices.Contains(types[1:], next) {
				types = append(types, next)
			}
			current = next
			instants = binary.BigEndian.AppendUint64(instants, uint64(t.Unix()))
			indexes = append(indexes, byte(1+slices.Index(types[1:], next)))
		}
	}
	var records, names []byte
	for _, local := range types {
		var isDST byte
		if local.isDST {
			isDST = 1
		}
		records = append(binary.BigEndian.AppendUint32(records, uint32(local.offset)), isDST, byte(len(names)))
		names = append(append(names, local.name...), 0)
	}
	rule := file[bytes.LastIndexByte(file[:len(file)-1], '\n'):]
	return slices.Concat(tzifHeader(0, 0, 0), tzifHeader(len(indexes), len(types), len(names)), instants, indexes, records, names, rule)
}

func tzifHeader(transitions, types, nameBytes int) []byte {
	const unusedBytes = 15 + 3*4
	header := append([]byte("TZif2"), make([]byte, unusedBytes)...)
	for _, count := range [...]int{transitions, types, nameBytes} {
		header = binary.BigEndian.AppendUint32(header, uint32(count))
	}
	return header
}
