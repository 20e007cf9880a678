package wire

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/record"
)

// Sequence is a message's place in a stream, from 1.
type Sequence uint64

// Task names one task of a job. Stage 0 has the map tasks, one a lane. Each reduce step has a
// stage of partitions, and the last stage is the publisher alone.
type Task struct {
	Stage int `msgpack:"s"`
	Index int `msgpack:"i"`
}

// String returns the task as two tokens of a subject.
func (t Task) String() string { return fmt.Sprintf("%d.%d", t.Stage, t.Index) }

// BatchID names a batch, or stands for one epoch of live traffic.
type BatchID string

// Epoch counts the live markers so far.
type Epoch uint64

// LastEpoch stands for a Seal of all stages in a job of format 1 whose replace was cut off.
const LastEpoch = ^Epoch(0)

// Batch returns a name for the epoch that no user's batch can have.
func (e Epoch) Batch() BatchID { return BatchID("~" + strconv.FormatUint(uint64(e), 10)) }

// Live reports whether b stands for an epoch.
func (b BatchID) Live() bool { return strings.HasPrefix(string(b), "~") }

// Commit is one step of a task: what it has read, and all that this caused.
type Commit struct {
	Task Task `msgpack:"task"`
	// Number counts the task's commits from 1.
	Number uint64 `msgpack:"n"`
	// Position is the last message that is wholly dealt with: in the job's input for a lane, and
	// in the commit log for other tasks.
	Position Sequence `msgpack:"pos"`
	// Emitted counts the rows of the log's next entry that are dealt with too.
	Emitted int64 `msgpack:"emitted"`
	// Partial is set if the commit ends in the middle of a message, or of the row after those.
	Partial *Partial `msgpack:"partial"`

	Sends []Send `msgpack:"sends"`
	// Ended are the named batches for which the task will send no more. Epochs end as Epoch rises.
	Ended     []End          `msgpack:"ended"`
	Epoch     Epoch          `msgpack:"epoch"`
	Watermark record.Instant `msgpack:"mark"`

	// Arrival is set by a partition whose rows go by their arrival. It has sent all that come of the lanes' commits up to that entry of the log.
	Arrival Sequence `msgpack:"arrival"`
	// Ahead is the latest time that a `time` step of the task has given a live row of its epoch, or 0. An idle job's watermark goes on until there.
	Ahead record.Instant `msgpack:"ahead"`
	// Update counts the updates that the publisher has begun, or that a partition has finished. Began is when the publisher began its last.
	Update uint64         `msgpack:"update"`
	Began  record.Instant `msgpack:"began"`
	// LastUpdate is set by a publisher that has begun one after all lanes were sealed.
	LastUpdate bool `msgpack:"last_update,omitempty"`
	// Seal is set once the task has done all that a replace asks of it.
	Seal *Seal `msgpack:"seal,omitempty"`
	// Splits say which of its rows a replace has split.
	Splits []Split `msgpack:"splits,omitempty"`
	// Floor has for each stream of frames a sequence below which no later commit of the task names any.
	Floor []Sequence `msgpack:"floor"`
	// StoredBytes is about how much all of the task's commits and frames so far took.
	StoredBytes int64    `msgpack:"stored"`
	Recovery    Recovery `msgpack:"recovery"`
	// Totals are those of all the task's commits so far, for the status. A reduce task counts as
	// read the rows that its reduce step emits. Results are the rows sent to the publisher.
	Totals Totals `msgpack:"totals"`
	// Held is a partition's, for the status.
	Held Held `msgpack:"held"`
	// Live is for the status too. As with Totals, a task gives the commit's own, and its journal adds those before.
	Live *LiveTotals `msgpack:"live"`
	// Taken counts the commits of its senders that a reader has read, for the status.
	Taken uint64 `msgpack:"taken"`

	Lane *Lane `msgpack:"lane"`
	// Account is the publisher's, for the status.
	Account *Account `msgpack:"account"`
}

// MaxListedBatches is how many open batches an Account has at most.
const MaxListedBatches = 20

// Account sums up a job for people. No task reads it.
type Account struct {
	// Live is the Summary of all live traffic so far, as JSON.
	Live []byte `msgpack:"live"`
	// Open are the first few named batches that have not ended.
	Open []Progress `msgpack:"open"`
	// Rows counts the live rows that it has published, of those that its senders' LiveTotals count. Published is the last message of the results.
	Rows      int64    `msgpack:"rows"`
	Published Sequence `msgpack:"published"`
}

// Progress is how far a named batch has come.
type Progress struct {
	Batch BatchID `msgpack:"b" json:"batch"`
	Read  int64   `msgpack:"read" json:"read"`
	// Of is how many parts it has, or 0 if no message has said.
	Of int `msgpack:"of" json:"parts"`
	// Marked has the parts whose marker has come, in order.
	Marked []int `msgpack:"marked" json:"ended_parts"`
	// Failure says why it cannot succeed, if that is known.
	Failure string `msgpack:"failure" json:"failure,omitempty"`
}

// Cargo says what a Send carries.
type Cargo uint8

// The kinds of cargo. Rows go to a partition of a later stage, and the others to the publisher.
const (
	// Rows is one sorted run of partials or results.
	Rows Cargo = iota
	// Rejects is one sorted run of rejects.
	Rejects
	// Counts is one Tally.
	Counts
	// Backfilled is one run of live results that were made before the deployment began.
	Backfilled
)

// Send is some blocks for one reader.
type Send struct {
	Cargo Cargo   `msgpack:"c"`
	Batch BatchID `msgpack:"b"`
	// Retracts is set for rows that are taken back.
	Retracts bool `msgpack:"r"`
	// Edge is an index into the edges of the sender's stage.
	Edge      int   `msgpack:"e"`
	Partition int   `msgpack:"p"`
	Bytes     int64 `msgpack:"n"`
	// Frames are where the blocks lie in the stream of frames numbered Stream.
	Stream int        `msgpack:"s"`
	Frames []Sequence `msgpack:"f"`
	// Digest sums up those blocks, since a stream that falls back gives their sequences to others. It may be 0 for unknown.
	Digest uint64 `msgpack:"d"`
	// Inline has the blocks themselves, where they are too small to be worth a frame.
	Inline [][]byte `msgpack:"i"`
}

// End is a task's last word on a named batch.
type End struct {
	Batch BatchID `msgpack:"b"`
	// Failed tells readers to drop the batch. The cause reaches the publisher in a Tally.
	Failed bool `msgpack:"f"`
}

// Recovery says what a new owner of a task must read to rebuild it.
type Recovery struct {
	// Checkpoint has no frames if the task has taken none.
	Checkpoint Blob `msgpack:"c"`
	// Replay is the first entry of the log that the checkpoint does not cover.
	Replay Sequence `msgpack:"r"`
	// Needs has for each stream of frames a sequence below which those entries name none for this task.
	Needs []Sequence `msgpack:"n"`
	// JobBytes is the sum of all tasks' StoredBytes when the checkpoint was taken.
	JobBytes int64 `msgpack:"j"`
	// StateBytes is about how large the checkpoint is, and TableBytes how large the runs are that it names.
	StateBytes int64 `msgpack:"b"`
	TableBytes int64 `msgpack:"t"`
}

// Blob is a series of blocks, stored as frames on a subject that is never used again.
type Blob struct {
	Subject string   `msgpack:"s"`
	First   Sequence `msgpack:"f"`
	Frames  int      `msgpack:"n"`
}

// Lane is what a map task adds to its commits.
type Lane struct {
	// Source is the position in a user's stream, for a lane that reads one.
	Source Sequence `msgpack:"source"`
	// Input is the cursor in the job's input, and Stream that in the user's stream.
	Input  Cursor `msgpack:"input"`
	Stream Cursor `msgpack:"stream"`
	Clock  Clock  `msgpack:"clock"`
	// Later has the clocks that the lane goes on with at markers which the deployment before had read already.
	Later []LaterClock `msgpack:"later,omitempty"`
	// ReadUntil is a time, by the server's clock, before which the lane has read all that was stored.
	ReadUntil record.Instant `msgpack:"until"`
	// Table is nil unless the user's stream holds one.
	Table *TableCursor `msgpack:"table"`
	// Unsettled is set if the lane is in the middle of a live message, or of an update of the job whose table it reads.
	Unsettled bool `msgpack:"unsettled"`
	// Batches are those that changed since the last commit, with only the parts that did.
	Batches []Admission `msgpack:"batches"`
}

// Clock is what a lane knows of event time in its epoch.
type Clock struct {
	// Fed is set once a record has come. The times are valid only then.
	Fed  bool `msgpack:"fed"`
	Idle bool `msgpack:"idle"`
	// High is the highest event time that is confirmed, each capped by the time at which it was
	// stored. Newest has no cap. Both are record.Earliest until the first record is confirmed.
	High   record.Instant `msgpack:"high"`
	Newest record.Instant `msgpack:"newest"`
	// Heard is when the server stored the last record.
	Heard record.Instant `msgpack:"heard"`
	// Peak, unless it is 0, is how far other lanes or the clock have taken event time while the lane was idle. No result depends on it.
	Peak record.Instant `msgpack:"peak,omitempty"`

	// Records counts the first few confirmed records, and Step is about how far one moves Newest on.
	Records int           `msgpack:"records"`
	Step    time.Duration `msgpack:"step"`
	// Leaps are the times of the last records, if those lie far beyond Newest and are not yet confirmed.
	Leaps []record.Instant `msgpack:"leaps"`
	// Strays are some of the leaps that later records did not follow, in order. The highest is always among them.
	Strays []record.Instant `msgpack:"strays"`

	// Unstreamed is set once a record has come on the job's own subjects, where it cannot be read again.
	Unstreamed bool `msgpack:"unstreamed,omitempty"`
	// Past, unless it is 0, is the latest time of the records that the state had when the lane began, if no lane had a clock for them.
	Past record.Instant `msgpack:"past,omitempty"`
	// Cut, unless it is 0, is when a deployment that did not know its records' times was replaced. The first record clears it.
	Cut record.Instant `msgpack:"cut,omitempty"`

	// Senders outlast the epoch.
	Senders []LiveSender `msgpack:"senders"`
	// Crowded is when the lane last heard a sender that it had no room for. Unreported is the last
	// message at which it had no room for a count of late records. Both outlast the epoch too.
	Crowded    record.Instant `msgpack:"crowded"`
	Unreported Sequence       `msgpack:"unreported"`
}

// Reached returns how far event time has come for the lane, or record.Earliest.
func (c *Clock) Reached() record.Instant {
	reached := record.Earliest
	if c.Fed {
		reached = c.High
	}
	if c.Peak != 0 {
		reached = max(reached, c.Peak)
	}
	return reached
}

// Behind returns how far event time was behind the server's clock at the lane's last record. It stays so while all lanes are idle.
func (c *Clock) Behind() (_ time.Duration, known bool) {
	high := c.High
	if !c.Fed {
		high = c.Past
	}
	return max(c.Heard.UTC().Sub(high.UTC()), 0), high != record.Earliest && (c.Fed || c.Past != 0)
}

// MaxLiveSenders is how many senders one lane keeps track of. It does not wait for further ones.
const MaxLiveSenders = 128

// LiveSender is what a lane knows of a sender of live traffic that says goodbye when it is done.
type LiveSender struct {
	Name string `msgpack:"n"`
	// Inlet is the number in the subject that it sends on.
	Inlet int           `msgpack:"i"`
	Hold  time.Duration `msgpack:"hold"`
	// Heard is when the server stored its last message, and Until when the lane stops waiting for the next.
	Heard record.Instant `msgpack:"h"`
	Until record.Instant `msgpack:"u"`
	// Through is a time, by the server's clock, at which it had nothing left to send.
	Through record.Instant `msgpack:"t"`
	// Watermark is how far it lets the lane's go.
	Watermark record.Instant `msgpack:"w"`
	// Overdue is set once it has not been heard by Due.
	Due     record.Instant `msgpack:"d"`
	Overdue bool           `msgpack:"o"`
	// Late counts its late records. One that is Gone is kept for a while, so that it can read that.
	Late int64 `msgpack:"l"`
	Gone bool  `msgpack:"g"`
}

// Admission is what a lane knows of a named batch, or of a live producer that numbers its messages.
type Admission struct {
	Batch BatchID `msgpack:"b"`
	// Of is how many parts the batch has.
	Of    int    `msgpack:"of"`
	Parts []Part `msgpack:"parts"`
	// Heard is when the server stored the last message that counted.
	Heard record.Instant `msgpack:"heard"`
	// Ended is set once the lane takes no more of its records.
	Ended bool `msgpack:"ended"`
	// Expires is 0 until its markers have all come, or one has aborted it. A message stored after
	// Expires begins another batch of the same ID. All lanes read all markers, so they agree on it.
	Expires record.Instant `msgpack:"expires"`
	// Failure says why the batch cannot succeed.
	Failure string `msgpack:"failure"`
	// Inherited is set for a batch of an earlier deployment. Of its parts only Count is known.
	Inherited bool `msgpack:"inherited"`
}

// Part is what a lane has seen of one producer's share of a batch. A live producer has one for
// each lane's subject that it uses, numbered from 1.
type Part struct {
	Number int `msgpack:"n"`
	// Seen has the numbered messages, in order. A lane counts them by Riffle-Seq / lanes.
	Seen   []Span `msgpack:"seen"`
	Marked bool   `msgpack:"marked"`
	// Count is the marker's Riffle-Count.
	Count uint64 `msgpack:"count"`
	// Balance is the sum of the messages' digests, less the marker's on lane 0. It is valid if Signed.
	Balance uint64 `msgpack:"balance"`
	Signed  bool   `msgpack:"signed"`
	// Followed is set if the lane has read all that a live producer has stored since the end of Seen.
	// A replace clears it, since that may go past lost input.
	Followed bool `msgpack:"followed"`
}

// Span is the numbers from From up to, but not including, To.
type Span struct {
	From uint64 `msgpack:"f"`
	To   uint64 `msgpack:"t"`
}
