package cli_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/riffle/riffle/internal/cli"
)

var update = flag.Bool("update", false, "rewrite the files that scripts compare with")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"riffle": func() { os.Exit(cli.Riffle()) }})
}

// TestScripts runs testdata/*.txtar. Besides testscript's own commands, a script has these:
//
//	exits CODE PROGRAM ARG...  runs a program, which must exit with that code
//	run CODE ARG...            runs `riffle run ARG...` with 1 and with 3 workers, which must print the same results
//	unescape FILE...           replaces a file by what its lines spell with Go's escapes, less their line ends
//	repeat N FILE LINE         writes N lines, each with its number from 1 in place of #
//	pack FILE.gz|FILE.zst      packs FILE
//	halve FILE                 cuts off the second half
//	holds FOLDER NAME...       checks that these are all the files below a folder, hidden ones included
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", UpdateScripts: *update, RequireExplicitExec: true, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			// No result may depend on the machine's zone.
			env.Setenv("TZ", "Pacific/Chatham")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": command(2, exits), "run": command(2, run), "unescape": command(1, unescape), "repeat": command(3, repeat),
			"pack": command(1, pack), "halve": command(1, halve), "holds": command(1, holds),
		}})
}

func command(leastArgs int, do func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < leastArgs {
			ts.Fatalf("this command takes %d arguments or more, and no !", leastArgs)
		}
		do(ts, args)
	}
}

func exits(ts *testscript.TestScript, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, want %s", code, args[0])
	}
}

func run(ts *testscript.TestScript, args []string) {
	with := func(workers string) string {
		exits(ts, append([]string{args[0], "riffle", "run", "--workers", workers}, args[1:]...))
		return ts.ReadFile("stdout")
	}
	if with("1") != with("3") {
		ts.Fatalf("1 and 3 workers print different results")
	}
}

func write(ts *testscript.TestScript, name string, data []byte) {
	ts.Check(os.WriteFile(ts.MkAbs(name), data, 0o666))
}

func unescape(ts *testscript.TestScript, names []string) {
	for _, name := range names {
		text, err := strconv.Unquote(`"` + strings.NewReplacer("\n", "", `"`, `\"`).Replace(ts.ReadFile(name)) + `"`)
		ts.Check(err)
		write(ts, name, []byte(text))
	}
}

func numberedLines(count int, line string) (lines []byte) {
	for i := range count {
		lines = append(append(lines, strings.ReplaceAll(line, "#", strconv.Itoa(i+1))...), '\n')
	}
	return lines
}

func repeat(ts *testscript.TestScript, args []string) {
	count, err := strconv.Atoi(args[0])
	ts.Check(err)
	write(ts, args[1], numberedLines(count, args[2]))
}

func pack(ts *testscript.TestScript, args []string) {
	var packed bytes.Buffer
	var packer io.WriteCloser = gzip.NewWriter(&packed)
	var err error
	extension := filepath.Ext(args[0])
	if extension == ".zst" {
		packer, err = zstd.NewWriter(&packed)
		ts.Check(err)
	}
	_, err = io.WriteString(packer, ts.ReadFile(strings.TrimSuffix(args[0], extension)))
	ts.Check(errors.Join(err, packer.Close()))
	write(ts, args[0], packed.Bytes())
}

func halve(ts *testscript.TestScript, args []string) {
	data := ts.ReadFile(args[0])
	write(ts, args[0], []byte(data[:len(data)/2]))
}

func filesBelow(folder string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

func holds(ts *testscript.TestScript, args []string) {
	names, err := filesBelow(ts.MkAbs(args[0]))
	ts.Check(err)
	if !slices.Equal(names, args[1:]) {
		ts.Fatalf("%s holds %q", args[0], names)
	}
}
