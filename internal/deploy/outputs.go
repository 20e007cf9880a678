package deploy

import (
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/wire"
)

func setOutputs(d *wire.Deployment, out *plan.Output) {
	var sinks []wire.Sink
	switch {
	case out.KV != "" && out.Update > 0:
		sinks = append(sinks, wire.Sink{Bucket: out.KV, Table: true})
	case out.KV != "":
		sinks = append(sinks, wire.Sink{Bucket: out.KV, Key: out.Key})
	}
	if out.Subject != "" {
		sinks = append(sinks, wire.Sink{Subject: out.Subject, PieceBytes: d.MessageBytes})
	}
	d.SetOutputs(out.Update > 0, out.Keep, sinks...)
}
