package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/input"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/starter"
)

func initCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "init [FILE]", Short: "Print a starter job that fits a sample of records",
		Long: "Print a starter job, with a test, that fits the fields of a file's first records; `-` is standard input.\n" +
			"The job holds the fields' names, and none of their values. With no file, it counts web requests.",
		Example: "  riffle init sales.csv > sales.yaml\n  riffle run sales.yaml sales.csv",
		Args:    cobra.MaximumNArgs(1)}
	inputFormat := addInputFormat(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		sample := starter.Example()
		if len(args) > 0 {
			if sample, err = readSample(args[0], *inputFormat); err != nil {
				return err
			}
		}
		_, err = fmt.Print(sample.Job())
		return err
	}
	return cmd
}

func readSample(path, formatFlag string) (*starter.Sample, error) {
	// A job with no steps reads whole records.
	graph, err := jobfile.Load("", nil, jobfile.Files{})
	if err != nil {
		return nil, err
	}
	in, err := findWith(input.Finder{Fallback: format.Text}, graph, []string{path}, formatFlag)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	// A pipe that stays open is judged by what has come.
	in.Eager = in.Files.Bytes() < 0
	// Text may turn out to be a document, whose one record must then be whole.
	in.Limits.ChunkBytes = format.MaxRecordBytes
	_, chunk, err := in.Next(nil)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	basis := starter.Implied
	_, known := formats.ByExtension(chunk.Source)
	if formatFlag != "" {
		basis = starter.Named
	} else if !known && chunk.Dialect.Format == format.Text {
		basis = starter.Assumed
	}
	sample, err := starter.Study(chunk, basis)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return sample, nil
}
