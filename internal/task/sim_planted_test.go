package task_test

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

var plant = flag.Bool("sim.plant", false, "build the driver with each fault of testdata/planted.txt, and expect the simulation to fail")

// plantedFault is a file of the driver, with a fault in its text.
type plantedFault struct{ name, path, text string }

// plantedFaults fails the test if a fault no longer fits the driver.
func plantedFaults(t *testing.T) (faults []plantedFault) {
	for _, patch := range must(txtar.ParseFile("testdata/planted.txt")).Files {
		file, name, _ := strings.Cut(patch.Name, ": ")
		var before, after string
		for line := range strings.Lines(string(patch.Data)) {
			if line[0] != '+' {
				before += line[1:]
			}
			if line[0] != '-' {
				after += line[1:]
			}
		}
		path := must(filepath.Abs(filepath.Join("..", "driver", file)))
		text := string(must(os.ReadFile(path)))
		if n := strings.Count(text, before); n != 1 {
			t.Fatalf("%s: %s has its lines %d times", name, file, n)
		}
		faults = append(faults, plantedFault{name, path, strings.Replace(text, before, after, 1)})
	}
	return faults
}

func TestSimulationCatchesFaultsPlantedInTheDriver(t *testing.T) {
	faults := plantedFaults(t)
	if !*plant {
		t.Skip("each fault takes a build; `make planted` runs them")
	}
	for _, fault := range faults {
		t.Run(fault.name, func(t *testing.T) {
			write := func(name string, data []byte) string {
				path := filepath.Join(t.TempDir(), name)
				if err := os.WriteFile(path, data, 0o600); err != nil {
					t.Fatal(err)
				}
				return path
			}
			replace := map[string]string{fault.path: write("planted.go", []byte(fault.text))}
			overlay := write("overlay.json", must(json.Marshal(map[string]any{"Replace": replace})))
			out, _ := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet", "off", "-run", "TestSimulation$", ".",
				"-sim.seeds", "1000", "-sim.failures", "1").CombinedOutput() // the output tells a caught fault from a broken build
			caught := regexp.MustCompile(`(seed \d+), .*?}: (.*)`).FindSubmatch(out)
			if caught == nil {
				t.Fatalf("no seed has caught it:\n%s", out)
			}
			t.Logf("%s, %s", caught[1], caught[2])
		})
	}
}
