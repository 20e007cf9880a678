package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

type riffle struct{ path string }

func findRiffle(folder string) (tool, error) {
	// A bare name would be looked for on the PATH.
	path, err := filepath.Abs(filepath.Join(folder, "riffle"))
	if err == nil {
		path, err = exec.LookPath(path)
	}
	if err != nil {
		return nil, fmt.Errorf("no riffle in %s; run `make build`, or name its folder with -bin: %w", folder, err)
	}
	return riffle{path}, nil
}

func (riffle) name() string { return "Riffle" }

func (r riffle) command(t trial) ([]string, error) {
	job, err := t.workload.source(".yaml")
	if err != nil {
		return nil, err
	}
	jobPath := filepath.Join(t.scratch, t.workload.name+".yaml")
	return []string{r.path, "run", jobPath, t.input.path, "-o", t.output}, os.WriteFile(jobPath, job, 0o666)
}
