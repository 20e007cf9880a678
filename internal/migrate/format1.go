package migrate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/compile"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/jobstore"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/program"
	"github.com/riffle/riffle/internal/resolve"
	"github.com/riffle/riffle/internal/steps"
	"github.com/riffle/riffle/internal/topology"
	"github.com/riffle/riffle/internal/wire"
)

// In format 1 a job's files are its text, its assets in the order in which it names them, and last
// the declarations of its extensions, if it has any. Each node planned the text, and each stage fed the next.
//
// Format 2 lays out commits, checkpoints and frames as format 1 does, given the program that is compiled here.
// Only the entries of reduce steps must be rewritten.

// format1 is a job of that format, compiled.
type format1 struct {
	text    []byte
	assets  [][]byte
	program *program.Program
}

// format1Rewrites give the state that format 1 has. One that changes the layout must never join them.
func format1Rewrites() []compile.Rewrite {
	return []compile.Rewrite{plan.Project, plan.UsePanes, plan.AddSorts}
}

func format1Edges(d *wire.Deployment) (edges wire.Edges) {
	for stage := range d.Stages + 1 {
		edges = append(edges, []int{stage + 1})
	}
	return edges
}

func readFormat1(ctx context.Context, store broker.Store) (*format1, error) {
	files, err := jobstore.ReadBlob(ctx, store, store.Files)
	if err != nil {
		return nil, err
	}
	job, err := compileFormat1(store.Name, files)
	if err == nil && !slices.EqualFunc(job.program.Edges(), format1Edges(store.Deployment), slices.Equal) {
		err = fmt.Errorf("the job's file has other stages than its deployment: %w", wire.ErrDamaged)
	}
	return job, err
}

func format1Files(text []byte, graph *dataflow.Graph) [][]byte {
	files := append([][]byte{text}, graph.Assets...)
	if declarations := graph.Program.Tables.Extensions; declarations != nil {
		files = append(files, declarations)
	}
	return files
}

func compileFormat1(name string, files [][]byte) (*format1, error) {
	if len(files) == 0 {
		return nil, fmt.Errorf("the job has no files: %w", wire.ErrDamaged)
	}
	assets := &format1Assets{files: files[1:], index: map[plan.Pos]int{}}
	var declared []extension.Declaration
	if last := files[len(files)-1]; len(files) > 1 && bytes.HasPrefix(last, []byte("\x00extensions")) {
		var err error
		if declared, err = extension.Declared(last); err != nil {
			return nil, fmt.Errorf("%w: %w", wire.ErrDamaged, err)
		}
		assets.files = files[1 : len(files)-1]
	}
	compiler := compile.Compiler{Steps: steps.All(), Rewrites: format1Rewrites(), Assets: assets}
	compiler.Extensions, _ = extension.Set{}.Resolve(declared)
	read, mistakes := topology.ReadDeployed(name+".yaml", files[0], compiler.Steps.Signatures())
	p, err := compiler.Compile(read, mistakes)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", dataflow.ErrUnfit, err)
	}
	return &format1{text: files[0], assets: assets.files, program: p}, nil
}

// format1Assets gives each place at which the job names a file the next of those that were stored.
type format1Assets struct {
	files [][]byte
	index map[plan.Pos]int
}

func (a *format1Assets) Get(r resolve.AssetRequest) (int, []byte, error) {
	i, known := a.index[r.At]
	if !known {
		i = len(a.index)
		a.index[r.At] = i
	}
	if i >= len(a.files) {
		return 0, nil, errors.New("this file was not stored with the job")
	}
	return i, a.files[i], nil
}

// migrated returns d in the newest format, with its text and its program in files.
func (f *format1) migrated(d *wire.Deployment, files wire.Blob) *wire.Deployment {
	next := *d
	next.Format, next.Files, next.Assets = wire.Version, files, d.Files
	next.FirstAsset, next.AssetCount = 1, len(f.assets)
	next.Edges, next.Digest = f.program.Edges(), f.program.Digest()
	if d.Stages > 0 {
		next.Migration = &wire.Migration{From: d.Format}
	}
	return &next
}
