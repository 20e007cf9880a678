package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// tuneCollector makes the collector work harder as the process nears the budget. GOMEMLIMIT and GOGC override it.
func (m *memory) tuneCollector() {
	const overheadBytes = 96 << 20
	if os.Getenv("GOMEMLIMIT") == "" && os.Getenv("GOGC") == "" {
		debug.SetMemoryLimit(int64(*m) + overheadBytes)
		pacing.Do(paceCollector)
	}
}

var pacing sync.Once

// paceCollector lets garbage grow with what a collection costs, which is the part of the heap that has pointers.
// Tables and runs have none, so they need not be matched by as much garbage. It calls itself after each collection.
func paceCollector() {
	const leastGarbageBytes, mostPercent = 24 << 20, 200
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	live, scanned := max(samples[0].Value.Uint64(), 1), samples[1].Value.Uint64()
	garbage := leastGarbageBytes + 2*scanned + live/16
	debug.SetGCPercent(int(min(100*garbage/live, mostPercent)))
	runtime.AddCleanup(new(*int), func(struct{}) { paceCollector() }, struct{}{})
}
