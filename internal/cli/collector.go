package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// mostPercent is the most garbage that is let grow, as a share of the live heap.
const mostPercent = 200

// tuneCollector is for a process that runs tasks.
func (m *memory) tuneCollector() {
	if m.limitHeap() {
		paceCollector()
	}
}

// tuneCollectorForServer is for one that also runs a NATS server, which loses its cached blocks at each collection.
func (m *memory) tuneCollectorForServer() {
	if m.limitHeap() {
		debug.SetGCPercent(mostPercent)
	}
}

// limitHeap makes the collector work harder as the process nears the budget. It returns false if
// GOMEMLIMIT or GOGC is set, which overrides all tuning.
func (m *memory) limitHeap() bool {
	const overheadBytes = 96 << 20
	if os.Getenv("GOMEMLIMIT") != "" || os.Getenv("GOGC") != "" {
		return false
	}
	debug.SetMemoryLimit(int64(*m) + overheadBytes)
	return true
}

// paceCollector lets garbage grow with what a collection costs, which is the part of the heap that has pointers.
// Tables and runs have none, so they need not be matched by as much garbage. It calls itself after each collection.
func paceCollector() {
	const leastGarbageBytes = 32 << 20
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	live, scanned := max(samples[0].Value.Uint64(), 1), samples[1].Value.Uint64()
	garbage := leastGarbageBytes + 2*scanned + live/12
	debug.SetGCPercent(int(min(100*garbage/live, mostPercent)))
	runtime.AddCleanup(new(*int), func(struct{}) { paceCollector() }, struct{}{})
}
