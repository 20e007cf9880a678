package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

// An abort is noted in the jobs bucket before it has any effect, and an owner of a task reads the
// notes after its last commit. So each owner knows of all that an earlier one has acted on.

const (
	// maxAborts bounds a deployment's notes. One is needed until the log is trimmed past its batch.
	maxAborts = 100
	// shownAborts is how many of the last notes stay for the status, though they are not needed.
	shownAborts = 5
	// roomNoticedIn outlasts the time in which a cluster's servers hear that room has come free.
	roomNoticedIn  = 5 * time.Second
	noteAgainAfter = 20 * time.Millisecond
)

// ErrAbortUnnoted is in the error of an abort that must be made again, since its batch cannot go on.
// No request tells how far a server is over its max_file_store, and so whether the frames make room enough.
var ErrAbortUnnoted = errors.New("the batch's frames are deleted, and its abort is not yet noted")

// Aborts returns the deployment's aborts, as the leader of the jobs bucket has them now.
func (s Store) Aborts(ctx context.Context) (wire.Aborts, error) {
	d, _, err := s.Job(ctx, s.Name)
	switch {
	case err != nil:
		return nil, err
	case d == nil || d.ID != s.ID:
		return nil, ErrOvertaken
	}
	return d.Aborted, nil
}

// Abort decides that a batch fails, unless its summary is stored first, and deletes its frames.
func (s Store) Abort(ctx context.Context, batch wire.BatchID, cause string) error {
	a := wire.Abort{Batch: batch, Cause: cause}
	last, err := s.LastCommit(ctx, s.Publisher())
	if err != nil {
		return err
	}
	if last != nil {
		commit, err := wire.Decode[wire.Commit](last.Data)
		if err != nil {
			return err
		}
		a.After = commit.Position
	}
	// With no summary now, the batch had not ended at that commit.
	if done, err := s.Summary(ctx, batch); done != nil || err != nil {
		return err
	}
	// The note makes a node let go of the job, which must not keep the room from being freed.
	ctx, cancel := afterward(ctx)
	defer cancel()
	note := func() error { return s.noteAbort(ctx, a) }
	err = note()
	if isOutOfStorage(err) && !s.WaitsForDisk() {
		err = s.WithReserve(ctx, note)
	}
	if isOutOfStorage(err) {
		err = s.forceAbort(ctx, a, err)
	}
	if isOutOfStorage(err) && s.WaitsForDisk() {
		err = s.noteOnFullDisk(ctx, a)
	}
	if err != nil {
		return Explain(err)
	}
	// On a full disk a purge may lack room too. The nodes repeat it.
	if err := s.DropFrames(ctx, batch); err != nil && !s.WaitsForDisk() {
		return err
	}
	return nil
}

// forceAbort notes an abort that the reserve was too small for. If only the batch's frames can make
// the room, they go first. Readers that miss them wait until the reserve has been back for a while. Should
// no note follow, they then stop the job, which an abort and a deploy set going again.
func (s Store) forceAbort(ctx context.Context, a wire.Abort, refusal error) (err error) {
	usage, err := s.Usage(ctx)
	if err != nil {
		return err
	}
	footprints, err := s.Footprints(ctx)
	if err != nil {
		return err
	}
	if s.WaitsForDisk() {
		return refusal
	}
	if footprints[a.Batch].FrameBytes*int64(s.Replicas) > usage.Excess+ReserveBytes {
		defer func() {
			if err != nil {
				err = fmt.Errorf("%w: %s", ErrAbortUnnoted, Explain(err).Error())
			}
		}()
		for n := range s.FrameStreams {
			if err := s.purgeAll(ctx, s.FrameStream(n), s.BatchFrames(a.Batch)); err != nil {
				return err
			}
		}
	}
	for began := time.Now(); (isOutOfStorage(refusal) || IsTransient(refusal)) && time.Since(began) < roomNoticedIn; {
		if err := Sleep(ctx, noteAgainAfter); err != nil {
			return err
		}
		refusal = s.noteAbort(ctx, a)
	}
	return refusal
}

// noteAbort writes nothing if the batch is being aborted already.
func (s Store) noteAbort(ctx context.Context, a wire.Abort) error {
	if aborts, err := s.Aborts(ctx); err != nil || aborts.Cause(a.Batch) != "" {
		return err
	}
	log, err := s.Extent(ctx, s.LogStream())
	if err != nil {
		return err
	}
	outcome := ErrOvertaken
	err = s.Change(ctx, func(d *wire.Deployment) {
		old := max(len(d.Aborted)-shownAborts, 0)
		needed := slices.DeleteFunc(slices.Clone(d.Aborted[:old]), func(a wire.Abort) bool { return a.Through != 0 && a.Through < log.First })
		d.Aborted, outcome = append(needed, d.Aborted[old:]...), nil
		switch {
		case d.Aborted.Cause(a.Batch) != "":
		case len(d.Aborted) >= maxAborts || len(d.Uncleared) >= maxAborts:
			outcome = fmt.Errorf("the job has yet to clear away %d aborted batches, which is the limit", maxAborts)
		default:
			d.Aborted = append(d.Aborted, a)
		}
	})
	// No room would help a note that is over the limit.
	if isOutOfStorage(err) {
		return cmp.Or(outcome, err)
	}
	return cmp.Or(err, outcome)
}

// MarkAborted tries once to store a marker that fails a batch.
func (s Store) MarkAborted(ctx context.Context, batch wire.BatchID, cause string) error {
	h := wire.Header{Batch: batch, Abort: cause}
	mark := func(subject string) error {
		return s.WithReserve(ctx, func() error {
			_, err := s.publish(ctx, &nats.Msg{Subject: subject, Header: h.Fields()}, jetstream.WithExpectStream(s.InputStream()))
			return err
		})
	}
	err := mark(s.AbortSubject())
	if reachedNoStream(err) {
		return mark(s.EndSubject())
	}
	return err
}

// takeAborts makes the input stream's config take the markers of nodes.
func (s Store) takeAborts(config jetstream.StreamConfig) jetstream.StreamConfig {
	config.Subjects = append(config.Subjects, s.AbortSubject())
	config.SubjectTransform = &jetstream.SubjectTransformConfig{Source: s.AbortSubject(), Destination: s.EndSubject()}
	return config
}

// AdmitAborts lets nodes store markers in an input stream that was created without their subject.
func (s Store) AdmitAborts(ctx context.Context) error {
	return s.editStream(ctx, s.InputStream(), func(config *jetstream.StreamConfig) {
		if !slices.Contains(config.Subjects, s.AbortSubject()) {
			*config = s.takeAborts(*config)
		}
	})
}

// DropFrames deletes the frames of a batch that is being aborted.
func (s Store) DropFrames(ctx context.Context, batch wire.BatchID) error {
	for n := range s.FrameStreams {
		extent, err := s.Extent(ctx, s.FrameStream(n))
		if err != nil {
			return err
		}
		// Frames that were stored while the abort was pending are not those of a later batch of the ID.
		if aborts, err := s.Aborts(ctx); err != nil || aborts.Cause(batch) == "" {
			return err
		}
		if err := s.purge(ctx, s.FrameStream(n), s.BatchFrames(batch), extent.Last+1); err != nil {
			return err
		}
	}
	return nil
}

// dropResults deletes the rows of a batch that the results stream has below a sequence. They stay if it denies purges.
func (s Store) dropResults(ctx context.Context, batch wire.BatchID, below wire.Sequence) error {
	err := s.purge(ctx, s.ResultsStream(), s.Public("batch."+string(batch)+".>"), below)
	if isPurgeDenied(err) {
		return nil
	}
	return err
}

// FailureOf returns the error in a batch's summary, or "" if it has none.
func FailureOf(done *wire.Result) string {
	var summary wire.Summary
	_ = json.Unmarshal(done.Data, &summary) // the last of several pieces tells of no error
	return summary.Error
}

// FinishAbort clears away what is left of a batch that has got its summary, and frees its ID.
// The log has ended the batch by the given entry. Rejects that no purge can take are left to ClearRejects.
//
// The note must not wait for those: the summary could expire first, and a replay would store another.
func (s Store) FinishAbort(ctx context.Context, done *wire.Result, through wire.Sequence) (err error) {
	empty, uncleared := done.Sequence-1, false
	if FailureOf(done) != "" {
		if err := s.dropResults(ctx, done.Batch, empty); err != nil {
			return err
		}
		if done.First == done.Sequence {
			uncleared, err = s.dropRejectsBefore(ctx, empty, 0)
		}
		if err != nil {
			return err
		}
	}
	if err := s.DropFrames(ctx, done.Batch); err != nil {
		return err
	}
	finish := func(d *wire.Deployment) {
		for i, a := range d.Aborted {
			if a.Batch == done.Batch && a.Through == 0 {
				d.Aborted[i].Through, d.Aborted[i].Summary = through, done.Sequence
				if uncleared {
					d.Uncleared = append(d.Uncleared, empty)
				}
			}
		}
	}
	err = s.WithReserve(ctx, func() error { return s.Change(ctx, finish) })
	if uncleared && isOutOfStorage(err) {
		// Only the rejects can make room for the next try.
		_, failure := s.dropRejectsBefore(ctx, empty, rejectsAtOnce)
		return errors.Join(err, failure)
	}
	return err
}

// DropCheckpoint deletes a checkpoint that could not be stored whole, and that no commit will name.
func (s Store) DropCheckpoint(ctx context.Context, blob wire.Blob) error {
	return s.purgeAll(ctx, s.BlobStream(), blob.Subject)
}

// checkAborted returns an error if a batch has been aborted. Of a server that does not answer it finds nothing.
func (s Store) checkAborted(ctx context.Context, batch wire.BatchID) error {
	aborts, _ := s.Aborts(ctx)
	cause := aborts.Cause(batch)
	if cause == "" && slices.ContainsFunc(aborts, func(a wire.Abort) bool { return a.Batch == batch }) {
		// The ID is free again once the summary has expired.
		if done, _ := s.Summary(ctx, batch); done != nil {
			cause = FailureOf(done)
		}
	}
	if cause == "" {
		return nil
	}
	return fmt.Errorf("the batch %s has failed: %s", batch, cause)
}
