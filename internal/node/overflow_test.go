package node

import (
	"testing"
	"time"

	"github.com/riffle/riffle/internal/wire"
)

func TestASuspectIsForgottenOnceItsShortageHasEnded(t *testing.T) {
	full := time.Unix(1000, 0)
	later := full.Add(time.Hour)
	for name, c := range map[string]struct {
		now, refusedSince time.Time
		stays             bool
	}{
		"at the next look":            {now: full.Add(tendEvery), stays: true},
		"after a long replay":         {now: later, refusedSince: full.Add(-time.Second), stays: true},
		"long after":                  {now: later},
		"at a new refusal long after": {now: later, refusedSince: later},
	} {
		o := overflow{suspect: new(heldBy), since: full, full: full}
		o.forgetIfRelieved(c.now, c.refusedSince)
		if stays := o.suspect != nil; stays != c.stays {
			t.Errorf("%s: that the suspect stays is %t", name, stays)
		}
	}
}

func TestAnOutageDoesNotCountAgainstASuspect(t *testing.T) {
	var o overflow
	suspect, now := &heldBy{batch: "b"}, time.Unix(1000, 0)
	for i, look := range []struct {
		after, connectedFor time.Duration
		stalled             bool
	}{
		{0, time.Hour, false},
		{time.Minute, time.Second, false},
		{2 * time.Second, 3 * time.Second, false},
		{time.Second, 4 * time.Second, true},
	} {
		now = now.Add(look.after)
		if stalled := o.hasStalled(suspect, now, look.connectedFor); stalled != look.stalled {
			t.Errorf("at look %d, that the batch has stalled is %t", i, stalled)
		}
	}
}

func TestABatchDoesNotStandStillWhileCheckpointsReleaseItsFrames(t *testing.T) {
	var o overflow
	now := time.Unix(1000, 0)
	for i, look := range []struct {
		after    time.Duration
		released wire.Sequence
		stalled  bool
	}{
		{0, 10, false},
		{5 * time.Second, 10, false},
		{time.Minute, 11, false},
		{5 * time.Second, 11, false},
		{time.Second, 11, true},
	} {
		now = now.Add(look.after)
		suspect := &heldBy{batch: "b", released: look.released, reprieve: 3 * time.Second}
		if stalled := o.hasStalled(suspect, now, time.Hour); stalled != look.stalled {
			t.Errorf("at look %d, that the batch has stalled is %t", i, stalled)
		}
	}
}
