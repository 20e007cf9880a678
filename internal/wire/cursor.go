package wire

import (
	"cmp"
	"math"

	"github.com/riffle/riffle/internal/record"
)

// Mark tells a stream's history from another under the same name: a stream that was made anew, or
// that fell back to an older copy, has no message of this time at this sequence.
type Mark struct {
	Sequence Sequence `msgpack:"seq"`
	// Stored is when the server stored that message. It is 0 if no message is known.
	Stored record.Instant `msgpack:"stored"`
	// Created is when the stream was created, or 0. It counts only while no message is known, since
	// a restore changes it, and a stream in memory keeps it when it comes back empty.
	Created record.Instant `msgpack:"created"`
}

// Cursor is what a lane knows of a stream, besides how far it has read.
type Cursor struct {
	// Mark is not before the lane's position.
	Mark Mark `msgpack:"mark"`
	// Holes is how many of the messages still ahead were missing when the job was deployed.
	Holes uint64 `msgpack:"holes"`
	// Passed is the last missing message that has been dealt with.
	Passed Sequence `msgpack:"passed"`
	// LossesAccepted is the deployment's, as the lane last saw it. Gaps up to Waived then stop the job no more.
	LossesAccepted int      `msgpack:"waivers"`
	Waived         Sequence `msgpack:"waived"`
	// Forked is set once the lane has gone on in another history, which shares messages up to Fork.
	Forked bool     `msgpack:"forked"`
	Fork   Sequence `msgpack:"fork"`
	// Gaps counts those that the lane has gone past, and Missed their messages, where that is known.
	Gaps   uint64 `msgpack:"gaps"`
	Missed uint64 `msgpack:"missed"`
}

// AsAsked returns the source's subject as the job has it.
func (s *Source) AsAsked() string { return cmp.Or(s.Asked, s.Subject) }

// CursorAt returns the cursor of the source's lane as of one of its commits. If the job was stored
// with none, nothing says how many holes are older than the job, so all may be.
func (s *Source) CursorAt(lane *Lane) Cursor {
	if lane.Stream.Mark.Created != 0 {
		return lane.Stream
	}
	return Cursor{Mark: Mark{Created: record.Instant(s.Created)}, Holes: math.MaxUint64}
}

// Loss says where a job that has stopped lost input, if that is why.
type Loss uint8

// The places of a loss.
const (
	NoLoss Loss = iota
	// SourceLoss is in a user's stream. Each lane can go on past it by itself.
	SourceLoss
	// InputLoss is in the job's own input. Lanes may disagree on its markers, so only a replace goes on.
	InputLoss
	// Renamed is that of a subject which its stream no longer stores as it did. A replace finds it again.
	Renamed
)
