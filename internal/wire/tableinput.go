package wire

import (
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// TableCursor is what a lane knows of a table that it reads: a KV bucket, or the results of a job that updates them.
//
// Where it may have missed a delete, it renews the table: it reads all rows again, and those that have not come by the end are gone.
type TableCursor struct {
	// Renewing is when the lane began the renewal that it is in, as its ReadUntil then was, or 0. Renewed is that of the last that it has finished.
	Renewing record.Instant `msgpack:"renewing"`
	Renewed  record.Instant `msgpack:"renewed"`
	// Snapshot is the first message of the snapshot that the renewal takes its rows from, once that has come.
	Snapshot Sequence `msgpack:"snapshot"`
	// MidUpdate is set if the last change was not the last of its update, and MidMessage if it was not the last of its pieces.
	MidUpdate  bool `msgpack:"mid"`
	MidMessage bool `msgpack:"mid_message"`
	// Behind is set from the start of a renewal of another job's table, until the lane has read the changes that it then had.
	// The snapshot, and the tables that lead on from it, may be older than one that the lane has given.
	Behind bool `msgpack:"behind"`
	// A bucket no longer has the messages before First, which were stored before FirstStored. The lane has read all that replaced any.
	First       Sequence       `msgpack:"first"`
	FirstStored record.Instant `msgpack:"first_stored"`
}

// IsMidway reports whether the lane is in the middle of a renewal, or of another job's update.
func (c *TableCursor) IsMidway() bool {
	return c.Renewing != 0 || c.Behind || c.MidUpdate || c.MidMessage
}

// IsWhole reports whether the lane has read all rows that its table had at some moment. c is nil if it has yet to begin.
func (c *TableCursor) IsWhole() bool { return c != nil && c.Renewed != 0 && !c.IsMidway() }

// TableHeader is what the headers of a message of a user's stream say of a table.
type TableHeader struct {
	// Change has a Key if the message is one of a job's changes.
	Change Change
	// Removed is set if it is a bucket's marker for a key that is gone.
	Removed bool
	// Snapshot is the first message of the snapshot that it is a part of. StartsTable is as in a Result.
	Snapshot    Sequence
	StartsTable bool
	Piece       Fraction
}

// parseTableHeader returns nil if the headers say nothing of one.
func parseTableHeader(fields map[string][]string) (_ *TableHeader, err error) {
	var h TableHeader
	var isChange bool
	if h.Change, isChange, err = ParseChange(fields); err != nil {
		return nil, err
	}
	first := func(name string) string { return append(fields[name], "")[0] }
	operation := first("KV-Operation")
	h.Removed, h.StartsTable = operation == "DEL" || operation == "PURGE" || fields["Nats-Marker-Reason"] != nil, fields[NewTableHeader] != nil
	snapshot, _ := parseCount(first(FirstHeader)) // most messages have none
	h.Snapshot = Sequence(snapshot)
	if !isChange && !h.Removed && snapshot == 0 {
		return nil, nil
	}
	if piece := first(PieceHeader); piece != "" {
		h.Piece, err = ParseFraction(piece, maxPieces)
	}
	return &h, err
}

const maxPieces = 1 << 30

// BucketStream returns the stream of a KV bucket.
func BucketStream(bucket string) string { return "KV_" + bucket }

// KeyOfSubject returns the key that a message of a bucket's stream is for.
func KeyOfSubject(subject string) string {
	parts := strings.SplitN(subject, ".", 3)
	return parts[len(parts)-1]
}

// SnapshotSubjects returns those of a job's snapshots. The last part of each is on one that ends in "end".
func SnapshotSubjects(job string) string { return "riffle." + job + ".snapshot.*" }

// Filter returns the subjects that a source's lane reads.
func (s *Source) Filter() []string {
	if job, found := JobOfResults(s.Stream); found && s.Table {
		return []string{s.Subject, SnapshotSubjects(job)}
	}
	return []string{s.Subject}
}
