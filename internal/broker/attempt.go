package broker

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// patience outlasts a server's restart or a few elections of a stream's leader.
	patience = 30 * time.Second
	// unansweredFor is how long JetStream may be absent from a server that is not just stopping.
	unansweredFor = 2 * time.Second
	retryWait     = 250 * time.Millisecond
)

// JetStream's codes for errors that its client has no names for.
const (
	codeAccountFull         jetstream.ErrorCode = 10002
	codeNoLeader            jetstream.ErrorCode = 10008
	codeServerFull          jetstream.ErrorCode = 10023
	codeMessageTooLarge     jetstream.ErrorCode = 10054
	codeStreamFull          jetstream.ErrorCode = 10077
	codeHeaderTooLarge      jetstream.ErrorCode = 10097
	codeSealed              jetstream.ErrorCode = 10109
	codePurgeFailed         jetstream.ErrorCode = 10110
	codeStreamOffline       jetstream.ErrorCode = 10118
	codeBusyOrWrongSequence jetstream.ErrorCode = 10164
)

// repeat calls try until it has taken as long as limit allows for its last outcome.
func repeat(ctx context.Context, limit func(error) time.Duration, try func() error) error {
	for began := time.Now(); ; {
		err := try()
		if time.Since(began) >= limit(err) || Sleep(ctx, retryWait) != nil {
			return err
		}
	}
}

// attempt makes a request that is safe to repeat, with a time-out. A patient connection repeats it
// while the server is away or a stream has no leader.
func attempt[T any](ctx context.Context, c *Conn, request func(context.Context) (T, error)) (answer T, err error) {
	limit := func(err error) time.Duration {
		switch {
		case c.patient && IsTransient(err):
			return patience
		case c.patient && isUnanswered(err):
			return unansweredFor
		}
		return 0
	}
	err = repeat(ctx, limit, func() (err error) {
		answer, err = limited(ctx, c, request)
		return err
	})
	return answer, err
}

// persist calls try, and on a patient connection calls it again after the errors that repeatable accepts.
func (c *Conn) persist(ctx context.Context, repeatable func(error) bool, try func() error) error {
	limit := func(err error) time.Duration {
		if c.patient && repeatable(err) {
			return patience
		}
		return 0
	}
	return repeat(ctx, limit, try)
}

// persistWrite is persist for a write to one of a job's streams. Nobody answers for a stream that is between
// leaders, or so new that its subjects have not reached the connection's server. Nor for one that is deleted,
// which ends the tries.
func (c *Conn) persistWrite(ctx context.Context, stream string, repeatable func(error) bool, write func() error) error {
	return c.persist(ctx, repeatable, func() error {
		before := c.nc.LastError()
		err := c.blameRefusal(before, write())
		if c.patient && reachedNoStream(err) {
			if _, trouble := c.impatient().Extent(ctx, stream); isGone(trouble) {
				return trouble
			}
		}
		return err
	})
}

// isUnanswered reports whether nothing listened for a request of JetStream's API.
func isUnanswered(err error) bool {
	return errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled)
}

// reachedNoStream reports whether a publish went to no stream, and so is not stored.
func reachedNoStream(err error) bool { return errors.Is(err, jetstream.ErrNoStreamResponse) }

// IsTransient reports whether an error may go by itself.
func IsTransient(err error) bool {
	return isTimeout(err) || errors.Is(err, nats.ErrReconnectBufExceeded) || errors.Is(err, nats.ErrDisconnected) ||
		reachedNoStream(err) || hasCode(err, codeNoLeader) || hasCode(err, codeStreamOffline)
}

func isTimeout(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, jetstream.ErrAsyncPublishTimeout)
}

func hasCode(err error, code jetstream.ErrorCode) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && api.ErrorCode == code
}

// says is hasCode for a code that stands for several causes, which only the server's words tell apart.
func says(err error, code jetstream.ErrorCode, words string) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && api.ErrorCode == code && api.Description == words
}

// IsPermanent reports whether the same request will be refused until someone changes a stream's or
// the server's settings. A missing stream is not such an error, since a removal, a replace or a
// server that is starting gives it too. Nor is a missing permission, which is one user's trouble.
func IsPermanent(err error) bool {
	return hasCode(err, codeSealed) || hasCode(err, codeMessageTooLarge) || hasCode(err, codeHeaderTooLarge) ||
		says(err, codeStreamFull, "message too large") || isPurgeDenied(err) || errors.Is(err, nats.ErrMaxPayload)
}

func isPurgeDenied(err error) bool { return says(err, codePurgeFailed, "stream purge not permitted") }

// IsConflict reports whether err says that another writer got in first.
func IsConflict(err error) bool {
	return hasCode(err, jetstream.JSErrCodeStreamWrongLastSequence) || hasCode(err, codeBusyOrWrongSequence)
}

// ErrFull stands for any write that the server had no room for.
var ErrFull = errors.New("JetStream's storage is full; the job goes on when there is room")

// fullError reads as ErrFull, and keeps the server's answer.
type fullError struct{ answer error }

func (fullError) Error() string     { return ErrFull.Error() }
func (e fullError) Unwrap() []error { return []error{ErrFull, e.answer} }

// isOutOfStorage reports whether err says that the server or the account is at its limit.
func isOutOfStorage(err error) bool {
	return hasCode(err, codeServerFull) || hasCode(err, codeAccountFull)
}

// IsStreamFull reports whether err says that a stream is at a limit of its own.
func IsStreamFull(err error) bool { return hasCode(err, codeStreamFull) && !IsPermanent(err) }

// IsFull reports whether err says that a write lacked room, under any limit.
func IsFull(err error) bool { return isOutOfStorage(err) || IsStreamFull(err) }

// Explain puts the errors of a full server and of a broken connection in users' words.
func Explain(err error) error {
	switch {
	case isOutOfStorage(err):
		return fullError{err}
	case errors.Is(err, nats.ErrReconnectBufExceeded) || errors.Is(err, ErrAway):
		return ErrAway
	}
	return err
}

func isGone(err error) bool { return hasCode(err, jetstream.JSErrCodeStreamNotFound) }
