package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheManualOfTestsIsTrue(t *testing.T) {
	page, err := os.ReadFile("../../docs/testing.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := strings.Split(string(page), "```")
	job, failure := strings.TrimPrefix(blocks[1], "yaml\n"), strings.TrimPrefix(blocks[3], "\n")
	for job, want := range map[string]string{job: "2 tests passed", strings.Replace(job, "< 400", "< 600", 1): failure} {
		cmd := exec.CommandContext(t.Context(), "riffle", "test", "hits.yaml")
		cmd.Dir = t.TempDir()
		if err := os.WriteFile(filepath.Join(cmd.Dir, "hits.yaml"), []byte(job), 0o666); err != nil {
			t.Fatal(err)
		}
		if got, _ := cmd.CombinedOutput(); !strings.Contains(string(got), want) {
			t.Errorf("%s\ngives\n%s\nwant\n%s", job, got, want)
		}
	}
}

func TestEveryExamplePassesItsTests(t *testing.T) {
	jobs, _ := filepath.Glob("../../examples/*/job.yaml") // the pattern is sound
	got, err := exec.CommandContext(t.Context(), "riffle", append([]string{"test"}, jobs...)...).CombinedOutput()
	if err != nil || strings.Contains(string(got), "has no tests") {
		t.Errorf("%v\n%s", err, got)
	}
}
