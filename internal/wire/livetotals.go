package wire

import (
	"cmp"
	"slices"

	"github.com/riffle/riffle/internal/record"
)

// LiveTotals say what has become of a task's live records in one deployment. They are for the status, and no result depends on them.
type LiveTotals struct {
	// Chains has one for each input in a lane, and one in all in a partition.
	Chains []ChainTotals `msgpack:"chains"`
	// Results counts the rows sent to the publisher, and NewResults those that this commit sends.
	Results    int64 `msgpack:"results"`
	NewResults int64 `msgpack:"new"`
	// SentAt is about when the task last sent rows on, or 0, and TakenAt when it last had a record. Both go by the server's clock.
	SentAt  record.Instant `msgpack:"sent"`
	TakenAt record.Instant `msgpack:"taken"`
	// Refused is what the task has refused in its commits since it last sent rows.
	Refused Refusals `msgpack:"refused"`
	Late    Lateness `msgpack:"late"`
}

// ChainTotals say how far records get through one chain of steps.
type ChainTotals struct {
	// Sent is set once rows have left it.
	Sent bool `msgpack:"sent"`
	// Dropped counts the records that have given no row in the commits since the last did.
	// Passed has the bit of each dataflow.Gate that some of those got past.
	Dropped int64  `msgpack:"dropped"`
	Passed  uint64 `msgpack:"passed"`
}

// Refusals count rejected and late records.
type Refusals struct {
	Rejected int64 `msgpack:"rejected"`
	Late     int64 `msgpack:"late"`
	// Causes are those of the rejected.
	Causes Commonest `msgpack:"causes"`
}

// Add counts other's too.
func (r *Refusals) Add(other Refusals) {
	r.Rejected, r.Late = r.Rejected+other.Rejected, r.Late+other.Late
	r.Causes.Merge(other.Causes)
}

// Then returns the totals after one more commit, given that commit's own, and changes neither. Both may be nil.
func (t *LiveTotals) Then(own *LiveTotals, now record.Instant) *LiveTotals {
	if t == nil && own == nil {
		return nil
	}
	next := *cmp.Or(t, new(LiveTotals))
	next.NewResults = 0
	if own == nil {
		return &next
	}
	next.Results, next.NewResults, next.TakenAt = next.Results+own.Results, own.Results, now
	next.Late = next.Late.With(own.Late)
	chains := make([]ChainTotals, len(own.Chains))
	copy(chains, next.Chains)
	next.Chains, next.Refused.Causes = chains, slices.Clone(next.Refused.Causes)
	next.Refused.Add(own.Refused)
	for i, c := range own.Chains {
		if c.Sent {
			chains[i], next.SentAt, next.Refused = ChainTotals{Sent: true}, now, Refusals{}
		} else {
			chains[i].Dropped, chains[i].Passed = chains[i].Dropped+c.Dropped, chains[i].Passed|c.Passed
		}
	}
	return &next
}
