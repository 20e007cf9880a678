package wire

import "github.com/riffle/riffle/internal/record"

// Update is how far a reader in a job whose results update has come.
//
// An update is begun by a commit of the publisher, which cuts the log: it covers the lanes' commits before that. A stage finishes
// it once the stages that feed it have, and the publisher begins no other until it has finished it too.
type Update struct {
	// Begun and Finished count the publisher's commits that have begun one.
	Begun    uint64 `msgpack:"begun"`
	Finished uint64 `msgpack:"finished"`
	// Last is as a commit's LastUpdate.
	Last bool `msgpack:"last"`
	// Began is when the last did, by the publisher's clock.
	Began record.Instant `msgpack:"began"`
	// Epoch, Watermark and ReadUntil are the lowest of the lanes that feed the reader, as of the cut.
	Epoch     Epoch          `msgpack:"epoch"`
	Watermark record.Instant `msgpack:"mark"`
	ReadUntil record.Instant `msgpack:"until"`
	// Table is then the cursor of the lane whose table the reader keeps, if there is one. Renews is set if that has finished a renewal since the cut before.
	Table  TableCursor `msgpack:"table"`
	Renews bool        `msgpack:"renews"`
}

// ResultTable is what the publisher's checkpoint says of the table of a job whose results update.
type ResultTable struct {
	Table *Table `msgpack:"table"`
	// Updates counts those that have changed any row.
	Updates uint64 `msgpack:"updates"`
	// Wanted is set if lanes have committed something that no update covers yet.
	Wanted bool `msgpack:"wanted"`
	// Snapshot is the first message of the last snapshot, or 0 if there has been none. SnapshotBegan is when its update began.
	Snapshot      Sequence       `msgpack:"snapshot"`
	SnapshotBegan record.Instant `msgpack:"snapshot_began"`
	// SnapshotAfter is the last key that it has so far, and is empty once it is whole. SnapshotEnd is then its last message.
	SnapshotAfter string   `msgpack:"snapshot_after"`
	SnapshotEnd   Sequence `msgpack:"snapshot_end"`
}
