package output

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

// named returns an output format.
func named(name string) format.Description {
	d, err := formats.ParseOutput(name)
	if err != nil {
		panic(err)
	}
	return d
}

// render returns what a stream gets for rows, and the notes.
func render(t *testing.T, o Options, rows ...string) (text, notes string) {
	t.Helper()
	var b strings.Builder
	w := To(&b, o)
	for _, row := range rows {
		must(t, w.WriteJSON("all", []byte(row+"\n")))
	}
	must(t, w.Commit())
	return b.String(), strings.Join(w.Notes(), "\n")
}

// follow returns what a stream has gained after each row.
func follow(t *testing.T, o Options, rows ...string) (pieces []string) {
	t.Helper()
	var b strings.Builder
	o.Stream = true
	w := To(&b, o)
	defer w.Abort()
	for _, row := range rows {
		must(t, w.WriteJSON("all", []byte(row)))
		must(t, w.Flush())
		pieces = append(pieces, b.String())
		b.Reset()
	}
	return pieces
}

// A tree maps paths to contents. The path of a folder ends in a slash.
type tree map[string]string

// enter makes a fresh working folder that holds files.
func enter(t *testing.T, files tree) {
	t.Chdir(t.TempDir())
	for path, contents := range files {
		must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		if !strings.HasSuffix(path, "/") {
			must(t, os.WriteFile(path, []byte(contents), 0o666))
		}
	}
}

func wantTree(t *testing.T, want tree) {
	t.Helper()
	got := tree{}
	must(t, fs.WalkDir(os.DirFS("."), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
		case entry.IsDir():
			got[path+"/"] = ""
		case entry.Type() == fs.ModeSymlink:
			got[path] = "(link)"
		default:
			var contents []byte
			contents, err = os.ReadFile(path)
			got[path] = string(contents)
		}
		return err
	}))
	if !maps.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestJSONFormats(t *testing.T) {
	rows := []string{`{"b":1.10,"a":"\u001b"}` + "\n" + `{}`, `{"c":[null]}`}
	got, _ := render(t, Options{Format: named("jsonl")}, rows...)
	wantText(t, got, strings.Join(rows, "\n")+"\n")
	got, _ = render(t, Options{Format: named("json")}, rows...)
	wantText(t, got, "[\n"+`{"b":1.10,"a":"\u001b"}`+",\n{},\n"+`{"c":[null]}`+"\n]\n")
	got, _ = render(t, Options{Format: named("json")})
	wantText(t, got, "[]\n")
}

func TestNothingIsWrittenBeforeTheFirstRow(t *testing.T) {
	for _, name := range formats.OutputNames() {
		var b strings.Builder
		w := To(&b, Options{Format: named(name), WriteOptions: format.WriteOptions{Columns: []string{"a"}, Stream: true}})
		must(t, w.Flush())
		w.Abort()
		wantError(t, w.Commit(), "aborted")
		wantText(t, b.String(), "")
	}
}

type closedPipe struct{}

func (closedPipe) Write([]byte) (int, error) { return 0, syscall.EPIPE }

func TestWriteErrorsAreWrapped(t *testing.T) {
	for _, name := range formats.OutputNames() {
		for _, size := range []int{1, 2 * bufferBytes} {
			w := To(closedPipe{}, Options{Format: named(name)})
			first := w.WriteJSON("all", []byte(`{"a":"`+strings.Repeat("x", size)+`"}`))
			if err := w.Commit(); !errors.Is(err, syscall.EPIPE) || first != nil && !errors.Is(first, syscall.EPIPE) {
				t.Errorf("%s: got %v, then %v", name, first, err)
			}
		}
	}
}

func TestMalformedRowsFailTheOutput(t *testing.T) {
	for _, name := range formats.OutputNames() {
		for _, row := range []string{"\n", "[1]", `{"a":1`, "\x1b[2J"} {
			w := To(io.Discard, Options{Format: named(name)})
			wantError(t, w.WriteJSON("all", []byte(row)), "not a compact JSON object: "+format.Printable(strings.TrimSpace(row)))
			wantError(t, w.Commit(), "not a compact JSON object")
		}
	}
	deep := `{"a":` + strings.Repeat("[", 1<<20) + strings.Repeat("]", 1<<20) + "}"
	wantError(t, To(io.Discard, Options{Format: named("xml")}).WriteJSON("all", []byte(deep)), "[[[…")
}
