package client

import (
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/wire"
)

// Position is a place in a job's results, just after a row. The zero Position is their start.
// Store it as text or in JSON; every later release reads it.
type Position struct {
	// job tells the job from a later one of its name. Stored positions may have, in its place, the
	// time at which the results stream was created.
	job int64
	// after is the last message that has been read whole, and rows counts those read of the next result.
	after wire.Sequence
	rows  uint64
}

// identity stays through replaces, and through a restore of the job's streams.
func (j *Job) identity() int64 { return int64(xxhash.Sum64String(j.store.Original().ID) >> 1) }

const positionLayout = "1-%x-%d-%d"

// String returns the text that [Position.MarshalText] does, which is empty for the zero Position.
func (p Position) String() string {
	if p == (Position{}) {
		return ""
	}
	return fmt.Sprintf(positionLayout, p.job, p.after, p.rows)
}

// MarshalText returns at most 64 letters, digits and hyphens.
func (p Position) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads what [Position.MarshalText] wrote.
func (p *Position) UnmarshalText(text []byte) error {
	var read Position
	_, _ = fmt.Sscanf(string(text), positionLayout, &read.job, &read.after, &read.rows) // the comparison tells
	if read.String() != string(text) {
		return fmt.Errorf("%.80q is not a position that this release of Riffle can read", text)
	}
	*p = read
	return nil
}
