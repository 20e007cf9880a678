package input

import (
	"errors"
	"io"
	"time"

	"github.com/riffle/riffle/internal/format"
)

// recordPause is how long a pipe must be silent to end a record of several lines.
const recordPause = 2 * time.Second

// pausingReader reads ahead on a goroutine. A read cannot be interrupted, so nobody waits for
// one that is left over: it ends with the pipe, or with the process.
type pausingReader struct {
	pipe   io.Reader
	buffer []byte
	// reading is nil unless a read is under way. That owns the other fields until it closes it.
	reading chan struct{}
	ahead   []byte
	err     error
}

func watchPauses(pipe io.Reader) format.PausingReader {
	return &pausingReader{pipe: pipe, buffer: make([]byte, format.SampleBytes)}
}

// Paused also holds for a pipe that has failed or is read no further, so that its last record is not lost.
func (r *pausingReader) Paused() bool {
	if r.reading == nil && len(r.ahead) == 0 && r.err == nil {
		done := make(chan struct{})
		r.reading = done
		go func() {
			defer close(done)
			n, err := r.pipe.Read(r.buffer)
			r.ahead, r.err = r.buffer[:n], err
		}()
	}
	if r.reading != nil {
		select {
		case <-r.reading:
			r.reading = nil
		case <-time.After(recordPause):
			return true
		}
	}
	return len(r.ahead) == 0 && r.err != nil && !errors.Is(r.err, io.EOF)
}

func (r *pausingReader) Read(p []byte) (int, error) {
	if r.reading != nil {
		<-r.reading
		r.reading = nil
	}
	switch {
	case len(r.ahead) > 0:
		n := copy(p, r.ahead)
		r.ahead = r.ahead[n:]
		return n, nil
	case r.err != nil:
		return 0, r.err
	}
	return r.pipe.Read(p)
}
