package output

import (
	"bufio"
	"errors"
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/wire"
)

// folder writes one file for each output. It queues the rows by output as they come, and writes
// the files one after another at Commit, so that the number of outputs costs no open files.
type folder struct {
	stage   *stage
	options Options
	rows    queueSet
	changed changes
	notes   []string
	err     error
}

func createFolder(path string, o Options) (Writer, error) {
	if o.Stream {
		return nil, writeError(path, errors.New("a folder is written when the results end, and these do not; name a file"))
	}
	stage, err := newStage(path)
	if err != nil {
		return nil, writeError(path, err)
	}
	if o.Labelled && len(o.Columns) > 0 {
		o.Columns = o.Columns[1:]
	}
	f := &folder{stage: stage, options: o, rows: queueSet{queues: map[string]*queue{}}}
	for _, output := range o.Outputs {
		f.rows.queue(output)
	}
	return f, nil
}

func (f *folder) Write(output string, rows []byte) error {
	if f.err != nil || len(rows) == 0 {
		return f.err
	}
	q := f.rows.queue(output)
	f.err = eachLine(rows, func(line string) error {
		start := 1
		if f.options.Labelled {
			start = skipLabel(line)
		}
		if at(line, 0) != '{' || start == broken {
			return malformed(line)
		}
		return f.rows.add(q, line[start:])
	})
	return f.err
}

// skipLabel returns where a row's second field starts, or its closing brace if it has none.
func skipLabel(line string) int {
	colon, _ := skipString(line, 1)
	if at(line, colon) != ':' {
		return broken
	}
	switch end, _ := skipValue(line, colon+1, 1); {
	case at(line, end) == '}':
		return end
	case at(line, end) == ',' && at(line, end+1) == '"':
		return end + 1
	}
	return broken
}

func (f *folder) Flush() error { return f.err }

func (f *folder) Commit() error {
	defer f.Abort()
	if f.err != nil {
		return f.err
	}
	out := bufio.NewWriterSize(nil, bufferBytes)
	for _, output := range f.rows.outputs() {
		if err := f.writeFile(output, out); err != nil {
			return err
		}
	}
	if err := f.stage.publish(); err != nil {
		return err
	}
	extension := f.options.Format.extension()
	if others := f.stage.others(extension); len(others) > 0 {
		f.notes = append(f.notes, fmt.Sprintf("%s also holds %s that this run did not write, such as %s",
			Printable(f.stage.path), count(len(others), extension+" file"), Printable(others[0])))
	}
	return nil
}

func (f *folder) writeFile(output string, out *bufio.Writer) error {
	base, extension := wire.Escape(output), f.options.Format.extension()
	file, name, err := f.stage.create(base, extension)
	if err != nil {
		return err
	}
	defer file.Abort()
	if f.options.MayWrite != nil {
		if err := f.options.MayWrite(file.path); err != nil {
			return err
		}
	}
	if name != base+extension {
		f.notes = append(f.notes, fmt.Sprintf("the output %q is in %s, because this file system takes its name for another's",
			output, name))
	}
	out.Reset(watched{file, f.options.Interrupted})
	encoder := newEncoder(out, f.options, &f.changed)
	defer encoder.release()
	if err := f.rows.replay(output, encoder.row); err != nil {
		return err
	}
	if err := encoder.finish(); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return file.Commit()
}

func (f *folder) Abort() {
	f.err = errEnded
	f.rows.release()
	f.stage.discard()
}

func (f *folder) Notes() []string { return slices.Concat(f.changed.notes(), f.notes) }
