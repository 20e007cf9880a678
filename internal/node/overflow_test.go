package node

import (
	"testing"
	"time"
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
