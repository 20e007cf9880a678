package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const (
	progressAfter = time.Second
	progressEvery = 200 * time.Millisecond
)

// progress shows how far a long run has read. A nil progress shows nothing.
type progress struct {
	bytes, records atomic.Int64
	stop           func()

	mu  sync.Mutex
	bar *progressbar.ProgressBar
}

// startProgress returns nil unless standard error is a terminal. totalBytes is -1 if it is not known.
func startProgress(totalBytes int64) *progress {
	if !term.IsTerminal(int(os.Stderr.Fd())) || totalBytes == 0 || totalBytes < 0 && term.IsTerminal(int(os.Stdin.Fd())) {
		return nil
	}
	p, began, stopped, done := new(progress), time.Now(), make(chan struct{}), make(chan struct{})
	bar := progressbar.NewOptions64(totalBytes, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowBytes(true), progressbar.OptionShowCount(),
		progressbar.OptionSetPredictTime(true), progressbar.OptionSetWidth(10), progressbar.OptionSetSpinnerChangeInterval(0))
	p.stop = sync.OnceFunc(func() {
		close(stopped)
		<-done
		p.clear()
	})
	go func() {
		defer close(done)
		for wait := progressAfter; ; wait = progressEvery {
			select {
			case <-stopped:
				return
			case <-time.After(wait):
				p.draw(bar, time.Since(began))
			}
		}
	}()
	return p
}

func (p *progress) draw(bar *progressbar.ProgressBar, elapsed time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	bytes, total := p.bytes.Load(), bar.GetMax64()
	if total > 0 {
		// A full bar draws no more, and there is still work to do.
		bytes = min(bytes, total-1)
	}
	p.bar = bar
	_ = bar.Set64(bytes) // a terminal that cannot be written stops nothing
	if records := p.records.Load(); records > 0 {
		bar.Describe(fmt.Sprintf("%s records/s", humanize.Comma(int64(float64(records)/elapsed.Seconds()))))
	}
}

// clear makes room for a line of text.
func (p *progress) clear() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear() // as in draw
	}
}

// finish removes the bar for good.
func (p *progress) finish() {
	if p != nil {
		p.stop()
	}
}

// count returns r, with its bytes counted.
func (p *progress) count(r io.Reader) io.Reader {
	if p == nil {
		return r
	}
	return io.TeeReader(r, p)
}

func (p *progress) Write(b []byte) (int, error) {
	p.bytes.Add(int64(len(b)))
	return len(b), nil
}
