package main

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/riffle/riffle/bench/events"
)

//go:embed flink.py
var flinkScript string

var flinkTook = regexp.MustCompile(`(?m)^took (\d+ms)$`)

type flink struct{ python, version string }

// findFlink returns nil unless Flink was asked for, since it takes minutes.
func findFlink(s settings) (tool, error) {
	if s.flinkPython == "" {
		return nil, nil
	}
	printed, err := exec.Command(s.flinkPython, "-c", "from pyflink.version import __version__ as v; print(v)").Output()
	if err != nil {
		return nil, fmt.Errorf("-flink: %s cannot import pyflink: %w", s.flinkPython, err)
	}
	return flink{s.flinkPython, strings.TrimSpace(string(printed))}, nil
}

func (f flink) name() string { return "Flink " + f.version }

func (f flink) command(t trial) ([]string, error) {
	query, err := t.workload.source(".flink.sql")
	if err != nil || t.inputs[0].format != events.JSONL {
		return nil, errors.ErrUnsupported
	}
	halves := filepath.Join(t.scratch, "halves")
	if err := os.Mkdir(halves, 0o777); err == nil {
		if err := halve(t.inputs[0].path, halves); err != nil {
			return nil, err
		}
	}
	return []string{f.python, "-c", flinkScript, halves, string(query), t.output}, nil
}

// halve deals a file's lines to two files in a folder, as Flink gives each file to one reader.
func halve(path, folder string) error {
	source, err := os.Open(path)
	if err != nil {
		return err
	}
	defer source.Close()
	var halves [2]*bufio.Writer
	for i := range halves {
		file, err := os.Create(filepath.Join(folder, fmt.Sprint(i, ".jsonl")))
		if err != nil {
			return err
		}
		defer file.Close()
		halves[i] = bufio.NewWriter(file)
	}
	for lines, n := bufio.NewReader(source), 0; ; n++ {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return errors.Join(halves[0].Flush(), halves[1].Flush())
		}
		if _, failure := halves[n%2].Write(line); err != nil || failure != nil {
			return errors.Join(err, failure)
		}
	}
}

func (flink) took(printed []byte) (time.Duration, error) {
	match := flinkTook.FindSubmatch(printed)
	if match == nil {
		return 0, fmt.Errorf("the script gave no time for Flink:\n%s", printed)
	}
	return time.ParseDuration(string(match[1]))
}
