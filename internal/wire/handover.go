package wire

import (
	"slices"
	"strconv"

	"github.com/riffle/riffle/internal/record"
)

// StageSet has a bit for each of some stages.
type StageSet uint64

// AllStages has the publisher too.
const AllStages = ^StageSet(0)

// Has reports whether a stage is in the set.
func (s StageSet) Has(stage int) bool { return s&(1<<stage) != 0 }

// With returns the set with one more stage.
func (s StageSet) With(stage int) StageSet { return s | 1<<stage }

// Seal says that a task will read no more, since its deployment is being replaced, and what becomes of each stage's live
// state. A stage in neither set holds on to it, for the next deployment. A later seal may add to the sets, and takes nothing back.
type Seal struct {
	// Ends has the stages that emit all that they hold.
	Ends StageSet `msgpack:"ends"`
	// Drains has those that emit the records which wait for the watermark, and keep their keys.
	Drains StageSet `msgpack:"drains"`
	// Newest is the latest event time that the task and its senders know to have come. Only a commit has it.
	Newest record.Instant `msgpack:"newest"`
}

// Covers reports whether s, which may be nil, asks for all that other does.
func (s *Seal) Covers(other Seal) bool {
	return s != nil && other.Ends&^s.Ends == 0 && other.Drains&^s.Drains == 0
}

// Join returns a seal that covers other and s, which may be nil.
func (s *Seal) Join(other Seal) *Seal {
	if s != nil {
		other.Ends, other.Drains = other.Ends|s.Ends, other.Drains|s.Drains
	}
	return &other
}

// WantedSeal returns what a deployment that is Ending asks of its lanes. A replace of format 1 kept no state.
func (d *Deployment) WantedSeal() Seal {
	if d.Seal == nil {
		return Seal{Ends: AllStages}
	}
	return *d.Seal
}

// Epoch is the inverse of Epoch.Batch.
func (b BatchID) Epoch() Epoch {
	epoch, _ := strconv.ParseUint(string(b[1:]), 10, 64) // it has been written so
	return Epoch(epoch)
}

// LaterClock is what a lane is to know of event time as an epoch begins.
type LaterClock struct {
	Epoch     Epoch          `msgpack:"epoch"`
	Watermark record.Instant `msgpack:"mark"`
	Clock     Clock          `msgpack:"clock"`
}

// Split says which of a stage's rows in one epoch a replace has split. Each time is record.Earliest for none.
type Split struct {
	Epoch Epoch `msgpack:"epoch"`
	// Missed is the time up to which the stage's input went to the deployment before. Strays are the times of single records that did.
	Missed record.Instant   `msgpack:"missed"`
	Strays []record.Instant `msgpack:"strays"`
	// Untimed is set if the deployment before did not know those times. The first records of this one then stand for them.
	Untimed bool `msgpack:"untimed"`
	// Tainted is set once the stage has been sent partial rows. Time is the latest time of those, and Start that at which a window of theirs starts.
	Tainted bool           `msgpack:"tainted"`
	Time    record.Instant `msgpack:"time"`
	Start   record.Instant `msgpack:"start"`
}

// NewSplit returns one with no times.
func NewSplit(epoch Epoch) *Split {
	return &Split{Epoch: epoch, Missed: record.Earliest, Time: record.Earliest, Start: record.Earliest}
}

// Add makes s cover the rows of another too.
func (s *Split) Add(other *Split) {
	s.Missed, s.Time, s.Start = max(s.Missed, other.Missed), max(s.Time, other.Time), max(s.Start, other.Start)
	s.Untimed, s.Tainted = s.Untimed || other.Untimed, s.Tainted || other.Tainted
	s.Strays = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Strays, other.Strays))))
}
