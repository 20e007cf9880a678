package dashboard

import (
	"cmp"
	"context"
	"io"
	"mime"
	"net/http"
	"strconv"
	"time"

	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/scratch"
	"github.com/riffle/riffle/internal/wire"
)

const (
	// maxDownloads is how many run at once. Others wait their turn.
	maxDownloads = 4
	// stalledAfter is how long a download waits for a reader that takes nothing.
	stalledAfter = time.Minute
)

func (s *Site) serveDownload(w http.ResponseWriter, r *http.Request) {
	batch := r.FormValue("batch")
	as, err := formats.ParseOutput(cmp.Or(r.FormValue("format"), "csv"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	// Its turn, or its first row, may be long in coming. Each write sets a deadline of its own.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
	select {
	case s.downloads <- struct{}{}:
		defer func() { <-s.downloads }()
	case <-r.Context().Done():
		return
	}
	store, job, err := s.resultsOf(r)
	// Nothing is sent under a name unless the job and the batch exist, so it has only letters, digits, _ and -.
	out := &attachment{w: w, name: r.FormValue("job") + "-" + cmp.Or(batch, "live") + as.Extensions[0]}
	if err == nil {
		export := func(to io.Writer) error {
			return store.UnlessAway(r.Context(), func(ctx context.Context) error { return job.Export(ctx, to, as, wire.BatchID(batch)) })
		}
		if r.ProtoAtLeast(1, 1) {
			err = export(out)
		} else {
			err = out.sendWhole(export)
		}
	}
	switch {
	case err == nil:
		out.begin()
	case out.begun:
		// The connection ends with no last chunk, so the browser knows that the file is not whole.
		panic(http.ErrAbortHandler)
	default:
		out.extendDeadline()
		http.Error(w, err.Error(), codeOf(err))
	}
}

// attachment is a response that is saved as a file. It may be an error instead until its first bytes.
type attachment struct {
	w     http.ResponseWriter
	name  string
	begun bool
}

func (a *attachment) extendDeadline() {
	_ = http.NewResponseController(a.w).SetWriteDeadline(time.Now().Add(stalledAfter)) // with none there is none to extend
}

func (a *attachment) begin() {
	a.extendDeadline()
	if !a.begun {
		a.begun = true
		a.w.Header().Set("Content-Type", "application/octet-stream")
		a.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": a.name}))
	}
}

func (a *attachment) Write(p []byte) (int, error) {
	a.begin()
	return a.w.Write(p)
}

// sendWhole is for HTTP/1.0, which nginx speaks by default. It has no chunks, so only a length tells a whole file from a part.
func (a *attachment) sendWhole(write func(io.Writer) error) error {
	file, err := scratch.Create()
	if err != nil {
		return err
	}
	defer file.Close()
	if err := write(file); err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	a.w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
	_, err = io.Copy(a, io.NewSectionReader(file, 0, size))
	return err
}
