package status

import "time"

// Late tells of the live records that have come late since the job was deployed or replaced.
type Late struct {
	Records int64 `json:"records"`
	// Last is about when the latest of them came.
	Last time.Time `json:"last"`
	// Advice says in a sentence which `delay` would have caught them.
	Advice string `json:"advice"`
	// All is the least round delay that would have caught all that any would have. It is nil if there are none of those.
	All *Delay `json:"all,omitempty"`
	// Most is a far shorter one that would have caught nine in ten of those, if there is one.
	Most *Delay `json:"most,omitempty"`
	// Inputs names those that need the delay, in a job with `inputs`.
	Inputs []string `json:"inputs,omitempty"`
	// Uncatchable counts those that no delay would have caught.
	Uncatchable int64 `json:"uncatchable"`
	// Sources has where they came from, with the most first. Elsewhere counts the records that it does not cover.
	Sources   []LateSource `json:"sources"`
	Elsewhere int64        `json:"elsewhere"`
}

// Delay is a value for `delay`, and how many late records it would have caught.
type Delay struct {
	// Delay is as a job file writes it.
	Delay   string  `json:"delay"`
	Seconds float64 `json:"seconds"`
	Catches int64   `json:"catches"`
}

// LateSource is a subject, a producer's file, or a reduce stage whose `time` step made rows late.
type LateSource struct {
	Source  string `json:"source"`
	Records int64  `json:"records"`
	// Delay would have caught all of them that any would have. It is empty if there are none of those.
	Delay string `json:"delay,omitempty"`
}
