// Package jobstore keeps what nodes run of a deployed job: its program and its assets, beside its file's text.
//
// Loading plans nothing, so a job runs as it was compiled, whichever release its nodes are of.
package jobstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/program"
	"github.com/riffle/riffle/internal/steps"
	"github.com/riffle/riffle/internal/wire"
)

// Blocks returns all that Put stores.
func Blocks(text []byte, graph *dataflow.Graph) (files, assets [][]byte) {
	return [][]byte{text, graph.Program.Encode()}, graph.Assets
}

// Put stores a job, and notes in the store's deployment where.
func Put(ctx context.Context, store broker.Store, text []byte, graph *dataflow.Graph) (err error) {
	files, assets := Blocks(text, graph)
	if store.Assets, err = store.PutBlocks(ctx, "assets", assets...); err != nil {
		return err
	}
	store.FirstAsset, store.AssetCount = 0, len(assets)
	store.Files, err = store.PutBlocks(ctx, "files", files...)
	return err
}

// Load returns the graph of a job in the newest format. Without its extensions, that can only be looked at.
func Load(ctx context.Context, store broker.Store, own extension.Set) (*dataflow.Graph, error) {
	files, err := ReadBlob(ctx, store, store.Files)
	if err != nil {
		return nil, err
	}
	if len(files) != 2 {
		return nil, fmt.Errorf("the job's files lack its compiled plan: %w", wire.ErrDamaged)
	}
	p, err := program.Decode(files[1])
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(p.Edges(), store.Edges, slices.Equal) {
		return nil, fmt.Errorf("the job's compiled plan has other stages than its deployment: %w", wire.ErrDamaged)
	}
	assets, err := ReadBlob(ctx, store, store.Assets)
	if err != nil {
		return nil, err
	}
	first, end := store.FirstAsset, store.FirstAsset+store.AssetCount
	if first < 0 || end < first || end > len(assets) {
		return nil, fmt.Errorf("the job lacks some of its assets: %w", wire.ErrDamaged)
	}
	return dataflow.Open(p, steps.All(), assets[first:end], own)
}

// ReadBlob returns all of a blob's blocks.
func ReadBlob(ctx context.Context, store broker.Store, blob wire.Blob) (blocks [][]byte, _ error) {
	for next := store.OpenBlob(ctx, blob); ; {
		block, err := next()
		if errors.Is(err, io.EOF) {
			return blocks, nil
		} else if err != nil {
			return nil, err
		}
		blocks = append(blocks, block)
	}
}

// IsUnfit reports whether an error says that this program cannot load a job, though another release may.
func IsUnfit(err error) bool { return errors.Is(err, dataflow.ErrUnfit) }

// IsUnloadable reports whether an error says that a job's stored files are lost or of no use.
func IsUnloadable(err error) bool {
	return IsUnfit(err) || errors.Is(err, broker.ErrLost) || errors.Is(err, wire.ErrDamaged) || errors.Is(err, io.EOF)
}
