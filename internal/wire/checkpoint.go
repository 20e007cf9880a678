package wire

import "github.com/riffle/riffle/internal/record"

// Checkpoint is the first block of a task's saved state. Then comes one sorted run for each that
// the task keeps of each of Batches, in order. An empty block ends a run.
type Checkpoint struct {
	// Number is that of the commit that names it.
	Number uint64 `msgpack:"n"`
	// Admissions are a lane's state.
	Admissions []Admission `msgpack:"admissions"`
	// LiveSenders are those that the lanes of the deployment before were waiting for.
	LiveSenders []LiveSender `msgpack:"live_senders"`

	// Position is the last entry of the log that it covers.
	Position  Sequence       `msgpack:"pos"`
	Senders   []Sender       `msgpack:"senders"`
	Epoch     Epoch          `msgpack:"epoch"`
	Watermark record.Instant `msgpack:"mark"`
	Arrival   Sequence       `msgpack:"arrival"`
	Batches   []OpenBatch    `msgpack:"batches"`
	// Update and Held are set where results update. Held is the watermark that a partition's step passes on.
	Update *Update        `msgpack:"update"`
	Held   record.Instant `msgpack:"held"`
	// Table is the publisher's there. A run with the entries that wait for it comes before the others.
	Table *ResultTable `msgpack:"table"`
	// Splits are a partition's.
	Splits []Split `msgpack:"splits,omitempty"`

	// Published counts the messages of the results stream.
	Published Sequence `msgpack:"published"`
	Live      *Tally   `msgpack:"live"`
	// RowsReceived counts the live rows that the publisher has been sent, and RowsPublished is as an Account's Rows.
	RowsReceived  int64 `msgpack:"rows_received"`
	RowsPublished int64 `msgpack:"rows_published"`
}

// Sender is what a reader keeps of another task's last commit.
type Sender struct {
	Number    uint64         `msgpack:"n"`
	Epoch     Epoch          `msgpack:"epoch"`
	Watermark record.Instant `msgpack:"mark"`
	Arrival   Sequence       `msgpack:"arrival"`
	Floor     []Sequence     `msgpack:"floor"`
	ReadUntil record.Instant `msgpack:"until"`
	Update    uint64         `msgpack:"update"`
	Unsettled bool           `msgpack:"unsettled"`
	Table     *TableCursor   `msgpack:"table"`
	Seal      *Seal          `msgpack:"seal,omitempty"`
}

// OpenBatch is what a reader knows of a batch that some sender has not ended. Several may have
// one ID, and then come in the order of their use.
type OpenBatch struct {
	Batch BatchID `msgpack:"b"`
	// EndedBy has the senders that have ended it.
	EndedBy []int `msgpack:"enders"`
	Failed  bool  `msgpack:"failed"`
	// Table is that of a partition's operator, if it has one.
	Table *Table `msgpack:"table"`
	// The publisher also keeps the batch's tally, when a lane last heard of it, when its ID is free, and its parts.
	Tally    *Tally         `msgpack:"tally"`
	Heard    record.Instant `msgpack:"heard"`
	Expires  record.Instant `msgpack:"expires"`
	Progress Progress       `msgpack:"progress"`
}
