package topology_test

import (
	"testing"
	"time"

	"github.com/riffle/riffle/internal/steps"
	"github.com/riffle/riffle/internal/topology"
)

func TestADeployedJobKeepsItsZones(t *testing.T) {
	const job = "{input: {time: {field: ts, zone: Asia/Tokyo}}, steps: [window: 1d]}"
	fresh, _ := topology.Read("job.yaml", []byte(job), steps.All().Signatures())
	deployed, _ := topology.ReadDeployed("job.yaml", []byte(job), steps.All().Signatures())
	if fresh.Steps[1].Args["zone"].Text != "Asia/Tokyo" || deployed.Steps[1].Args.Has("zone") {
		t.Errorf("the windows are %v and, once deployed, %v", fresh.Steps[1].Args, deployed.Steps[1].Args)
	}
}

func TestStartIsInTheJobsZone(t *testing.T) {
	graph := mustLoad(t, "{input: {start: 2026-03-14 09:00}, steps: [window: {size: 1d, zone: Asia/Tokyo}]}")
	if got := graph.Inputs[0].Live.StartAt.UTC(); !got.Equal(time.Date(2026, 3, 14, 0, 0, 0, 0, time.UTC)) {
		t.Errorf("it starts at %v", got)
	}
}
