package task_test

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// owner is one try at a task. With laneOwner and the readers, it takes the steps of internal/node
// in the same order, and may be suspended or fail between any two.
type owner struct {
	*actor
	cluster *cluster
	node    *node
	job     *task.Job
	task    wire.Task
	journal *task.Journal
}

// checkpoint is a task's state, to be stored with a commit.
type checkpoint struct {
	save  func(number uint64, write func([]byte) error) error
	bytes func() int64
	needs []wire.Sequence
}

func (o *owner) work() error {
	err := o.ask(func() error {
		o.journal = task.NewJournal(o.job, o.cluster.last[o.task])
		return nil
	})
	switch {
	case err != nil:
		return err
	case o.task.Stage == 0:
		return o.runLane()
	case o.task == o.job.Publisher():
		return o.runPublisher()
	}
	return o.runPartition()
}

// put stores a block as frames. Those of one block travel together, as in a pipeline.
func (o *owner) put(s *stream, subject string, block []byte) (sequences []wire.Sequence, err error) {
	frames := slices.Collect(wire.Frames(block, o.job.MessageBytes))
	err = o.write(func() error {
		for _, frame := range frames {
			if err := o.cluster.room(); err != nil {
				return err
			}
			sequences = append(sequences, s.add(o.world, &message{subject: subject, data: frame}))
		}
		return nil
	})
	return sequences, err
}

func (o *owner) putFrames(e *task.Entry) error {
	for i := range e.Sends {
		send := &e.Sends[i]
		for j := 0; j < len(e.Blocks[i]) && send.Inline == nil; j++ {
			sequences, err := o.put(&o.cluster.frames[send.Stream], "", e.Blocks[i][j])
			if err != nil {
				return err
			}
			o.happened["a frame"]++
			send.Frames = append(send.Frames, sequences...)
		}
	}
	return nil
}

func (o *owner) putCheckpoint(state *checkpoint) (wire.Blob, error) {
	number := o.journal.Last.Number + 1
	blob := wire.Blob{Subject: fmt.Sprintf("%s.%d.%x", o.task, number, o.Uint64())}
	err := state.save(number, func(block []byte) error {
		sequences, err := o.put(&o.cluster.blobs, blob.Subject, block)
		if err == nil && blob.Frames == 0 {
			blob.First = sequences[0]
		}
		blob.Frames += len(sequences)
		return err
	})
	return blob, err
}

func (o *owner) openCheckpoint() task.Blocks {
	blob := o.journal.Last.Recovery.Checkpoint
	blocks, damage := o.cluster.blobs.join(o.cluster.blobs.on(blob.Subject))
	return func() (block []byte, err error) {
		err = o.ask(func() error {
			switch {
			case o.cluster.blobs.get(blob.First) == nil:
				return fmt.Errorf("the checkpoint %s is needed: %w", blob.Subject, errLost)
			case len(blocks) == 0:
				return io.EOF
			}
			block, blocks = blocks[0], blocks[1:]
			return damage
		})
		return block, err
	}
}

// commit makes one step happen. state may be nil, and so may stored, which is called if the commit lands.
func (o *owner) commit(e *task.Entry, state *checkpoint, stored func()) (err error) {
	free := func() bool { return !o.journal.Blocked(o.node.commits) }
	for len(e.Sends) > 0 && !free() {
		o.happened["a wait for the quota"]++
		if err := o.wait(o.after(forever), free); err != nil {
			return err
		}
	}
	o.journal.Pack(e)
	if err := o.putFrames(e); err != nil {
		return err
	}
	if state != nil {
		blob, err := o.putCheckpoint(state)
		if err != nil {
			return err
		}
		o.journal.Checkpointed(e, blob, state.bytes(), state.needs, o.node.commits)
	}
	o.journal.Seal(e, o.node.commits)
	data, fence := wire.Encode(e.Commit), o.journal.Last.Sequence
	err = o.write(func() (err error) {
		if e.Sequence, err = o.cluster.commit(data, fence); err == nil && stored != nil {
			stored()
		}
		return err
	})
	if err != nil {
		return err
	}
	o.journal.Committed(e)
	o.node.note(o.world, e.Sequence, e.Commit)
	if state != nil {
		o.sweep(e.Recovery.Checkpoint)
	}
	return nil
}

func (o *owner) sweep(committed wire.Blob) {
	_ = o.write(func() error { // what this leaves goes with the next checkpoint
		blobs, prefix := &o.cluster.blobs, o.task.String()+"."
		blobs.messages = slices.DeleteFunc(blobs.messages, func(m *message) bool {
			return m.sequence < committed.First && strings.HasPrefix(m.subject, prefix)
		})
		o.cluster.checkRecovery(o.task)
		return nil
	})
}

func (o *owner) wantsCheckpoint(stateBytes func() int64) bool {
	return o.journal.WantsCheckpoint(o.node.commits, 0) && o.journal.WantsCheckpoint(o.node.commits, stateBytes())
}
