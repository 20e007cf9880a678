package wire

import "github.com/riffle/riffle/internal/record"

// Table is what a checkpoint says of a keyed table. Its runs are blobs of their own, which later checkpoints name again.
type Table struct {
	// Entries counts those that are not deleted.
	Entries int64       `msgpack:"entries"`
	Counts  TableCounts `msgpack:"counts"`
	// Runs has the entries, the oldest run first.
	Runs []TableRun `msgpack:"runs"`
	// Timers has the timers, of which those up to Fired are done with.
	Timers []TableRun     `msgpack:"timers"`
	Fired  record.Instant `msgpack:"fired"`
}

// TableCounts is what an operator counts of its table.
type TableCounts struct {
	// Keys are the job's own, each of which may have many entries.
	Keys int64 `msgpack:"keys"`
	// Respelled are the keys and values in which a number has another spelling than its shortest.
	Respelled int64 `msgpack:"respelled"`
	// OpenSince is no later than the start of any open session, in a table that has Keys and keeps track of that.
	OpenSince record.Instant `msgpack:"since,omitempty"`
	// Removed are the keys that may have left a timer behind, in a table that keeps track of that.
	Removed int64 `msgpack:"removed,omitempty"`
}

// TableRun is one sorted run of a Table.
type TableRun struct {
	Blob Blob `msgpack:"blob"`
	// Entries counts those of the run, deleted ones too. It is 0 for timers.
	Entries int64 `msgpack:"n"`
}

// Held is how much a task keeps in keyed tables.
type Held struct {
	Keys  int64 `msgpack:"keys"`
	Bytes int64 `msgpack:"bytes"`
}
