package task

import (
	"testing"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

func TestOnlyAcknowledgedRecordsThatNeverCameAreLostInput(t *testing.T) {
	// after is the number that follows the sender's last acknowledged records.
	type sent struct{ seq, after uint64 }
	for name, test := range map[string]struct {
		messages []sent
		waived   wire.Sequence
		// silence comes before the last message.
		silence record.Instant
		want    wire.Loss
	}{
		"records are missing":            {messages: []sent{{0, 0}, {2, 2}}, want: wire.InputLoss},
		"a marker has used a number":     {messages: []sent{{0, 0}, {2, 1}}},
		"a message comes again":          {messages: []sent{{0, 0}, {1, 1}, {2, 2}, {1, 1}, {3, 3}}},
		"the sender is new to the lane":  {messages: []sent{{7, 7}, {8, 8}}},
		"the lane has forgotten it":      {messages: []sent{{0, 0}, {2, 2}}, silence: record.Instant(2 * MaxSilence)},
		"a replace has gone past":        {messages: []sent{{0, 0}, {2, 2}}, waived: 2},
		"it shows only after that":       {messages: []sent{{0, 0}, {2, 2}}, waived: 1},
		"more is missing after all that": {messages: []sent{{0, 0}, {2, 2}, {4, 4}}, waived: 1, want: wire.InputLoss},
	} {
		job := minutesJob(t, "ts")
		job.Cursor.Waived = test.waived
		lane := NewLane(job, job.Origin(wire.Task{}))
		var err error
		for i, s := range test.messages {
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			m := &Message{Sequence: wire.Sequence(i + 1), Stored: today, Subject: job.LaneSubject(0),
				Header: wire.Header{Sender: "s", Heartbeat: true, Producer: "p", Numbered: true, Seq: s.seq, After: wire.Acked{Producer: "p", Next: s.after}}}
			if i == len(test.messages)-1 {
				m.Stored += test.silence
			}
			err = lane.Read(m)
		}
		if LossOf(err) != test.want || IsFault(err) != (test.want != wire.NoLoss) {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}
