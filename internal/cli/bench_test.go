package cli_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/cli"
)

var benchData = flag.String("data", "../../build/bench", "the folder in which `make bench` has left its input")

// BenchmarkRun runs the workloads of `make bench` in this process, for profiles and for benchstat.
func BenchmarkRun(b *testing.B) {
	jobs, _ := filepath.Glob("../../bench/workloads/*.yaml") // the patterns are well formed
	for _, job := range jobs {
		name := strings.TrimSuffix(filepath.Base(job), ".yaml")
		shape := map[string]string{"nested": "orders", "words": "prose"}[name]
		if shape == "" {
			shape = "events"
		}
		inputs, _ := filepath.Glob(filepath.Join(*benchData, shape+"-*"))
		for _, input := range inputs {
			b.Run(name+"/"+filepath.Base(input), func(b *testing.B) {
				defer func(args []string) { os.Args = args }(os.Args)
				os.Args = []string{"riffle", "run", job, input, "-o", filepath.Join(b.TempDir(), "rows.csv")}
				for b.Loop() {
					if code := cli.Riffle(); code != 0 {
						b.Fatalf("exit code %d", code)
					}
				}
			})
		}
	}
}
