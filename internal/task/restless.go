package task

import (
	"time"

	"github.com/riffle/riffle/internal/record"
)

// Restless reports whether Rest would give the lane reason to commit at the server's time now,
// after so long a silence. It changes nothing, so a lane with no such reason need not ask the server.
func (l *Lane) Restless(now record.Instant, silence time.Duration, board *Board) bool {
	trial := l.clock
	return len(l.job.Plan.Windows) > 0 && trial.rest(l.epoch, max(now, l.readUntil), silence, board)
}
