// Package plan has a job as plain data.
package plan

import "time"

// Limits on a job's size. Each task costs a consumer and a subject on the server.
const (
	MaxLanes      = 256
	MaxPartitions = 256
)

// OnError says what a bad record does to its job.
type OnError string

// The values of on_error.
const (
	Reject OnError = "reject"
	Skip   OnError = "skip"
	Fail   OnError = "fail"
)

// Live is the settings of an input that matter only to live traffic.
type Live struct {
	Subjects []string
	Stream   string
	// StartNew and StartAt say where to begin in the stream. With neither, it is read whole.
	StartNew bool
	StartAt  time.Time
	Delay    time.Duration
	// Idle may be windows.Never.
	Idle time.Duration
	// SkipsGaps is set if the job goes on where the stream has dropped unread messages.
	SkipsGaps bool
}
