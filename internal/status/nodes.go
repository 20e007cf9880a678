package status

import "time"

// Departure is a node that had tasks of the job, and has lately gone.
type Departure struct {
	Node string `json:"node"`
	// At is when it was last heard, by the server's clock.
	At time.Time `json:"at"`
	// Clean is set if it was stopped, and handed its tasks over. Otherwise it was killed, froze or was cut off.
	Clean bool `json:"clean"`
	// Moves says where its tasks are now.
	Moves []Move `json:"moves"`
	// Text says all that in a sentence.
	Text string `json:"text"`
}

// Move is the tasks of a node that has gone which one other node has now.
type Move struct {
	// To is empty for those that no node has.
	To    string   `json:"to"`
	Tasks []string `json:"tasks"`
}
