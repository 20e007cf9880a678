package broker

import (
	"context"
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// ErrLost is in the error for something that a commit names and the stream's leader lacks.
var ErrLost = errors.New("the server has lost it")

// fetchers is how many frames a task asks for at once.
const fetchers = 4

// Store is one deployment's streams.
type Store struct {
	*Conn
	*wire.Deployment
}

// LastCommit returns a task's last commit as the log's leader has it, or nil.
func (s Store) LastCommit(ctx context.Context, t wire.Task) (*Message, error) {
	return s.askLeader(ctx, s.LogStream(), request{LastOn: s.CommitSubject(t)})
}

// Commit stores c if its task's last commit is still at fence. After an error it may be stored or not.
func (s Store) Commit(ctx context.Context, c *wire.Commit, fence wire.Sequence) (wire.Sequence, error) {
	var ack *jetstream.PubAck
	// One that may be stored is not sent again, since NeverStores would then speak for the last try alone.
	err := s.persistWrite(ctx, s.LogStream(), reachedNoStream, func() (err error) {
		ack, err = s.publish(ctx, &nats.Msg{Subject: s.CommitSubject(c.Task), Data: wire.EncodeIn(s.Format, c)},
			jetstream.WithExpectLastSequencePerSubject(uint64(fence)))
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("cannot commit: %w", err)
	}
	return wire.Sequence(ack.Sequence), nil
}

// PutFrames stores the blocks of the sends that c does not carry itself, and notes in c where they are.
// After a refusal for want of room, those that are not stored are at 0.
func (s Store) PutFrames(ctx context.Context, c *wire.Commit, blocks [][]state.Block) error {
	// Those of a try that has failed go with a later commit's.
	return s.persistWrite(ctx, s.FrameStream(0), IsTransient, func() error { return s.writeFrames(ctx, c, blocks) })
}

func (s Store) writeFrames(ctx context.Context, c *wire.Commit, blocks [][]state.Block) (err error) {
	out := pipeline{conn: s.Conn}
	defer func() {
		for IsFull(err) && len(out.pending) > 0 {
			_ = out.settleFirst(ctx) // the first refusal stands for all
		}
	}()
	for i := range c.Sends {
		send := &c.Sends[i]
		if send.Inline != nil {
			continue
		}
		var count int
		for _, block := range blocks[i] {
			count += wire.FrameCount(len(block), s.MessageBytes)
		}
		send.Digest = digest(blocks[i])
		send.Frames = make([]wire.Sequence, count)
		subject, n := s.SendSubject(c.Task, send), 0
		for _, block := range blocks[i] {
			for frame := range wire.Frames(s.Format, block, s.MessageBytes) {
				if err := out.publish(ctx, &nats.Msg{Subject: subject, Data: frame}, &send.Frames[n]); err != nil {
					return fmt.Errorf("cannot store a frame: %w", err)
				}
				n++
			}
		}
	}
	if err := out.flush(ctx); err != nil {
		return fmt.Errorf("cannot store a frame: %w", err)
	}
	return nil
}

// NeverStores reports whether the error of a Commit shows that no replica has it, or will. A leader
// on nats-server 2.12 answers for its own copy, when the others may be storing theirs. Only the
// limits of the account and the server are checked before that.
func (s Store) NeverStores(err error) bool {
	return isOutOfStorage(err) || s.Replicas <= 1 && says(err, codeStreamFull, "maximum bytes exceeded")
}

// TakeBackFrames deletes the frames of a commit that will never be stored.
func (s Store) TakeBackFrames(ctx context.Context, c *wire.Commit) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fetchers)
	for _, send := range c.Sends {
		for _, frame := range send.Frames {
			if frame == 0 || ctx.Err() != nil {
				continue
			}
			group.Go(func() error { return s.deleteMessage(ctx, s.FrameStream(send.Stream), frame) })
		}
	}
	return group.Wait()
}

// Blocks returns what a send carries.
func (s Store) Blocks(ctx context.Context, send *wire.Send) (blocks []state.Block, err error) {
	for _, block := range send.Inline {
		blocks = append(blocks, block)
	}
	if send.Frames == nil {
		return blocks, nil
	}
	frames, stream := make([][]byte, len(send.Frames)), s.FrameStream(send.Stream)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fetchers)
	for i, sequence := range send.Frames {
		group.Go(func() error {
			m, err := s.askAny(ctx, stream, request{Sequence: sequence})
			if m == nil && err == nil {
				err = fmt.Errorf("a commit names frame %d of %s: %w", sequence, stream, ErrLost)
			}
			if err == nil {
				frames[i] = m.Data
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var joiner wire.Joiner
	for i, frame := range frames {
		if block, whole, err := joiner.Add(frame); err != nil {
			return nil, fmt.Errorf("cannot read frame %d of %s: %w", send.Frames[i], stream, err)
		} else if whole {
			blocks = append(blocks, block)
		}
	}
	if send.Digest != 0 && digest(blocks) != send.Digest {
		return nil, diverged(stream, "its frames from %d on are not those that a commit names", send.Frames[0])
	}
	return blocks, nil
}

func digest(blocks []state.Block) uint64 {
	var d xxhash.Digest
	d.Reset()
	for _, block := range blocks {
		_, _ = d.Write(block) // a hash takes all
	}
	return d.Sum64()
}

// Trim deletes a stream's messages below a sequence.
func (s Store) Trim(ctx context.Context, stream string, below wire.Sequence) error {
	if !s.serverIsBefore("2.14") {
		return s.purge(ctx, stream, "", below)
	}
	// If such a server dies in a purge that has no filter and empties the stream, it starts again at sequence 1.
	// One with a filter reads all that the stream holds, so it is kept for the last message.
	extent, err := s.Extent(ctx, stream)
	if err == nil {
		err = s.purge(ctx, stream, "", min(below, extent.Last))
	}
	if err != nil || below <= extent.Last {
		return err
	}
	return s.purge(ctx, stream, "*.>", below)
}
