package producer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/input"
	"github.com/riffle/riffle/internal/interrupt"
	"github.com/riffle/riffle/internal/wire"
)

// saveEvery bounds what a producer that was killed sends again, for the lane to drop.
const saveEvery = 5 * time.Second

// fileProgress is how far one file or pipe has been sent as live traffic.
type fileProgress struct {
	file *input.File
	// Of a pipe's Replay only Records is used.
	wire.Replay
	// skip counts the records that are yet to be passed over, and before all that were.
	skip, before uint64
	// content and place are a file's keys among the receipts, and saved is when it last left one.
	content, place string
	saved          time.Time
}

// rereadable reports whether f is an ordinary file, which is read from its start.
func rereadable(f *input.File) bool {
	if f.Path != "" {
		return f.Bytes >= 0
	}
	info, err := os.Stdin.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	at, err := os.Stdin.Seek(0, io.SeekCurrent)
	return err == nil && at == 0
}

// fingerprint returns what sums up f, and the digest that f has if it ends after so many bytes.
func fingerprint(f *input.File, prefixBytes int64) (whole wire.Replay, prefix uint64, err error) {
	source := os.Stdin
	if f.Path != "" {
		if source, err = os.Open(f.Path); err != nil {
			return whole, 0, input.ReadError(f.Path, err)
		}
		defer func() { _ = source.Close() }() // it was only read
	}
	info, err := source.Stat()
	if err != nil {
		return whole, 0, input.ReadError(f.Name(), err)
	}
	digest, size := xxhash.New(), info.Size()
	_, _ = digest.WriteString(f.Input.Name + "\n") // a hash takes all
	prefixBytes = min(prefixBytes, size)
	if _, err := io.Copy(digest, io.NewSectionReader(source, 0, prefixBytes)); err != nil {
		return whole, 0, input.ReadError(f.Name(), err)
	}
	prefix = digest.Sum64()
	if _, err := io.Copy(digest, io.NewSectionReader(source, prefixBytes, size-prefixBytes)); err != nil {
		return whole, 0, input.ReadError(f.Name(), err)
	}
	var last [1]byte
	n, _ := source.ReadAt(last[:], max(size-1, 0)) // a file that has shrunk ends no line
	return wire.Replay{Bytes: size, Digest: digest.Sum64(), EndsLine: n == 1 && last[0] == '\n'}, prefix, nil
}

// ErrPipe is the error of Digest for what can be read only once.
var ErrPipe = errors.New("it cannot read a pipe")

// Digest sums up the content of some files and their inputs, whatever their order and their names. It is not 0.
func Digest(files input.Files) (sum uint64, _ error) {
	for _, f := range files {
		if !rereadable(f) {
			return 0, ErrPipe
		}
		whole, _, err := fingerprint(f, 0)
		if err != nil {
			return 0, err
		}
		sum += whole.Digest
	}
	return max(sum, 1), nil
}

func receiptKey(digest uint64) string { return strconv.FormatUint(digest, 16) }

// resume finds out how far a file has been sent before.
func (l *Live) resume(ctx context.Context, f *input.File) (*fileProgress, error) {
	path := f.Name()
	if f.Path != "" {
		var err error
		if path, err = filepath.Abs(f.Path); err != nil {
			return nil, input.ReadError(f.Path, err)
		}
	}
	// A file that is named twice is sent twice.
	l.named[path]++
	p := &fileProgress{file: f, place: receiptKey(xxhash.Sum64String(fmt.Sprintln(f.Input.Name, l.options.Lane, l.named[path], path)))}
	last, err := l.producer.sender.Replay(ctx, broker.AnyKey, p.place)
	if err != nil {
		return nil, err
	}
	if last == nil {
		last = new(wire.Replay)
	}
	var prefix uint64
	p.Replay, err = interrupt.Call(ctx, func() (whole wire.Replay, err error) {
		whole, prefix, err = fingerprint(f, last.Bytes)
		return whole, err
	})
	if err != nil {
		return nil, err
	}
	p.content, p.Producer = receiptKey(p.Digest), broker.NewID()
	if l.options.Again {
		return p, nil
	}
	earlier := last
	if grown := (last.EndsLine || last.Stopped) && last.Digest == prefix; !grown {
		if earlier, err = l.producer.sender.Replay(ctx, p.content, p.place); err != nil {
			return nil, err
		}
	}
	if earlier != nil && earlier.Acked > 0 {
		p.Acked, l.earlier = earlier.Acked, append(l.earlier, wire.Acked{Producer: earlier.Producer, Next: earlier.Acked})
	}
	// Equal files in two places are two files, unless one takes over from the other.
	twin, err := l.producer.sender.Replay(ctx, p.content, broker.AnyKey)
	if err != nil {
		return nil, err
	}
	if twin != nil && (earlier == nil && twin.Stopped || earlier != nil && twin.Producer == earlier.Producer && twin.Records > earlier.Records) {
		earlier = twin
	}
	switch {
	case earlier != nil:
		p.Producer, p.Records, p.skip, p.before = earlier.Producer, earlier.Records, earlier.Records, earlier.Records
		if !earlier.Done && !l.out.Begun() {
			l.out.Name, l.succeeds = earlier.Sender, true
		}
	case last.Producer != "" && !last.Done:
		l.producer.say("note: %s has changed since its replay was cut off, so all of it is sent as a new file", f.Name())
	}
	return p, nil
}

// recall has the lane check that it got what this run has passed over. That waits until there is
// something to send, or the run ends, since a later file may give the sender its name.
func (l *Live) recall(ctx context.Context) error {
	for ; len(l.earlier) > 0; l.earlier = l.earlier[1:] {
		if err := l.out.Recall(ctx, l.earlier[0]); err != nil {
			return err
		}
	}
	return nil
}

// save leaves a receipt for a file.
func (l *Live) save(ctx context.Context, p *fileProgress) error {
	p.Sender, p.saved = l.out.Name, time.Now()
	return l.producer.sender.PutReplay(ctx, p.content, p.place, &p.Replay)
}
