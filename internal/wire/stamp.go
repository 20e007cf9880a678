package wire

import (
	"fmt"
	"strconv"
	"strings"
)

// StampHeader has the Stamp of a value in a bucket, or of the marker of a deleted key. On a subject, Nats-Msg-Id has it.
const StampHeader = "Riffle-Result"

// Stamp names the result that a sink has made a message of. It is written JOB/SERIES/SEQUENCE/NUMBER.
type Stamp struct {
	Job, Series string
	Sequence    Sequence
	// Number orders the messages that are made of one result.
	Number uint64
}

func (s Stamp) String() string {
	return fmt.Sprintf("%s/%s/%d/%d", s.Job, s.Series, s.Sequence, s.Number)
}

// ParseStamp returns the zero Stamp for text that is none.
func ParseStamp(text string) Stamp {
	parts := strings.SplitN(text, "/", 4)
	if len(parts) < 4 || !ValidName(parts[0]) || !ValidName(parts[1]) {
		return Stamp{}
	}
	sequence, badSequence := strconv.ParseUint(parts[2], 10, 64)
	number, badNumber := strconv.ParseUint(parts[3], 10, 64)
	if badSequence != nil || badNumber != nil {
		return Stamp{}
	}
	return Stamp{parts[0], parts[1], Sequence(sequence), number}
}
