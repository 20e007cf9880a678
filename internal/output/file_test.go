package output

import (
	"io"
	"os"
	"testing"

	"github.com/riffle/riffle/internal/format"

	"github.com/riffle/riffle/internal/scratch"
)

// write creates path and gives it rows, each after the name of its output.
func write(t *testing.T, path string, o Options, outputsAndRows ...string) *Writer {
	t.Helper()
	w, err := Create(path, o)
	must(t, err)
	t.Cleanup(w.Abort)
	for i := 0; i < len(outputsAndRows); i += 2 {
		must(t, w.WriteJSON(outputsAndRows[i], []byte(outputsAndRows[i+1])))
	}
	return w
}

func TestAFileChangesOnlyAtCommit(t *testing.T) {
	enter(t, tree{"old.csv": "old"})
	for _, path := range []string{"old.csv", "new.csv"} {
		w := write(t, path, Options{Format: named("csv"), WriteOptions: format.WriteOptions{Columns: []string{"a"}}}, "all", `{"a":1}`)
		must(t, w.Flush())
		w.Abort()
		wantTree(t, tree{"old.csv": "old"})
	}
	w := write(t, "old.csv", Options{Format: named("csv"), Labelled: true}, "x", `{"bin":"x","a":1}`, "y", `{"bin":"y","a":2}`)
	must(t, w.Commit())
	w.Abort()
	wantTree(t, tree{"old.csv": "bin,a\nx,1\ny,2\n"})
}

func TestAFailedWriteIsNeverCommitted(t *testing.T) {
	enter(t, tree{"out.csv": "old"})
	w := write(t, "out.csv", Options{Format: named("csv")}, "all", `{"a":1}`)
	wantError(t, w.WriteJSON("all", []byte(`{"a"`)), "not a compact JSON object")
	wantError(t, w.Commit(), "not a compact JSON object")

	file, err := CreateFile("out.csv")
	must(t, err)
	must(t, file.file.Close())
	_, err = io.WriteString(file, "lost")
	wantError(t, err, "cannot write out.csv")
	wantError(t, file.Commit(), "aborted")
	wantTree(t, tree{"out.csv": "old"})
}

func TestAFailedRenameLeavesNothing(t *testing.T) {
	enter(t, nil)
	w := write(t, "out", Options{}, "all", `{}`)
	must(t, os.Mkdir("out", 0o777))
	wantError(t, w.Commit(), "cannot write out")
	wantTree(t, tree{"out/": ""})
}

func TestAPlaceThatCannotBeWrittenFailsEarly(t *testing.T) {
	enter(t, tree{"file": ""})
	for path, want := range map[string]string{
		"":              "empty name",
		"missing/a.csv": "its folder must exist",
		"file/a.csv":    "cannot write file/a.csv",
		"file/":         "it is a file, not a folder",
		"file/sub/":     "cannot write file/sub/",
	} {
		_, err := Create(path, Options{})
		wantError(t, err, want)
	}
	_, err := CreateFile(".")
	wantError(t, err, "names a folder")
	_, err = Create("out/", Options{WriteOptions: format.WriteOptions{Stream: true}})
	wantError(t, err, "name a file")
	wantTree(t, tree{"file": ""})
}

func TestAStreamedFileGrowsInPlace(t *testing.T) {
	enter(t, tree{"live.jsonl": "old"})
	w := write(t, "live.jsonl", Options{WriteOptions: format.WriteOptions{Stream: true}}, "all", `{"a":1}`)
	must(t, w.Flush())
	w.Abort()
	wantTree(t, tree{"live.jsonl": `{"a":1}` + "\n"})
}

func TestTempFileLeavesNothing(t *testing.T) {
	enter(t, nil)
	t.Setenv("TMPDIR", ".")
	t.Setenv("TMP", ".")
	temp, err := scratch.Create()
	must(t, err)
	_, err = temp.WriteString("abc")
	must(t, err)
	got, err := io.ReadAll(io.NewSectionReader(temp, 0, 9))
	must(t, err)
	wantText(t, string(got), "abc")
	must(t, temp.Close())
	wantTree(t, tree{})
}
