package output

import (
	"bufio"
	"fmt"
	"io"
)

// A destination is where one document goes.
type destination interface {
	io.Writer
	Commit() error
	Abort()
}

// unowned is a destination that the caller opened and will close.
type unowned struct{ w io.Writer }

func (u unowned) Write(p []byte) (int, error) {
	n, err := u.w.Write(p)
	if err != nil {
		return n, fmt.Errorf("cannot write the results: %w", err)
	}
	return n, nil
}

func (unowned) Commit() error { return nil }
func (unowned) Abort()        {}

// single writes the rows of all outputs as one document.
type single struct {
	to      destination
	out     *bufio.Writer
	encoder encoder
	changed changes
	err     error
}

func newSingle(to destination, o Options) *single {
	s := &single{to: to, out: bufio.NewWriterSize(to, bufferBytes)}
	s.encoder = newEncoder(s.out, o, &s.changed)
	return s
}

func (s *single) Write(_ string, rows []byte) error {
	if s.err == nil {
		s.err = eachLine(rows, s.encoder.row)
	}
	return s.err
}

func (s *single) Flush() error {
	return s.run(s.encoder.flush, s.out.Flush)
}

func (s *single) Commit() error {
	defer s.Abort()
	return s.run(s.encoder.finish, s.out.Flush, s.to.Commit)
}

func (s *single) Abort() {
	s.err = errEnded
	s.encoder.release()
	s.to.Abort()
}

func (s *single) Notes() []string { return s.changed.notes() }

// run takes steps until one fails, and remembers the failure.
func (s *single) run(steps ...func() error) error {
	for _, step := range steps {
		if s.err == nil {
			s.err = step()
		}
	}
	return s.err
}
