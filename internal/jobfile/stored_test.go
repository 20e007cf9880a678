package jobfile_test

import (
	"errors"
	"testing"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/program"
	"github.com/riffle/riffle/internal/steps"
	"github.com/riffle/riffle/internal/wire"
)

func FuzzStoredProgram(f *testing.F) {
	f.Add(buildDiamond(f).Program.Encode())
	for _, job := range []string{
		"input: {pattern: '(?P<a>.)', time: {field: a, zone: Asia/Tokyo}, types: {a: text}}\nsteps: [{window: {gap: 1m}}, {aggregate: {values: {m: 'quantile(a, 0.5)'}}}]",
		"steps: [{explode: {w: words(a)}}, {partition: {by: w, upto: [1]}}, {top: {n: 1, order: 'map(b, # + 1) desc'}}, {distinct: all}]",
	} {
		f.Add(build(f, job, steps.All(), nil, nil).Program.Encode())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := program.Decode(data)
		if err != nil {
			if !errors.Is(err, wire.ErrDamaged) && !errors.Is(err, wire.ErrNewer) {
				t.Fatal(err)
			}
			return
		}
		if _, err := dataflow.Open(p, steps.All(), nil, nil); err != nil && !errors.Is(err, dataflow.ErrUnfit) {
			t.Fatal(err)
		}
	})
}
