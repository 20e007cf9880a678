package output

import "bufio"

// jsonlEncoder passes rows through. It looks only at their braces, so that it costs a copy.
type jsonlEncoder struct {
	direct
	out *bufio.Writer
}

func (e *jsonlEncoder) row(line string) error {
	if at(line, 0) != '{' || at(line, len(line)-1) != '}' {
		return malformed(line)
	}
	_, _ = e.out.WriteString(line) // A bufio.Writer repeats its first error.
	return e.out.WriteByte('\n')
}

func (*jsonlEncoder) finish() error { return nil }

// jsonEncoder writes an array, one row a line.
type jsonEncoder struct {
	direct
	out     *bufio.Writer
	fields  []member
	started bool
}

func (e *jsonEncoder) row(line string) (err error) {
	if e.fields, err = scanRow(e.fields[:0], line); err != nil {
		return err
	}
	before := ",\n"
	if !e.started {
		before, e.started = "[\n", true
	}
	_, _ = e.out.WriteString(before) // A bufio.Writer repeats its first error.
	_, err = e.out.WriteString(line)
	return err
}

func (e *jsonEncoder) finish() error {
	end := "[]\n"
	if e.started {
		end = "\n]\n"
	}
	_, err := e.out.WriteString(end)
	return err
}
