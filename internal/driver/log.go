package driver

import (
	"context"
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// Log is all that one deployment stores and reads. It is safe for concurrent use. After an error, a
// write may have happened, or may happen yet. Streams have the names that wire.Deployment gives them.
type Log interface {
	CommitLog
	FrameStore
	CheckpointStore
	Streams
	ResultStore
	AbortStore

	// Classify says what kind an error of any other method is.
	Classify(err error) ErrorKind
	// ConnectedFor returns how long the Log has been within reach without a break.
	ConnectedFor() time.Duration
}

// ErrorKind is what an error of a Log means for a task.
type ErrorKind int

// The kinds of error.
const (
	// Other is also the kind of nil.
	Other ErrorKind = iota
	// Lost says that something which a commit names is missing.
	Lost
	// Diverged says that a stream no longer holds what was read from it.
	Diverged
	// NoStream says that a stream does not exist.
	NoStream
	// Fenced says that another writer got in first.
	Fenced
	// Full says that a write lacked room.
	Full
)

// CommitLog is the one order of all tasks' commits.
type CommitLog interface {
	// LastCommit is never stale. It returns nil for a task that has made none.
	LastCommit(ctx context.Context, t wire.Task) (*StoredCommit, error)
	// Commit stores c if its task's last commit is still at fence, which is 0 for none.
	Commit(ctx context.Context, c *wire.Commit, fence wire.Sequence) (wire.Sequence, error)
	// NeverStores reports whether an error of Commit shows that the commit is not stored, and will not be.
	NeverStores(err error) bool
	// FollowCommits reads the commits on some subjects after a sequence. It passes over those that are trimmed.
	FollowCommits(ctx context.Context, after wire.Sequence, filter ...string) (Cursor[StoredCommit], error)
}

// StoredCommit is an entry of the commit log. Its readers may share the commit, and must not change it.
type StoredCommit struct {
	*wire.Commit
	Sequence wire.Sequence
	Stored   record.Instant
	// Latest is set if its cursor had no more to deliver at the time.
	Latest bool
}

// FrameStore holds the blocks that tasks send each other. Nobody changes a block once it is stored.
type FrameStore interface {
	// PutFrames stores the blocks of the sends that c does not carry itself, and notes in c where they are.
	// After a refusal for want of room, those that are not stored are at 0.
	PutFrames(ctx context.Context, c *wire.Commit, blocks [][]state.Block) error
	// TakeBackFrames deletes the frames of a commit that will never be stored.
	TakeBackFrames(ctx context.Context, c *wire.Commit) error
	// Blocks returns what a send carries.
	Blocks(ctx context.Context, send *wire.Send) ([]state.Block, error)
}

// CheckpointStore holds the state of tasks.
type CheckpointStore interface {
	// PutCheckpoint stores the blocks that fill writes, for the task's commit of the given number to name.
	// It may start again, with another call of fill.
	PutCheckpoint(ctx context.Context, t wire.Task, number uint64, fill func(write func([]byte) error) error) (wire.Blob, error)
	// PutRun is PutCheckpoint for a run of a keyed table, which any number of the task's checkpoints may name.
	PutRun(ctx context.Context, t wire.Task, fill func(write func([]byte) error) error) (wire.Blob, error)
	// SweepRuns deletes the runs that a task's owners began before a checkpoint that is committed, but for those that it names.
	SweepRuns(ctx context.Context, t wire.Task, committed wire.Blob, named []wire.Blob) error
	// DropCheckpoint deletes a blob that no commit names, as a put that failed leaves it.
	DropCheckpoint(ctx context.Context, blob wire.Blob) error
	// SweepCheckpoints deletes all that a task's owners began before a checkpoint that is committed.
	SweepCheckpoints(ctx context.Context, t wire.Task, committed wire.Blob) error
	// OpenBlob returns a function that returns each block of a checkpoint, and then io.EOF.
	OpenBlob(ctx context.Context, blob wire.Blob) func() ([]byte, error)
}

// ResultStore is the stream of results, which has message n at sequence n.
type ResultStore interface {
	// OpenResults returns a writer that skips what the stream has already.
	OpenResults(ctx context.Context) (ResultWriter, error)
	// VerifyResult fails as Diverged if the stream has another message in r's place.
	VerifyResult(ctx context.Context, r *wire.Result) error
}

// ResultWriter stores each result once, however many writers there are. It belongs to one goroutine.
type ResultWriter interface {
	// Last returns the number of the last message that the stream has or is being sent.
	Last() wire.Sequence
	// Write sends r, at the latest when Send or Flush is called. It does not keep r.
	Write(ctx context.Context, r *wire.Result) error
	// Send sends all that was written, and does not wait until it is stored.
	Send(ctx context.Context) error
	// Flush waits until all that was written is stored.
	Flush(ctx context.Context) error
	// Discard takes r in place of Write if the given entry of the log releases it for an aborted batch.
	// With that batch's last message, it returns the sequence of the summary that stands for them all.
	Discard(ctx context.Context, r *wire.Result, entry wire.Sequence) (discarded bool, summary wire.Sequence, err error)
}

// AbortStore knows which batches are to fail, and keeps a reserve of room with which to fail them on full storage.
type AbortStore interface {
	// Aborts is never stale.
	Aborts(ctx context.Context) (wire.Aborts, error)
	// MarkAborted stores a marker that fails a batch, in the job's input.
	MarkAborted(ctx context.Context, batch wire.BatchID, cause string) error
	// WithReserve calls write, and again after each piece of the reserve that it gives up while storage is full.
	WithReserve(ctx context.Context, write func() error) error
	// ReserveWasSpent reports whether an abort may have deleted frames that Aborts does not yet account for.
	ReserveWasSpent(ctx context.Context) (bool, error)
}

// Streams is what can be asked of any stream, the job's own or a user's.
type Streams interface {
	// Extent is never stale.
	Extent(ctx context.Context, stream string) (Extent, error)
	// RecentExtent may return an answer that any task has asked for within maxAge.
	RecentExtent(ctx context.Context, stream string, maxAge time.Duration) (Extent, error)
	// Verify fails as Diverged unless a stream still has the history that a mark was taken from.
	Verify(ctx context.Context, stream string, mark wire.Mark) error
	// Rejoin returns where a reader goes on in a stream, and whether that has another history than the
	// mark's. All that was stored after the mark is then new, or after readUntil if the mark has no time.
	Rejoin(ctx context.Context, stream string, position wire.Sequence, mark wire.Mark, readUntil record.Instant) (_ wire.Sequence, forked bool, err error)
	// FollowInput reads a stream of records. It fails as Verify does.
	FollowInput(ctx context.Context, from Input) (Cursor[Message], error)
	// Trim deletes a stream's messages below a sequence.
	Trim(ctx context.Context, stream string, below wire.Sequence) error
	// DeletedByAbort reports whether a gap in a stream of results is where an aborted batch's messages were.
	DeletedByAbort(ctx context.Context, stream string, gap task.Gap) (bool, error)
}

// Input says what a lane reads of one stream.
type Input struct {
	// Lane is the index of the one that reads.
	Lane   int
	Stream string
	Filter []string
	// After is where the cursor starts, in the history that Mark was taken from.
	After wire.Sequence
	Mark  wire.Mark
	// Cuts are what earlier deployments have read.
	Cuts []wire.Cut
	// Foreign is set for a user's stream, where only a message's format is meant for the job.
	Foreign bool
	// Audit makes the cursor deliver each gap in the stream too, on whatever subjects it was.
	Audit bool
}

// Message is what a cursor on an Input delivers. The reader may change it, but for its data,
// and the cursor may overwrite it with the next.
type Message struct {
	task.Message
	// Missing, if it is not 0, makes this stand for a gap of so many messages that ends at Sequence.
	Missing uint64
	// BeforeCut is set if an earlier deployment has read it.
	BeforeCut bool
}

// Cursor delivers a stream's messages on some subjects, in order and once each. It belongs to one
// goroutine, which calls Check now and then.
type Cursor[M any] interface {
	// Poll does not wait. It returns nil if no message has arrived.
	Poll() (*M, error)
	// Ready is signalled when a Poll that has returned nil is worth repeating.
	Ready() Signal
	// Next waits for the next message. It returns nil once it finds that there is none for now.
	Next(ctx context.Context) (*M, error)
	// Buffered reports whether a message has arrived that Poll has not returned.
	Buffered() bool
	// Check asks whether anything is left to deliver. If nothing is, Position moves to the end of the
	// extent, which is from before the question.
	Check(ctx context.Context) (extent Extent, drained bool, err error)
	// Position is the last message delivered, or a later one if none in between is for this cursor.
	Position() wire.Sequence
	// Mark is not before Position.
	Mark() wire.Mark
	Close()
}

// Extent is what a stream held at one moment.
type Extent struct {
	First, Last wire.Sequence
	// Holes counts the messages between the first and the last that are missing.
	Messages, Holes uint64
	// FirstStored is when the first was stored, or 0 if that is not known.
	FirstStored record.Instant
	// Mark is that of the last message.
	Mark wire.Mark
	// Now is that moment, by the Log's clock.
	Now       record.Instant
	Retention Retention
}

// Retention is what a stream stores and what it may drop, as of an Extent.
type Retention interface {
	// Only reports whether all of the stream's messages are on some subjects.
	Only(filter ...string) bool
	// Serves reports whether a source's lane still finds what the job asks for. named is set if the job names the stream.
	Serves(source *wire.Source, named bool) bool
	// IsMirror reports whether the stream takes its sequences from another.
	IsMirror() bool
	// Sparse reports whether it is a mirror of some subjects, which skips the sequences of the others.
	Sparse() bool
	// MaxAge returns how long the stream keeps a message, or 0 if that has no limit.
	MaxAge() time.Duration
	// DropsWithin names a setting by which it drops other messages than its oldest, or returns "".
	DropsWithin() string
	// DropsOldest reports whether it has a limit that it keeps by dropping its oldest messages.
	DropsOldest() bool
	// DropsSoon reports whether those limits are so small that a message may be gone within seconds.
	DropsSoon() bool
	// MayHaveDropped reports whether they can have dropped a message that was stored after a time.
	MayHaveDropped(after record.Instant) bool
}

// isAtEnd reports whether a stream of the given extent had nothing past what a cursor has checked.
func isAtEnd[M any](c Cursor[M], extent *Extent) bool {
	return !c.Buffered() && c.Position() == extent.Last && c.Mark() == extent.Mark
}
