package windows

// Pace says when a step that takes each key's records in order goes on to the next. Its values are stored.
type Pace uint8

// The paces.
const (
	// ByTime takes a record when the watermark has passed its time.
	ByTime Pace = iota
	// ByArrival takes it at once, in the order in which the lanes have committed.
	ByArrival
	// AtEnd waits for the end of its window, or else of its batch.
	AtEnd
)
