package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Defect is something about one of a job's own streams that the job cannot work with.
type Defect struct {
	Stream string
	// Gone is set if the stream does not exist, and Frozen if it can never be written or trimmed again.
	Gone, Frozen, Sealed bool
	what                 string
}

func (d *Defect) Error() string { return "the job's stream " + d.Stream + " " + d.what }

// taskStreams returns the names of the streams that tasks write to.
func (s Store) taskStreams() []string {
	names := []string{s.LogStream(), s.BlobStream(), s.ResultsStream()}
	for n := range s.FrameStreams {
		names = append(names, s.FrameStream(n))
	}
	return names
}

// Inspect returns the defects of the job's own streams. A server that is starting may not know a
// stream yet, so one look does not show that it is gone.
func (s Store) Inspect(ctx context.Context) (defects []*Defect, err error) {
	for _, name := range append(s.taskStreams(), s.InputStream(), s.ReceiptStream()) {
		defect, err := s.inspect(ctx, name)
		if err != nil {
			return nil, err
		}
		if defect != nil {
			defects = append(defects, defect)
		}
	}
	return defects, nil
}

func (s Store) inspect(ctx context.Context, name string) (*Defect, error) {
	info, err := s.streamInfo(ctx, name)
	if errors.Is(err, ErrNoStream) {
		return &Defect{Stream: name, Gone: true, what: "has been deleted"}, nil
	} else if err != nil {
		return nil, err
	}
	isTrimmed := name != s.ResultsStream() && name != s.ReceiptStream()
	switch config := &info.Config; {
	case config.Sealed:
		return &Defect{Stream: name, Frozen: true, Sealed: true, what: "is sealed"}, nil
	case config.DenyPurge && isTrimmed:
		return &Defect{Stream: name, Frozen: true, what: "denies purges, so it would grow for ever"}, nil
	case isTrimmed && name != s.InputStream() && !slices.ContainsFunc(config.Subjects, func(subject string) bool { return Overlap(subject, s.Private(">")) }):
		return &Defect{Stream: name, what: "no longer has its subjects"}, nil
	case config.NoAck && name != s.ReceiptStream():
		return &Defect{Stream: name, what: "has no_ack, so nothing is known to be stored"}, nil
	}
	return nil, nil
}

// NameLimits adds to the error of a message that was too large which streams limit messages, and to what.
func (s Store) NameLimits(ctx context.Context, cause error) error {
	if !hasCode(cause, codeMessageTooLarge) {
		return cause
	}
	for _, name := range s.taskStreams() {
		if info, err := s.streamInfo(ctx, name); err == nil && info.Config.MaxMsgSize > 0 && int(info.Config.MaxMsgSize) < s.MessageBytes+headerRoom {
			cause = fmt.Errorf("%w; the stream %s has a max_msg_size of %d, and the job needs %d", cause, name, info.Config.MaxMsgSize, s.MessageBytes+headerRoom)
		}
	}
	return cause
}

// advice says how a job gets past a defect.
func (s Store) advice(d *Defect) string {
	switch {
	case d.Gone && (d.Stream == s.BlobStream() || d.Stream == s.ReceiptStream()):
		return "deploy the job again"
	case d.Gone:
		return "restore it and deploy the job again, or go on without it by `riffle deploy --replace --force`"
	case d.Frozen && s.Outlives(d):
		return "NATS cannot undo that, so save what you need of it, delete it, and run `riffle deploy --replace --force`"
	case d.Frozen:
		return "NATS cannot undo that; `riffle deploy --replace --force` goes on with new streams"
	}
	return "change that, and deploy the job again"
}

// Advised returns a defect as an error that ends in advice.
func (s Store) Advised(d *Defect) error { return fmt.Errorf("%w; %s", d, s.advice(d)) }

// Outlives reports whether a defect would be that of the job's next deployment too.
func (s Store) Outlives(d *Defect) bool {
	return !d.Gone && slices.Contains([]string{s.InputStream(), s.ResultsStream(), s.ReceiptStream()}, d.Stream)
}
