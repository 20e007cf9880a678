package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/riffle/riffle/bench/events"
	"github.com/riffle/riffle/internal/output"
)

// A dataFile holds generated events.
type dataFile struct {
	path   string
	format events.Format
	shape  *shape
}

// ensureInputs returns a file for each input of a workload.
func ensureInputs(ctx context.Context, folder string, w workload, records int, format events.Format, progress io.Writer) (inputs []dataFile, _ error) {
	for _, s := range w.reads() {
		data, err := ensureData(ctx, folder, s, records, format, progress)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, data)
	}
	return inputs, nil
}

// ensureData generates the events unless folder has them. A file that is there is whole.
func ensureData(ctx context.Context, folder string, s *shape, records int, format events.Format, progress io.Writer) (dataFile, error) {
	data := dataFile{filepath.Join(folder, fmt.Sprintf("%s-%d.%s", s.name, records, format)), format, s}
	if _, err := os.Stat(data.path); err == nil {
		return data, nil
	}
	fmt.Fprintln(progress, "generating", data.path)
	file, err := output.CreateFile(data.path)
	if err != nil {
		return data, err
	}
	defer file.Abort()
	if err := s.write(interruptible{ctx, file}, records, format); err != nil {
		return data, err
	}
	return data, file.Commit()
}

// warm reads the file into the page cache, so that the first tool does not pay for the disk.
func (d dataFile) warm() error {
	file, err := os.Open(d.path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(io.Discard, file)
	return err
}

// interruptible is a writer that fails once its context ends.
type interruptible struct {
	ctx context.Context
	w   io.Writer
}

func (i interruptible) Write(p []byte) (int, error) {
	if i.ctx.Err() != nil {
		return 0, context.Cause(i.ctx)
	}
	return i.w.Write(p)
}
