package task

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/wire"
)

// liveTally is what an outbox has learnt of its live records for the status, since it was last flushed.
type liveTally struct {
	refused wire.Refusals
	late    wire.Lateness
	// clock is the lane's, and nil in a partition.
	clock *eventClock
	// failed is the Env of the last record that was not applied.
	failed *ops.Env
}

// noteApplied takes some records that have come through c's steps, with rows or without.
func (c *runningChain) noteApplied(records int) {
	c.applied += int64(records)
	c.passed = c.env.Passed
}

// noteFailed forgets how far a record got that is not applied.
func (o *outbox) noteFailed(c *runningChain) {
	c.env.Passed, o.live.failed = c.passed, c.env
}

func (t *liveTally) noteReject(r *wire.Reject) {
	if r.Kind != wire.RejectLate {
		t.refused.Rejected++
		t.refused.Causes.Add(wire.Counted{Key: causeKey(r.Cause), Text: r.Cause, Count: 1})
		return
	}
	t.refused.Late++
	// A partition's watermark keeps its distance from the rows that it emits, whatever the delay.
	need := wire.LateNeed{Records: 1}
	if t.clock != nil {
		need.Delay, t.late.Last = t.clock.delayToCatch(t.failed), t.clock.arrived
	}
	t.late.Count(need)
	t.late.Sources.Add(wire.Counted{Key: xxhash.Sum64String(r.Source), Text: r.Source, Count: 1, Delay: need.Delay})
}

// causeKey is the same for causes that differ only in their digits and in what they quote.
func causeKey(cause string) uint64 {
	var buffer [128]byte
	words, quote := buffer[:0], byte(0)
	for i := 0; i < len(cause) && len(words) < len(buffer); i++ {
		switch c := cause[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0, '0' <= c && c <= '9':
		case c == '"', c == '\'' && i > 0 && cause[i-1] == ' ':
			quote = c
		default:
			words = append(words, c)
		}
	}
	return xxhash.Sum64(words)
}

// flushLive adds to e what has become of the live records. sent says for each chain whether rows have just left it.
func (o *outbox) flushLive(e *Entry, sent []bool) {
	tally, chains := o.live, make([]wire.ChainTotals, len(o.chains))
	o.live.refused, o.live.late = wire.Refusals{}, wire.Lateness{}
	for i, c := range o.chains {
		if c != nil {
			chains[i] = wire.ChainTotals{Sent: sent[i], Dropped: c.applied, Passed: c.passed}
			c.applied, c.passed, c.env.Passed = 0, 0, 0
		}
	}
	own := &wire.LiveTotals{Chains: chains, Results: o.context.Results, Refused: tally.refused, Late: tally.late}
	if own.Refused.Rejected+own.Refused.Late == 0 && !slices.ContainsFunc(chains, func(c wire.ChainTotals) bool { return c.Sent || c.Dropped > 0 }) {
		return
	}
	// A commit may cover several epochs.
	e.Live = e.Live.Then(own, 0)
}

// Taken returns how many commits of its senders the reader has read.
func (s *senders) Taken() (commits uint64) {
	for i := range s.all {
		commits += s.all[i].Number
	}
	return commits
}

// liveRowCount counts the live rows that the publisher has been sent in this deployment, and those of them that it has published.
// Rows that it has inherited, and the changes of a table, are not among them.
type liveRowCount struct{ received, published int64 }

func (c *liveRowCount) receive(commit *wire.Commit) {
	if commit.Live != nil {
		c.received += commit.Live.NewResults
	}
}

func (c *liveRowCount) publish() { c.published = min(c.published+1, c.received) }
