package state

// Reservation is the part of a Memory that something takes which cannot spill.
//
// It counts as used, so new blocks spill in its place. Blocks that are in memory stay there and might
// never leave it room, so reservations have a limit of their own: a third of the budget for all of them.
type Reservation struct {
	memory *Memory
	bytes  int64
}

// NewReservation returns a reservation of nothing.
func NewReservation(memory *Memory) Reservation { return Reservation{memory: memory} }

// Resize reports whether there was room for the new size. If not, the old one stays. Resize to 0 when done.
func (r *Reservation) Resize(bytes int) bool {
	// Whole steps spare most calls the counters that all tasks share.
	const stepBytes = 1 << 10
	growth := int64(bytes+stepBytes-1)/stepBytes*stepBytes - r.bytes
	if growth == 0 {
		return true
	}
	if reserved := r.memory.reservedBytes.Add(growth); growth > 0 && reserved > r.memory.limitBytes/3 {
		r.memory.reservedBytes.Add(-growth)
		return false
	}
	r.memory.usedBytes.Add(growth)
	r.bytes += growth
	return true
}
