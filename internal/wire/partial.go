package wire

import "github.com/riffle/riffle/internal/record"

// Partial says how far a task has come in a message or a row that makes too much for one commit.
// A reduce task sets only Rows.
type Partial struct {
	// Sequence and Stored name the message, which lies in a user's stream if Foreign is set.
	// The lane's admissions include it, and its position does not.
	Sequence Sequence       `msgpack:"seq"`
	Stored   record.Instant `msgpack:"stored"`
	Foreign  bool           `msgpack:"foreign"`
	Batch    BatchID        `msgpack:"b"`
	// Records counts the message's records that are wholly dealt with.
	Records int64 `msgpack:"records"`
	// Rows counts the rows that are dealt with too, of those that the next record or row makes.
	// If there are any, that one is known not to fail, and has been counted as read.
	Rows int64 `msgpack:"rows"`
	// Of a live message's records so far, Late counts those that were, and Reached is the highest time that they have shown.
	Late    int64          `msgpack:"late"`
	Reached record.Instant `msgpack:"reached"`
}
