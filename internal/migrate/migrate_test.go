package migrate

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/jobstore"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/program"
	"github.com/riffle/riffle/internal/steps"
	"github.com/riffle/riffle/internal/wire"
)

func TestAMigrationIsDueOnceOnlyNewNodesCanRunTheJob(t *testing.T) {
	d := &wire.Deployment{ID: "id"}
	// m and r are old nodes, and M and R new ones. x is new, has both roles, and lacks the job's extensions.
	// l has both roles, and is loading the job.
	for nodes, want := range map[string]bool{"": false, "M": false, "Mr": false, "MMr": false, "mr": false, "mrMR": false, "x": false, "xM": false,
		"lMR": false, "xMR": true, "MR": true, "mMR": true, "rMR": true} {
		leases := map[string]*wire.Lease{}
		for i, node := range nodes {
			lease := &wire.Lease{Maps: strings.ContainsRune("mMxl", node), Reduces: strings.ContainsRune("rRxl", node)}
			switch node {
			case 'm', 'r':
				lease.Jobs = map[string][]wire.Task{d.ID: nil}
			case 'x':
				lease.Lacks = map[string]string{d.ID: "f"}
			case 'M', 'R':
				lease.Awaits = []string{d.ID}
			}
			leases[fmt.Sprint(i)] = lease
		}
		if got := Due(d, leases, ""); got != want {
			t.Errorf("with the nodes %q: got %t", nodes, got)
		}
	}
}

func TestAFormat1JobKeepsItsAssetsAndExtensions(t *testing.T) {
	const job = `inputs: {a: {}, b: {}}
steps:
  - &lookup {lookup: {file: t.csv, key: k, value: f(v)}}
  - bloom: {list: l.txt, value: v}
  - *lookup`
	table := ops.NewTableBuilder("k").Stored()
	declared := extension.Set{{Declaration: extension.Declaration{Kind: extension.Function, Name: "f", Takes: make([]extension.Parameter, 1)}}}.Encode()
	old, err := compileFormat1("j", [][]byte{[]byte(job), table, []byte("a list"), declared})
	if err != nil {
		t.Fatal(err)
	}
	if len(old.assets) != 2 || !bytes.Equal(old.assets[0], table) {
		t.Errorf("the assets are %q", old.assets)
	}
	p := old.program
	for _, chain := range p.Stages[0].Chains {
		var assets []int64
		for _, n := range chain.Nodes {
			if n.Args.Has("table") || n.Args.Has("list") {
				assets = append(assets, n.Args["table"].Number+n.Args["list"].Number)
			}
		}
		if !slices.Equal(assets, []int64{0, 1, 0}) || !bytes.Equal(p.Tables.Extensions, declared) {
			t.Errorf("the assets are %v, and the extensions %q", assets, p.Tables.Extensions)
		}
	}
	if _, err := compileFormat1("j", [][]byte{[]byte(job), table, declared}); !jobstore.IsUnfit(err) || !strings.HasSuffix(err.Error(), "was not stored with the job") {
		t.Errorf("with an asset missing, the error is %v", err)
	}
}

func TestAFormat1JobMayHaveConstantsThatANewOneCannot(t *testing.T) {
	for _, value := range []string{`number("n/a")`, `time("soon")`, `"03/04/2026" < "04/04/2026"`, `"city" == "Oslo"`} {
		text := []byte("steps: {set: {x: '" + value + "'}}")
		if _, err := jobfile.Load("j.yaml", text, jobfile.Files{}); err == nil {
			t.Errorf("a new job may have %s", value)
		}
		old, err := compileFormat1("j", [][]byte{text})
		if err == nil {
			_, err = dataflow.Open(old.program, steps.All(), nil, nil)
		}
		if err != nil {
			t.Errorf("%s: %v", value, err)
		}
	}
}

func TestAFormat1JobMayBeLargerThanANewOne(t *testing.T) {
	text := []byte("steps: {filter: " + strings.Repeat("a.", 2000) + "a}")
	if _, err := jobfile.Load("j.yaml", text, jobfile.Files{}); err == nil {
		t.Error("a new job may have a path of 2,001 parts")
	}
	old, err := compileFormat1("j", [][]byte{text})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := program.Decode(old.program.Encode()); err != nil {
		t.Error(err)
	}
}
