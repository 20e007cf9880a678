package task

import (
	"cmp"
	"fmt"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// Blocks returns the next block of a checkpoint, which then belongs to the caller.
type Blocks func() ([]byte, error)

func loadHead(blocks Blocks) (*wire.Checkpoint, error) {
	block, err := blocks()
	if err != nil {
		return nil, err
	}
	head, err := wire.Decode[wire.Checkpoint](block)
	if err != nil {
		return nil, fmt.Errorf("cannot read a checkpoint: %w", err)
	}
	return head, nil
}

// saveRun writes the entries that fill gives, and the empty block that ends them.
func saveRun(blockBytes int, write func([]byte) error, fill func(*state.Writer) error) (err error) {
	out := state.NewWriter(blockBytes, func(b state.Block) {
		if err == nil {
			err = write(b)
		}
	})
	failure := fill(out)
	out.Flush()
	if cmp.Or(failure, err) != nil {
		return cmp.Or(failure, err)
	}
	return write(nil)
}

// loadRun hands what saveRun wrote to add, block by block, so that it may spill.
func loadRun(blocks Blocks, add func(sender int, blocks []state.Block) error) error {
	for {
		block, err := blocks()
		if err != nil || len(block) == 0 {
			return err
		}
		if err := add(ops.FromCheckpoint, []state.Block{block}); err != nil {
			return err
		}
	}
}
