package topology_test

import (
	"testing"
	"time"

	"github.com/riffle/riffle/internal/steps"
	"github.com/riffle/riffle/internal/topology"
)

func TestAPlanSaysWhatHasTakenTheJobsZone(t *testing.T) {
	for job, want := range map[string]struct{ Inputs, Windows bool }{
		"{input: {time: {zone: Asia/Tokyo}}, steps: [window: 1d]}":                                  {false, true},
		"{input: {time: {zone: Asia/Tokyo}}, steps: [window: {size: 1d, zone: UTC}, window: none]}": {false, false},
		"{input: {time: {zone: UTC}}, steps: [window: {size: 1d, zone: Asia/Tokyo}, window: 1w]}":   {false, false},
		"{steps: [window: {size: 1d, zone: Asia/Tokyo}]}":                                           {true, false},
		"{steps: [window: {size: 1d, zone: Asia/Tokyo}, window: 1w]}":                               {true, true},
		"{steps: [window: {size: 1d, zone: Asia/Tokyo}, window: {size: 1w, zone: Europe/Oslo}]}":    {false, false},
		"{inputs: {a: {time: {zone: Asia/Tokyo}}, b: {}}}":                                          {true, false},
	} {
		p, mistakes := topology.Read("job.yaml", []byte(job), steps.All().Signatures())
		if mistakes != nil || p.SharedZone != want {
			t.Errorf("%s gives %v, %v", job, p.SharedZone, mistakes)
		}
	}
}

func TestStartIsInTheJobsZone(t *testing.T) {
	graph := mustLoad(t, "{input: {start: 2026-03-14 09:00}, steps: [window: {size: 1d, zone: Asia/Tokyo}]}")
	if got := graph.Inputs[0].Live.StartAt.UTC(); !got.Equal(time.Date(2026, 3, 14, 0, 0, 0, 0, time.UTC)) {
		t.Errorf("it starts at %v", got)
	}
}
