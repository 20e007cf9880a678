package output

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/format"

	"github.com/riffle/riffle/internal/wire"
)

func TestAFolderHasAFileForEachOutput(t *testing.T) {
	enter(t, nil)
	o := Options{Format: named("csv"), Labelled: true, WriteOptions: format.WriteOptions{Columns: []string{"bin", "id"}}, Outputs: []string{"pig", "unused"}}
	w := write(t, "a/out/", o,
		"pig", `{"bin":"pig","id":1}`, "../x", `{"bin":"../x","id":"=2"}`, "pig", `{"bin":"pig","id":3}`, "", `{"bin":["}"]}`)
	if _, err := os.Stat("a/out"); err == nil {
		t.Error("the folder appeared before Commit")
	}
	must(t, w.Commit())
	w.Abort()
	wantTree(t, tree{
		"a/": "", "a/out/": "",
		"a/out/pig.csv":        "id\n1\n3\n",
		"a/out/unused.csv":     "id\n",
		"a/out/%2E%2E%2Fx.csv": "id\n'=2\n",
		"a/out/%empty.csv":     "id\n\"\"\n",
	})
	wantText(t, strings.Join(w.Notes(), "\n"), "1 cell that a spreadsheet would run as a formula got a leading '; --raw turns that off")
}

func TestEachFileOfAFolderHasItsOwnHeader(t *testing.T) {
	enter(t, nil)
	must(t, write(t, "out/", Options{Format: named("tsv")}, "x", `{"a":1}`, "y", `{"b":2}`, "x", `{"c":3}`).Commit())
	wantTree(t, tree{"out/": "", "out/x.tsv": "a\tc\n1\t\n\t3\n", "out/y.tsv": "b\n2\n"})
}

func TestTheLongestNamesMakeFiles(t *testing.T) {
	enter(t, nil)
	dots, letters := strings.Repeat(".", 128), strings.Repeat("/", 56)+strings.Repeat("a", 72)
	for range 2 {
		must(t, write(t, "out/", Options{}, dots, `{}`, letters, `{}`).Commit())
	}
	wantTree(t, tree{"out/": "", "out/" + wire.Escape(dots) + ".jsonl": "{}\n", "out/" + wire.Escape(letters) + ".jsonl": "{}\n"})
}

func TestAbortRemovesOnlyWhatWasMade(t *testing.T) {
	before := tree{"out/": "", "out/all.jsonl": "old"}
	enter(t, before)
	for _, path := range []string{"out", "out/a/b/", "new/"} {
		write(t, path, Options{}, "all", `{}`).Abort()
		wantTree(t, before)
	}
}

func TestAnInterruptedCommitLeavesNothing(t *testing.T) {
	before := tree{"out/": "", "out/all.csv": "old"}
	enter(t, before)
	for _, path := range []string{"out", "new/", "out/all.csv"} {
		w := write(t, path, Options{Format: named("csv"), Interrupted: func() error { return context.Canceled }}, "all", `{"n":1}`)
		wantError(t, w.Commit(), context.Canceled.Error())
		wantTree(t, before)
	}
}

func TestAnExistingFolderKeepsItsOtherFiles(t *testing.T) {
	enter(t, tree{"out/a.jsonl": "old", "out/stale.jsonl": "old", "out/notes.txt": "mine"})
	w := write(t, "out", Options{}, "a", `{"n":1}`, "b", `{"n":2}`)
	must(t, w.Commit())
	wantTree(t, tree{
		"out/": "", "out/a.jsonl": "{\"n\":1}\n", "out/b.jsonl": "{\"n\":2}\n", "out/stale.jsonl": "old", "out/notes.txt": "mine",
	})
	wantText(t, strings.Join(w.Notes(), "\n"), "out also holds 1 .jsonl file that this run did not write, such as stale.jsonl")
}

func TestAFolderThatAppearsDuringTheRunIsMergedInto(t *testing.T) {
	enter(t, nil)
	w := write(t, "out/", Options{}, "a", `{}`)
	must(t, os.MkdirAll("out/mine", 0o777))
	must(t, w.Commit())
	wantTree(t, tree{"out/": "", "out/mine/": "", "out/a.jsonl": "{}\n"})
}

func TestOneFileThatCannotBeReplacedRestoresTheOthers(t *testing.T) {
	before := tree{"out/": "", "out/a.jsonl": "old", "out/c.jsonl/": "", "out/c.jsonl/mine": "mine"}
	enter(t, before)
	wantError(t, write(t, "out", Options{}, "a", `{}`, "b", `{}`, "c", `{}`).Commit(), "c.jsonl: a folder has that name")
	wantTree(t, before)
}

func TestMalformedRowsLeaveNoFolder(t *testing.T) {
	enter(t, nil)
	for _, row := range []string{"\n", "{", `{}`, `{"bin":1,}`, `{"bin":1}}`, `["bin":1}`, `{"bin":1,"a":x}`} {
		w := write(t, "a/out/", Options{Format: named("csv"), Labelled: true}, "a", `{"bin":"a"}`)
		_ = w.WriteJSON("b", []byte(row)) // Some faults show only when the row is encoded.
		wantError(t, w.Commit(), "not a compact JSON object")
		wantTree(t, tree{})
	}
}

func TestNamesThatTheFileSystemFoldsGetFilesOfTheirOwn(t *testing.T) {
	enter(t, nil)
	w := write(t, "out/", Options{}, "us", `{"n":2}`)
	// This is what "us" finds after "US", where letter case is folded.
	must(t, os.WriteFile(w.sink.(*folder).staging.staged("us.jsonl"), []byte("first"), 0o666))
	must(t, w.Commit())
	wantTree(t, tree{"out/": "", "out/us.jsonl": "first", "out/us~2.jsonl": "{\"n\":2}\n"})
	wantText(t, w.Notes()[0], `the output "us" is in us~2.jsonl, because this file system takes its name for another's`)
}
