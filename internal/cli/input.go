package cli

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/task"
)

const standardInput = "stdin"

// file is one source of a batch.
type file struct {
	input *dataflow.Input
	// path is empty for standard input.
	path   string
	format format.Name
	// size is negative if it is not known.
	size int64
}

func (f *file) name() string { return cmp.Or(f.path, standardInput) }

// input is the files of a command line, read one after another.
type input struct {
	files  []file
	limits format.Limits
	// silent keeps notes back.
	eager, silent bool
	// progress may be nil.
	progress *progress
	// stdin, if it is set, is read in place of standard input.
	stdin io.Reader
	// wrap, if it is set, comes between each file and its splitter.
	wrap func(*file, io.Reader) io.Reader

	next     int
	splitter *format.Splitter
	reader   io.Closer
	noted    int
}

func addInputFormat(cmd *cobra.Command) *string {
	var names []string
	for _, d := range formats.All() {
		names = append(names, string(d.Name))
	}
	value := cmd.Flags().String("input-format", "", "the records' `format`, in place of the job's or the extension's: "+strings.Join(names, ", "))
	_ = cmd.RegisterFlagCompletionFunc("input-format", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return value
}

// findInput lists the files that arguments name: files, folders and `-`, each after `NAME=` in a job with `inputs`.
func findInput(graph *dataflow.Graph, args []string, formatFlag string) (*input, error) {
	var override format.Name
	var err error
	if formatFlag != "" {
		if override, err = formats.ParseName(formatFlag); err != nil {
			return nil, wrongf("--input-format: %w", err)
		}
	}
	if len(args) == 0 {
		args = []string{"-"}
		if term.IsTerminal(int(os.Stdin.Fd())) {
			say("reading records from the terminal; Ctrl-D ends them")
		}
	}
	in := new(input)
	return in, in.addAll(graph, args, override)
}

func (in *input) addAll(graph *dataflow.Graph, args []string, override format.Name) error {
	for _, arg := range args {
		f := file{input: graph.Inputs[0], path: arg}
		if names := graph.InputNames(); names != nil {
			name, path, named := strings.Cut(arg, "=")
			if i := slices.Index(names, name); named && i >= 0 {
				f.input, f.path = graph.Inputs[i], path
			} else if len(names) > 1 {
				return wrongf("the job has the inputs %s, so a file is given as %s=FILE, and %q is not%s",
					strings.Join(names, ", "), names[0], arg, hint.DidYouMean(name, names))
			}
		}
		f.format = cmp.Or(override, f.input.Format)
		if err := in.add(f); err != nil {
			return wrong{err}
		}
	}
	return nil
}

func (in *input) note(format string, args ...any) {
	if !in.silent {
		say("note: "+format, args...)
	}
}

func (in *input) add(f file) error {
	if f.path == "-" {
		if slices.ContainsFunc(in.files, func(f file) bool { return f.path == "" }) {
			return errors.New("standard input can be read only once")
		}
		in.files = append(in.files, file{input: f.input, format: cmp.Or(f.format, format.JSONL), size: -1})
		return nil
	}
	info, err := os.Stat(f.path)
	if err != nil {
		return readError(f.path, err)
	}
	if !info.IsDir() {
		return in.addFile(f, info)
	}
	before := len(in.files)
	// The separator makes a link to a folder count as the folder.
	err = filepath.WalkDir(f.path+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		hidden := err == nil && strings.HasPrefix(entry.Name(), ".") && filepath.Clean(path) != filepath.Clean(f.path)
		switch {
		case err != nil:
			return readError(path, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir():
			return nil
		}
		info, err := os.Stat(path)
		if err != nil {
			return readError(path, err)
		}
		if !info.Mode().IsRegular() {
			in.note("%s is skipped, as it is no ordinary file", path)
			return nil
		}
		return in.addFile(file{input: f.input, path: path, format: f.format}, info)
	})
	if err == nil && len(in.files) == before {
		in.note("the folder %s has no files", f.path)
	}
	return err
}

func (in *input) addFile(f file, info fs.FileInfo) error {
	f.size = info.Size()
	if !info.Mode().IsRegular() {
		f.size = -1
	}
	if f.format == "" {
		var known bool
		if f.format, known = formats.ByExtension(f.path); !known && f.size >= 0 {
			return errors.New("the name " + f.path + " does not say what format it has; give --input-format, or `format` under `input`")
		}
	}
	// A pipe has no name to go by, and is read as standard input is.
	f.format = cmp.Or(f.format, format.JSONL)
	in.files = append(in.files, f)
	return nil
}

// bytes returns the size of all files, or -1 if that is not known.
func (in *input) bytes() (total int64) {
	for _, f := range in.files {
		total += f.size
		if f.size < 0 {
			return -1
		}
	}
	return total
}

// checkTimes refuses a batch all of whose records would be rejected for having no time.
func (in *input) checkTimes() error {
	for _, f := range in.files {
		if f.input.Time.Required && f.input.Time.Value == nil {
			return wrong{task.ErrNoTime}
		}
	}
	return nil
}

// noteUnfed tells of the job's inputs that the command line left out.
func (in *input) noteUnfed(graph *dataflow.Graph) {
	for _, name := range graph.InputNames() {
		if !slices.ContainsFunc(in.files, func(f file) bool { return f.input.Name == name }) {
			say("note: the input %s has no records; its files are given as %s=FILE", name, name)
		}
	}
}

// checkHeaders reads the start of each file, and reports all that do not fit the job.
// A pipe can be read only once, so it is left alone.
func (in *input) checkHeaders() error {
	var all []error
	var buf []byte
	for _, f := range in.files {
		if f.size < 0 {
			continue
		}
		one := &input{files: []file{f}, limits: in.limits, silent: true}
		_, chunk, err := one.Next(buf)
		buf = chunk.Data
		if !errors.Is(err, io.EOF) {
			all = append(all, err)
		}
		one.close()
	}
	return errors.Join(all...)
}

// current returns the input of the last chunk.
func (in *input) current() *dataflow.Input { return in.files[in.next-1].input }

// Next returns the next chunk with the name of its input, or io.EOF.
func (in *input) Next(buf []byte) (string, format.Chunk, error) {
	for {
		if in.splitter == nil {
			if err := in.open(); err != nil {
				return "", format.Chunk{}, err
			}
		}
		chunk, err := in.splitter.Next(buf)
		for notes := in.splitter.Notes(); in.noted < len(notes) && !in.silent; in.noted++ {
			in.progress.clear()
			say("note: %s", notes[in.noted])
		}
		if !errors.Is(err, io.EOF) {
			return in.current().Name, chunk, err
		}
		in.close()
	}
}

func (in *input) open() error {
	if in.next == len(in.files) {
		if in.progress != nil {
			in.progress.allRead.Store(true)
		}
		return io.EOF
	}
	f, source := &in.files[in.next], cmp.Or(in.stdin, io.Reader(os.Stdin))
	in.next++
	if f.path != "" {
		opened, err := os.Open(f.path)
		if err != nil {
			return readError(f.path, err)
		}
		source, in.reader = opened, opened
	}
	if in.wrap != nil {
		source = in.wrap(f, source)
	}
	in.splitter, in.noted = formats.NewSplitter(in.progress.count(source), f.name(), f.format, &f.input.Options, in.limits), 0
	if in.eager {
		in.splitter.Eager()
	}
	return nil
}

func (in *input) close() {
	if in.splitter != nil {
		in.splitter.Close()
	}
	if in.reader != nil {
		_ = in.reader.Close() // it was only read
	}
	in.splitter, in.reader = nil, nil
}
