package run

import (
	"runtime"

	"github.com/riffle/riffle/internal/plan"
)

// DefaultMemoryBytes is how much state a process keeps in memory, unless its user says otherwise.
const DefaultMemoryBytes = 1 << 30

// DefaultLanes returns a lane for each core.
func DefaultLanes() int { return min(runtime.GOMAXPROCS(0), plan.MaxLanes) }
