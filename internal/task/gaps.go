package task

import (
	"errors"

	"github.com/riffle/riffle/internal/wire"
)

// Gaps decides what becomes of a lane when messages that it has not read are missing from a stream.
type Gaps struct {
	wire.Cursor
	// Deployed is the stream's last message when the job was deployed. The cursor's Holes lie up to it.
	Deployed wire.Sequence
	// Tolerant is set if no gap stops the job.
	Tolerant bool
}

// Gap is some messages that follow each other, and are missing.
type Gap struct{ First, Last wire.Sequence }

// Messages returns how many they are.
func (g Gap) Messages() uint64 { return uint64(g.Last - g.First + 1) }

// Pass counts a gap, once. If the job must stop, it returns the part that is news.
func (g *Gaps) Pass(gap Gap) (lost Gap, stops bool) {
	gap.First = max(gap.First, g.Passed+1)
	if gap.First > gap.Last {
		return Gap{}, false
	}
	var old uint64
	if gap.First <= g.Deployed {
		old = min(g.Holes, Gap{gap.First, min(gap.Last, g.Deployed)}.Messages())
	}
	missed := gap.Messages() - old
	if missed > 0 && !g.Tolerant && gap.Last > g.Waived {
		return gap, true
	}
	g.Passed, g.Holes, g.Missed = gap.Last, g.Holes-old, g.Missed+missed
	if missed > 0 {
		g.Gaps++
	}
	return Gap{}, false
}

// Rejoin counts the gap of a stream that has another history after a sequence, and goes on in that.
func (g *Gaps) Rejoin(fork wire.Sequence, mark wire.Mark) {
	if !g.Forked || fork < g.Fork {
		g.Forked, g.Fork = true, fork
	}
	g.Mark, g.Holes, g.Passed, g.Waived = mark, 0, min(g.Passed, fork), min(g.Waived, fork)
	g.Gaps++
}

// LostInput is the cause of a Fault that the job's owner may decide to go past.
type LostInput struct {
	Where wire.Loss
	Cause string
}

func (l *LostInput) Error() string { return "input was lost: " + l.Cause }

// LossOf says where err has found input lost, if it has.
func LossOf(err error) wire.Loss {
	if lost, is := errors.AsType[*LostInput](err); is {
		return lost.Where
	}
	return wire.NoLoss
}
