package topology

import (
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/plan"
)

type (
	Plan       = dataflow.Graph
	Input      = dataflow.Input
	InputNeed  = dataflow.InputNeed
	EventTime  = dataflow.EventTime
	Stage      = dataflow.Stage
	Chain      = dataflow.Chain
	Result     = dataflow.Result
	Comparison = dataflow.Comparison
	Output     = dataflow.Output
	OnError    = plan.OnError
	Live       = plan.Live
	Test       = plan.Test
	Sample     = plan.Sample
	Wanted     = plan.Wanted
	Mistakes   = plan.Mistakes
	Mistake    = plan.Mistake
	Files      = plan.Files
)

const (
	Reject, Skip, Fail      = plan.Reject, plan.Skip, plan.Fail
	MaxLanes, MaxPartitions = plan.MaxLanes, plan.MaxPartitions
)
