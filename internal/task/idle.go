package task

import (
	"time"

	"github.com/riffle/riffle/internal/record"
)

// WouldAdvance reports whether AdvanceIdle would give the lane reason to commit at the server's time now,
// after so long a silence. It changes nothing, so a lane with no such reason need not ask the server.
func (l *Lane) WouldAdvance(now record.Instant, silence time.Duration, commits *LastCommits) bool {
	trial := l.clock
	return l.job.Graph.NeedsWatermark() && trial.advanceIdle(l.epoch, max(now, l.readUntil), silence, commits)
}

// NoteConnected stands for AdvanceIdle where WouldAdvance has said no. It only notes that the server was there.
func (l *Lane) NoteConnected() {
	if l.clock.expire(l.readUntil) {
		l.commitWithin(0)
	}
	l.clock.lastIdle = l.readUntil
}
